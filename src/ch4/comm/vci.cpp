#include "ch4/comm/vci.hpp"

namespace methane {

Vci::Vci(const Setup& setup, uint32_t index)
    : threaded_(setup.threaded),
      index_(index),
      self_(setup.node.peers()[setup.node.self()]),
      shared_(threaded_),
      waiters_(setup.waiters),
      call_progress_thread_(setup.call_progress_thread),
      node_(setup.node),
      network_throttled_(node_.peers().size() > 1),
      shm_(node_, index, setup.settings.shm_eager_size(), setup.settings.single_copy != 0),
      min_eager_limit_(shm_.limits().eager),
      messenger_(*this, setup.credit),
      losses_(setup.detector) {
    if (index == 0) {
        messenger_.listen_for_control(setup.on_control);
    }
    if (!shared_) {
        lock_.lock();
    }
}

void Vci::attach(net::Network& network) {
    min_eager_limit_.store(std::min(shm_.limits().eager, network.limits().eager));
    network_.store(&network);
}

[[gnu::flatten]] void Vci::release() {
    const bool work = has_work();
    const bool unsent = messenger_.has_unsent();
    const bool newly_unsent = unsent && !had_unsent_;
    const bool call = newly_unsent || (work && !needs_service());
    had_unsent_ = unsent;
    needs_service_.store(work, std::memory_order_relaxed);
    if (threaded_) {
        unlock();
    } else if ((shared_ = work)) {
        lock_.unlock();
    }
    if (call) [[unlikely]] {
        call_progress_thread_(Urgent{unsent});
    }
}

void Vci::unlock() {
    const News news = messenger_.take_news();
    if (messenger_.wakeups().empty()) [[likely]] {
        lock_.unlock();
    } else {
        unlock_and_wake();
    }
    waiters_.announce(news);
}

[[gnu::noinline]] void Vci::unlock_and_wake() {
    const Wakeups wakeups = std::exchange(messenger_.wakeups(), {});
    lock_.unlock();
    wakeups.deliver();
}

ServiceResult Vci::serve() {
    if (!needs_service()) {
        return ServiceResult::finished;
    }
    const bool program_polls = polls() != polls_served_;
    polls_served_ = polls();
    if (!lock_.try_lock()) {
        return program_polls ? ServiceResult::attended : ServiceResult::moving;
    }
    bool moved = false;
    bool exchanged = false;
    {
        Messenger::Unattended sink(messenger_);
        moved = messenger_.flush();
        exchanged = needs_polls() && !program_polls && poll_unattended(sink);
    }
    const bool work = has_work();
    had_unsent_ = messenger_.has_unsent();
    // A program that has not polled since it started something may have gone to compute.
    const bool attended = work && program_polls && !had_unsent_ && polls() != polls_at_start_;
    needs_service_.store(work, std::memory_order_relaxed);
    unlock();
    // What this thread has taken from the network no longer wakes a thread that waits for it.
    if (exchanged) {
        waiters_.announce(news::work);
    }
    return exchanged  ? ServiceResult::exchanging
           : attended ? ServiceResult::attended
                      : service_result(work, moved || program_polls);
}

// It stops soon, since the program may be waiting for the lock.
bool Vci::poll_unattended(Messenger::Unattended& sink) {
    constexpr int max_polls = 16;
    int polls = 0;
    try {
        for (bool moved = true; moved && polls < max_polls; polls += moved ? 1 : 0) {
            moved = shm_.poll(sink);
            moved |= network() != nullptr && network()->poll(sink);
            moved |= messenger_.flush();
            moved |= sink.run_deferred();
        }
    } catch (const std::bad_alloc&) {
        // What could not be delivered is still there, for the program's next poll.
        waiters_.announce(news::work);
    }
    return polls != 0;
}

void Vci::lose_dead_neighbours() {
    if (node_.deaths() == 0) {
        return;
    }
    const Access access(*this);
    shm_.pass_abandoned_record();
    losses_.deliver([&](const failure::Loss& loss) {
        if (node_.rank_of(loss.peer)) {
            // What it sent before it died is still delivered. A ring holds no more than this.
            for (uint64_t polls = 2 * shm::Ring::capacity; polls > 0 && access.poll(); --polls) {
            }
            messenger_.lose(loss.peer);
        }
    });
}

Route Vci::route_to(PeerId peer) {
    if (const auto rank = node_.rank_of(peer)) {
        return {&shm_, *rank};
    }
    return {network(), network()->address_of(peer)};
}

bool Vci::Access::attach(Request& request, SyncObject* sync) const {
    const bool pending = request.step != Request::Step::idle;
    request.waiter = pending ? sync : nullptr;
    return pending;
}

bool Vci::try_send_to_self(const Envelope& envelope, ConstBytes payload) {
    const Access access(*this);
    const bool sent = access.try_send(self_, envelope, payload);
    try {
        if (sent && !messenger_.posted().empty() && shm_.poll_into(messenger_)) {
            messenger_.run_deferred();
        }
    } catch (const std::bad_alloc&) {
        // What could not be delivered is still there.
    }
    return sent;
}

// A rank that only sends never polls otherwise, and so would not see its credit come back.
bool Vci::Access::send(Request& request, bool synchronous) const {
    while (vci_.messenger_.short_of_credit(request) && poll()) {
    }
    return vci_.messenger_.send(request, synchronous);
}

}  // namespace methane
