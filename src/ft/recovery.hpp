// A process's recovery. It connects each communicator's to the failure detector and the network.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "ch4/bootstrap/device.hpp"
#include "ft/comm_recovery.hpp"
#include "ft/members.hpp"

namespace methane::ft {

// What an agreement has come to. Its ranks count the local group first.
struct Decision {
    std::vector<uint32_t> words;
    std::vector<int> failed;  // Ascending.
    PeerId unacknowledged;    // One of those, if any, that some member has not acknowledged.
};

// Any thread may use it, with no lock held. Only control messages and losses give it work, so it
// costs a job without failures nothing but the list of communicators.
class Recovery {
public:
    // Runs in a poll, with no lock held. Returns the words of another round, or none.
    using Decided = std::function<std::vector<uint32_t>(const Decision&)>;

    explicit Recovery(Device& device);

    // `outer` is the communicator itself, or the one inside which the host keeps it.
    void add(Communicator& comm, uint32_t outer);
    void remove(const Communicator& comm, uint32_t outer);

    void revoke(const Communicator& comm);
    // Acknowledges up to `count` of them first. Returns all that are known, in the order of their
    // finding, and the number that are acknowledged.
    std::pair<std::vector<int>, size_t> failed(const Communicator& comm, size_t count);
    void agree(const Communicator& comm, std::vector<uint32_t> words, Decided decided);

    // Waits until no other process needs a decision of this one's.
    void finish();
    void explain(StallReport& report);

private:
    // It stays when its communicator is freed, so as to pass a late revocation on.
    struct Record {
        explicit Record(const Communicator& comm) : members(comm) {}

        Members members;
        std::vector<Communicator*> comms;     // The outer one first. None once that is freed.
        std::unique_ptr<CommRecovery> state;  // Null until it is needed.
        uint32_t losses_taken = 0;
    };
    using RecordPtr = std::shared_ptr<Record>;
    struct Call {
        RecordPtr record;
        Round round;
        Decided decided;
    };
    struct Arrival {
        PeerId sender;
        Packet packet;
    };

    const RecordPtr& record_of(const Communicator& comm) {
        return records_.at(id_of(comm.in.context));
    }
    CommRecovery& state_of(const RecordPtr& record);
    void take_losses(Record& record);
    void advance(Record& record);
    void close(const RecordPtr& record);
    void send(PeerId peer, const Packet& packet);
    RecordPtr addressee(const Arrival& arrival);
    void deliver(Arrival arrival);
    void poll();
    std::list<Call> take_decided();

    Device& device_;
    std::mutex mutex_;  // Guards the rest, and is taken before any VCI's lock.
    std::unordered_map<uint32_t, RecordPtr> records_;  // By context id.
    std::vector<RecordPtr> active_;                    // Those with a state.
    std::multimap<uint32_t, Arrival>
        early_;  // By context id, for a communicator that may yet come.
    std::list<Call> calls_;
    uint32_t losses_taken_ = 0;
};

}  // namespace methane::ft
