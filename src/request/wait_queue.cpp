#include "request/wait_queue.hpp"

#include "base/assert.hpp"

namespace methane {

WaitQueue::Waiter::Waiter(WaitQueue& queue, News wanted)
    : sync(queue.doorbell_), queue_(queue), wanted_(wanted | news::failure) {
    const std::lock_guard lock(queue.mutex_);
    queue.waiters_.push_front(*this);
    queue.wanted_.fetch_or(wanted_);
    // The waiter's looks at the news are weaker than sequentially consistent. With this, either
    // they find it or `announce` finds the waiter.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

WaitQueue::Waiter::~Waiter() {
    const std::lock_guard lock(queue_.mutex_);
    queue_.pass_on_from(*this);
    unlink();
    queue_.recount();
}

bool WaitQueue::Waiter::claim_poller(bool take_over) {
    const std::lock_guard lock(queue_.mutex_);
    if (queue_.poller_ == nullptr || (take_over && !queue_.on_doorbell_)) {
        queue_.poller_ = this;
    }
    return queue_.poller_ == this;
}

void WaitQueue::Waiter::hand_over() {
    const std::lock_guard lock(queue_.mutex_);
    queue_.pass_on_from(*this);
}

bool WaitQueue::Waiter::enter_doorbell() {
    const std::lock_guard lock(queue_.mutex_);
    if (queue_.poller_ == this) {
        queue_.on_doorbell_ = true;
        queue_.recount();
    }
    return queue_.poller_ == this;
}

void WaitQueue::Waiter::leave_doorbell() {
    const std::lock_guard lock(queue_.mutex_);
    METHANE_ASSERT(queue_.poller_ == this, "nobody takes over from a poller on the doorbell");
    queue_.on_doorbell_ = false;
    queue_.recount();
}

void WaitQueue::pass_on_from(const Waiter& waiter) {
    if (poller_ != &waiter) {
        return;
    }
    METHANE_ASSERT(!on_doorbell_, "a poller leaves the doorbell before it does anything else");
    poller_ = nullptr;
    for (Waiter& other : waiters_) {
        if (&other != &waiter) {
            poller_ = &other;
            other.sync.fire();
            return;
        }
    }
}

void WaitQueue::recount() {
    News wanted = on_doorbell_ ? news::any : 0;
    for (const Waiter& waiter : waiters_) {
        wanted |= waiter.wanted_;
    }
    wanted_.store(wanted);
}

void WaitQueue::wake(News news) {
    const std::lock_guard lock(mutex_);
    for (Waiter& waiter : waiters_) {
        if ((waiter.wanted_ & news) != 0 || (&waiter == poller_ && on_doorbell_)) {
            waiter.sync.fire();
        }
    }
}

}  // namespace methane
