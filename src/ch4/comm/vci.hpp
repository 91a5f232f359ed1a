// A virtual communication interface: one independent message path, with its own lock.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "base/platform/lock.hpp"
#include "ch4/comm/poll_throttle.hpp"
#include "ch4/config/settings.hpp"
#include "ch4/net/network.hpp"
#include "ch4/p2p/messenger.hpp"
#include "ch4/shm/posix/channel.hpp"
#include "request/wait_queue.hpp"

namespace methane {

// What is left after a round of the progress thread, in order of urgency. With the second, the
// program is seeing to the work itself. With the last, peers are likely to answer at once.
enum class ServiceResult : uint8_t { finished, attended, stuck, moving, exchanging };

// Of new work for that thread. The program usually comes back for what is not urgent.
enum class Urgent : bool { no, yes };

inline ServiceResult service_result(bool unfinished, bool moved) {
    using enum ServiceResult;
    return !unfinished ? finished : moved ? moving : stuck;
}

class alignas(shm::apart) Vci final : Router {
public:
    // What a higher layer keeps on each VCI, under its lock.
    class Client {
    public:
        virtual ~Client() = default;
        virtual void do_housekeeping() = 0;
        // For stall reports: what it has at work that no call waits in, and in which context.
        virtual void each_pending(
            const std::function<void(const std::string&, uint32_t)>& visit) = 0;
    };

    // Holds the lock, and on its way out tells waiters of any news and the progress thread of any
    // work. A process with one thread keeps the lock for good, except while that thread has work.
    class Access {
    public:
        [[gnu::always_inline]] explicit Access(Vci& vci) : vci_(vci) {
            if (vci.shared_) {
                vci.lock_.lock();
            }
        }
        Access(Vci& vci, std::adopt_lock_t /*locked*/) : vci_(vci) {}
        Access(const Access&) = delete;
        Access& operator=(const Access&) = delete;
        [[gnu::always_inline]] ~Access() {
            if (vci_.shared_ || vci_.messenger_.has_unsent()) {
                vci_.release();
            }
        }

        Messenger* operator->() const { return &vci_.messenger_; }
        Messenger& operator*() const { return vci_.messenger_; }

        [[gnu::always_inline]] bool try_send(PeerId peer, const Envelope& envelope,
                                             ConstBytes payload) const {
            return vci_.messenger_.try_send(vci_.shm_, peer, envelope, payload);
        }
        // As the messenger's.
        bool send(Request& request, bool synchronous) const;
        // For a nonblocking request, whose storage lasts even if it has completed: it goes on while
        // the program computes.
        void move_to_background(Request& request) const {
            vci_.messenger_.move_to_background(request);
            vci_.share();
        }
        // Has the request's completion count `sync` down; with null, no longer. Returns false if it
        // has completed already.
        bool attach(Request& request, SyncObject* sync) const;

        [[nodiscard]] std::unique_ptr<Client>& client() const { return vci_.client_; }

        // Returns whether anything moved.
        [[gnu::always_inline]] bool poll() const {
            bool moved = vci_.shm_.poll_into(vci_.messenger_);
            moved |= vci_.network() != nullptr && vci_.poll_network();
            moved |= vci_.messenger_.flush();
            return vci_.messenger_.run_deferred() || moved;
        }

    private:
        Vci& vci_;
    };

    // It outlives the VCIs, which share it.
    struct Setup {
        const shm::Node& node;
        const failure::Detector& detector;
        const Settings& settings;
        CreditBudget credit;
        bool threaded;
        WaitQueue& waiters;
        // Asks for `serve` to be called soon, and until it has finished.
        std::function<void(Urgent)> call_progress_thread;
        // Follows each control message, which only the first VCI takes.
        std::function<void()> on_control;
    };

    Vci(const Setup& setup, uint32_t index);

    // As `Access::try_send`, for this process itself. A waiting receive gets the message at once.
    bool try_send_to_self(const Envelope& envelope, ConstBytes payload);

    // `Access::try_send`, for a `Client`.
    [[gnu::always_inline]] bool try_send_locked(PeerId peer, const Envelope& envelope,
                                                ConstBytes payload) {
        return messenger_.try_send(shm_, peer, envelope, payload);
    }

