// The active-message lane: packets that run a handler at their target, even while its program
// computes. It has its own rings, netmod channel and lock, apart from the VCIs'.
//
// If the netmod refuses that channel, the lane's network shares the first VCI's. A channel for
// windows cannot talk to that one, so the lane of each peer opens a second network that shares too.
#pragma once

#include <typeindex>

#include "base/id_table.hpp"
#include "ch4/am/backlog.hpp"
#include "ch4/am/watch_pair.hpp"
#include "ch4/progress/progress.hpp"

namespace methane::am {

// Every packet begins with the id that its handler has at the receiver. None is zero.
using HandlerId = uint64_t;

// All of these run under the lane's lock, in any thread, and so may never call the host.
class Handler : public Link<> {
public:
    // Returns false if the packet is malformed. If it throws, it gets the same packet again.
    virtual bool receive(PeerId sender, ConstBytes packet) = 0;
    // Is called at each poll after `Lane::keep_resuming`, until it unlinks itself. Returns whether
    // anything moved.
    virtual bool resume() = 0;
    // A post to the network with the handler's id as its token has completed.
    virtual void post_finished() = 0;
    virtual void lose(PeerId peer) = 0;
    // The netmod's channel is about to close.
    virtual void drop_regions() = 0;
    virtual void explain(StallReport& report) = 0;

protected:
    ~Handler() = default;
};

// The lock is real at every thread level, since the progress thread works here too. It also guards
// all that handlers touch. The lane is polled only once it has had a handler.
class Lane final : public ProgressSource, TransportSink {
public:
    class Access {
    public:
        explicit Access(Lane& lane) : lane_(lane), guard_(lane.lock_) {}

        Lane* operator->() const { return &lane_; }

    private:
        Lane& lane_;
        std::lock_guard<Lock> guard_;
    };

    // `wake` is what the network calls when it has work for the progress thread. Only one that is
    // not `shared` may be null.
    using OpenNetwork =
        std::function<std::unique_ptr<net::Network>(bool shared, std::function<void()> wake)>;

    Lane(Progress& progress, failure::Detector& detector, bool single_copy, OpenNetwork open);
    ~Lane();

    // The caller of these does not hold the lock.

    // For peers on other nodes. Does nothing the second time.
    void open_network();
    // From now on handlers also run while the program computes.
    void serve_in_background() { progress_.thread().serve(*this); }
    // What a user of the lane keeps once for each process. It is made when first needed.
    template <class State>
    State& state() {
        const std::lock_guard opening(opening_);
        std::shared_ptr<void>& state = states_[typeid(State)];
        state = state != nullptr ? state : std::make_shared<State>();
        return *static_cast<State*>(state.get());
    }
    // Copies to or from another rank of this node, unless the kernel refuses.
    bool copy(Address peer, Bytes here, uint64_t there, bool reading);
    [[nodiscard]] uint64_t packets_taken() const { return taken_.load(); }
    [[nodiscard]] uint64_t packets_dropped() const { return dropped_.load(); }
    // No rank of this world needs this process any more. Is called until it returns true.
    bool leave();

    bool poll(bool thorough) override;
    void wake_on_room() override;
    net::Watch arm() override;
    void explain(StallReport& report) override;
    Activity serve(bool thorough) override;
    net::Watch arm_for_service() override;

    // The caller of these holds it.

    HandlerId add(Handler& handler);
    void remove(HandlerId id);
    [[nodiscard]] Handler* find(HandlerId id) const { return handlers_.find(id); }
    void keep_resuming(Handler& handler);
    // From `resume`: time alone will change its outcome.
    void resume_soon() { timed_ = true; }

    [[nodiscard]] net::Network* network() const { return network_.get(); }
    // The network's cards are not published, so its users exchange them.
    [[nodiscard]] bool knows_card(PeerId peer) const { return cards_.find(peer) != nullptr; }
    void add_card(PeerId peer, ConstBytes encoded);
    Address network_address(PeerId peer);
    Route route_to(PeerId peer);

    // Sends a packet of `size` bytes that `fill(Bytes)` writes, or returns false for lack of room.
    // Over the network it may wait for the next poll or `push`.
    [[gnu::always_inline]] bool try_send(Route route, size_t size, auto&& fill) {
        std::byte* room = route.transport->reserve(route.address, size);
        if (room == nullptr) [[unlikely]] {
            want_room(route);
            return false;
        }
        fill(Bytes(room, size));
        route.transport->commit(route.address);
        if (route.transport == &shm_) {
            room_wanted_[route.address] = 0;
            node_.wake_progress_thread(node_.rank(route.address));
        }
        note_traffic();
        return true;
    }
    // The same, but one that finds no room goes into the backlog, which only `try_send` overtakes.
    void send(Route route, size_t size, auto&& fill) {
        if (backlog_.holds(route) || !try_send(route, size, fill)) {
            fill(backlog_.add(route, size));
            wake_progress_thread();
        }
    }
    void push();
    // Something is under way that the next polls should look for.
    void note_traffic() {
        increment(traffic_);
        throttle_.reset();
    }

    // A request will come to `complete_later`.
    void expect_request() { increment(open_requests_); }
    // The request completes in one of the program's polls, since that calls the host.
    void complete_later(Request& request) { finished_.push_back(request); }

private:
    friend class shm::Channel;
    using Count = std::atomic<uint64_t>;  // Written under the lock, and also read without it.

    static void increment(Count& count) {
        count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
    void wake_progress_thread() const { node_.wake_progress_thread(node_.rank(node_.self())); }
    std::unique_ptr<net::Network> open_shared();
    void announce_network();
    void want_room(Route route);
    bool poll_locked();
    bool deliver(PeerId sender, ConstBytes packet) override;
    void bulk_finished(uint64_t token, bool succeeded) override;
    void lose(PeerId peer) override;
    void peer_finalized(PeerId peer) override { lose(peer); }

    Progress& progress_;
    failure::Detector& detector_;
    const shm::Node& node_;
    const OpenNetwork open_;
    std::mutex opening_;
    std::map<std::type_index, std::shared_ptr<void>> states_;  // Under that.
    std::atomic<bool> copies_refused_{false};
    PollThrottle throttle_;

    Lock lock_;  // Guards the rest.
    shm::Channel shm_;
    std::unique_ptr<net::Network> network_;
    SparseTable<std::vector<std::byte>> cards_;  // Encoded.
    IdTable<Handler> handlers_;
    List<Handler> resuming_;
    bool timed_ = false;
    Backlog backlog_;
    std::vector<uint8_t> room_wanted_;  // By number within the node, until a send succeeds.
    List<Request> finished_;
    failure::Subscription losses_;
    Count open_requests_{0};
    Count traffic_{0};
    Count program_polls_{0};
    Count taken_{0};
    Count dropped_{0};
    // Beside a `network_` with a channel of its own, for the peers that have none.
    std::unique_ptr<net::Network> shared_network_;
    WatchPair watches_;
    std::atomic<uint32_t> shared_wakeups_{0};  // Not under the lock.
};

}  // namespace methane::am
