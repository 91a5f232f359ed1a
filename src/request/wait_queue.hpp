// The threads of this process that have gone to sleep in a wait, and how other threads wake them.
#pragma once

#include <atomic>
#include <mutex>

#include "base/list.hpp"
#include "base/platform/cache_line.hpp"
#include "request/news.hpp"
#include "request/sync_object.hpp"

namespace methane {

// While there are waiters, one of them is the blocking poller, which answers for all progress: it
// sleeps on the doorbell, or for short times while other threads poll. The others sleep until their
// own sync object fires. test/model/waiting.pml checks this protocol.
class WaitQueue {
public:
    // A thread's place in the queue. It looks for work once more before each sleep, and takes each
    // VCI's lock to do so: a thread that holds one later therefore sees what it has asked for.
    class Waiter : public Link<> {
    public:
        Waiter(WaitQueue& queue, News wanted);
        ~Waiter();

        // Becomes the blocking poller if there is none, or if `take_over` and the present one is
        // not on the doorbell. Returns whether this thread is it.
        bool claim_poller(bool take_over);
        // A blocking poller hands over to the other waiter that came last.
        void hand_over();
        // From then until `leave_doorbell`, all news wakes this thread. False if it is no longer
        // the blocking poller.
        bool enter_doorbell();
        void leave_doorbell();

        SyncObject sync;

    private:
        friend class WaitQueue;

        WaitQueue& queue_;
        const News wanted_;
    };

    explicit WaitQueue(const Doorbell& doorbell) : doorbell_(doorbell) {}

    // Called under a VCI's lock or just after it, or after a sequentially consistent store of the
    // news.
    void announce(News news) {
        if ((wanted_.load() & news) != 0) [[unlikely]] {
            wake(news);
        }
    }

private:
    void wake(News news);
    void pass_on_from(const Waiter& waiter);
    void recount();

    const Doorbell& doorbell_;
    std::atomic<News> wanted_{0};      // By any waiter.
    alignas(apart) std::mutex mutex_;  // Guards the rest. Apart from what every thread reads.
    List<Waiter> waiters_;
    Waiter* poller_ = nullptr;
    bool on_doorbell_ = false;
};

}  // namespace methane
