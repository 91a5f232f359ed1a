// The ranks of one node inside this process. Only this knows how nodes and devices are started.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ch4/bootstrap/device.hpp"
#include "ch4/shm/posix/channel.hpp"
#include "unit/support/data.hpp"

namespace methane::test {

// Keeps what a transport reports.
struct Recorder : TransportSink {
    using Packet = std::pair<PeerId, ByteVector>;
    using Bulks = std::vector<std::pair<uint64_t, bool>>;

    bool deliver(PeerId sender, ConstBytes packet) override {
        packets.emplace_back(sender, ByteVector(packet.begin(), packet.end()));
        return true;
    }
    void bulk_finished(uint64_t token, bool succeeded) override {
        bulks.emplace_back(token, succeeded);
    }
    void lose(PeerId /*peer*/) override {}
    void peer_finalized(PeerId /*peer*/) override {}

    std::vector<Packet> packets;
    Bulks bulks;
};

// A rank with just a channel. Once all have joined, one thread can play them in any order.
struct ShmRank {
    // Peers differ from addresses, so that a test notices one taken for the other.
    static constexpr PeerId peer_at(Address address) { return 10 + 2 * address; }

    bool send(Address to, ConstBytes packet);
    // Polls until nothing moves.
    void drain();
    [[nodiscard]] bool rung() const;

    shm::Node node;
    std::optional<shm::Channel> channel;
    Recorder got;
};

// This machine's kernel and clock, with a plain processor and so many cores.
Machine machine_with(unsigned cores);
void bind_to_domain(Machine& machine, unsigned domain, unsigned cores_per_domain);
// A `Machine::single_copy` that no kernel can refuse.
bool copy_in_process(pid_t process, Bytes here, std::byte* there, bool reading);

struct NodePlan {
    uint32_t rings = 1;
    bool single_copy = true;
    BulkPreference bulk_preference = BulkPreference::kernel;
    Machine machine = Machine::detect();
    // Changes what one rank sees of it.
    std::function<void(Machine&, unsigned rank)> adjust{};
};

std::vector<std::unique_ptr<ShmRank>> join_ranks(uint32_t ranks, const NodePlan& plan = {});

// A rank with a whole device.
struct Rank {
    Communicator duplicate_world(uint32_t context_id, uint32_t lane);

    void start_send(const Communicator& on, Request& request, Data& data, int to, int tag = 0);
    void start_receive(const Communicator& on, Request& request, Data& data, int from, int tag = 0);
    Outcome wait(const Request& request);
    void wait_until(const std::function<bool()>& done);

    // These block. `receive` returns as many bytes as came.
    Outcome send(const Communicator& on, ByteVector bytes, int to, int tag = 0);
    ByteVector receive(const Communicator& on, size_t room, int from, int tag = 0);

    int self;
    int size;
    Device device{};
    Communicator world{};
    bool dies = false;  // Whether it ends without finishing.
};

struct JobPlan {
    int ranks = 2;
    bool threaded = false;
    Settings settings{};
    methane_error (*host_progress)(bool* moved) = nullptr;
    // With this, each rank is a node of its own.
    std::function<std::unique_ptr<netmod::Netmod>()> make_netmod{};
    Machine machine = Machine::detect();
};

// Runs `program` on every rank, each in a thread, between the device's start and its finish.
void run_job(const JobPlan& plan, const std::function<void(Rank&)>& program);

}  // namespace methane::test