    // As `Access::poll`, but leaves the VCI alone if another thread has it.
    [[gnu::always_inline]] bool try_poll() {
        if (shared_) {
            if (!lock_.try_lock()) {
                return false;
            }
            polls_.store(polls() + 1, std::memory_order_relaxed);
        }
        return Access(*this, std::adopt_lock).poll();
    }
    // Counts those polls, while the lock is shared.
    [[nodiscard]] uint64_t polls() const { return polls_.load(std::memory_order_relaxed); }

    // Every peer that shares no memory with this process is reached through `network`.
    void attach(net::Network& network);
    [[nodiscard]] net::Network* network() const { return network_.load(std::memory_order_acquire); }
    // Whether a message of this size could wait at its sender, despite credit, until this process
    // polls.
    [[nodiscard]] bool may_need_rendezvous(uint64_t size) const {
        return size > min_eager_limit_.load(std::memory_order_relaxed);
    }
    // Makes sure that the next polls include the network.
    void expect_network() { network_throttle_.reset(); }
    // The polling thread has other things to poll.
    void throttle_network() { network_throttled_.store(true, std::memory_order_relaxed); }

    // Calls `look(messenger, shm)`, which may only read counters. MPI_T has a thread level of its
    // own, so a tool's thread may come here in a process whose other calls take no lock.
    void inspect(const auto& look) {
        std::optional<Access> access;
        if (threaded_) {
            access.emplace(*this);
        }
        look(messenger_, std::as_const(shm_));
    }

    // The network tells the messenger of all other losses.
    void lose_dead_neighbours();

    // For the progress thread: sends what found no room. While there is work in the background, it
    // also polls in the program's place.
    ServiceResult serve();
    [[nodiscard]] bool needs_service() const {
        return needs_service_.load(std::memory_order_relaxed);
    }
    // Under the lock. Only the program's threads add any.
    void add_background_work() {
        ++background_work_;
        share();
    }
    void end_background_work() { --background_work_; }

    [[nodiscard]] uint32_t index() const { return index_; }
    [[nodiscard]] PeerId self() const { return self_; }
    [[nodiscard]] uint64_t completions() const { return messenger_.completions().read(); }

    // Stands for the waiting thread that spins here, if any.
    std::atomic<const void*> spinner{nullptr};

private:
    Route route_to(PeerId peer) override;
    // Polling the network takes many times as long as polling the rings. So that it does not slow
    // other traffic, a network that has been quiet for a while is polled less often.
    [[gnu::always_inline]] bool poll_network() {
        if (!network_throttle_.due() && network_throttled_.load(std::memory_order_relaxed)) {
            return false;
        }
        const bool moved = network()->poll(messenger_);
        if (moved) {
            network_throttle_.reset();
        }
        return moved;
    }

    [[nodiscard]] bool needs_polls() const {
        return background_work_ != 0 || messenger_.has_background();
    }
    [[nodiscard]] bool has_work() const { return messenger_.has_unsent() || needs_polls(); }
    // For new work in the background, which the present `Access` then hands to the progress thread.
    void share() {
        polls_at_start_ = polls();
        if (!threaded_) {
            shared_ = true;
        }
    }
    bool poll_unattended(Messenger::Unattended& sink);
    void release();
    void unlock();
    void unlock_and_wake();

    const bool threaded_;
    const uint32_t index_;
    const PeerId self_;
    Lock lock_;
    std::atomic<uint64_t> polls_{0};
    bool shared_;  // Whether the program's threads must take the lock. Only they use this.
    std::atomic<bool> needs_service_{false};  // Written under the lock.
    bool had_unsent_ = false;                 // When the lock was last released.
    WaitQueue& waiters_;
    const std::function<void(Urgent)>& call_progress_thread_;
    const shm::Node& node_;
    std::atomic<net::Network*> network_{nullptr};
    std::atomic<bool> network_throttled_;
    PollThrottle network_throttle_;
    shm::Channel shm_;
    std::atomic<uint64_t> min_eager_limit_;  // Of the transports.
    Messenger messenger_;
    failure::Subscription losses_;
    uint64_t background_work_ = 0;
    uint64_t polls_served_ = 0;    // As the progress thread last saw `polls_`.
    uint64_t polls_at_start_ = 0;  // Of the newest work in the background.
    std::unique_ptr<Client> client_;
};

}  // namespace methane
