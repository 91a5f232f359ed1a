// Locks and flushes.
//
// An origin on the target's node takes the lock itself. Any other asks for it in the stream that
// carries its operations, so that lock, operation and unlock can make one round trip.
#include "win/window.hpp"

namespace methane::win {
namespace {

// This thread's last lock on another node, by the window's id, which is never zero.
thread_local struct {
    uint64_t window;
    int rank;
} last_remote_lock;

}  // namespace

[[gnu::always_inline]] inline void Window::start_release(int rank) {
    Target& member = roster_.targets[rank];
    const Hold hold = std::exchange(member.hold, Hold::none);
    if (hold == Hold::none) {
        std::atomic_thread_fence(std::memory_order_seq_cst);
    } else if (member.control != nullptr) {
        member.control->unlock(hold, roster_.node, member.node_rank);
    } else {
        streams_.unlock(rank);
    }
}

[[gnu::always_inline]] inline void Window::take_lock(int rank, Hold hold) {
    Target& member = roster_.targets[rank];
    if (member.control == nullptr) {
        streams_.notify(rank, Kind::lock, static_cast<uint8_t>(hold));
    } else {
        WindowLock::Claim claim = member.control->lock.request(hold);
        if (!member.control->try_lock(claim, roster_.node, member.node_rank)) [[unlikely]] {
            await_lock(rank, claim);
        }
        member.control->note_taker(roster_.self, hold);
    }
    member.hold = hold;
}

// The program can reach its own memory unseen, and all of a shared window's.
void Window::lock_one_of_all(int rank) {
    take_lock(rank, rank == roster_.self || flavor_ == METHANE_SHARED ? Hold::shared : Hold::guest);
}

[[gnu::noinline]] void Window::await_lock(int rank, WindowLock::Claim claim) {
    Control& control = *target(rank).control;
    control.waiters.insert(roster_.node.self());
    control.waiting.fetch_add(1);
    const auto taken = [&] {
        return control.try_lock(claim, roster_.node, target(rank).node_rank);
    };
    roster_.wait_on(control, taken, {Awaited::lock, rank});
    control.waiting.fetch_sub(1);
    control.waiters.erase(roster_.node.self());
}

void Window::refuse_lock(int rank) const {
    if (epoch_.load() == Epoch::locks) {
        refuse(METHANE_RMA_SYNC, "rank " + std::to_string(rank) + " is locked already");
    }
    refuse_in_epoch("MPI_Win_lock");
}

// Programs avoid deadlock by locking in one order, so a lock may not be granted before an earlier
// one. With threads, another window could be freed meanwhile, so order holds within each.
void Window::await_earlier_lock() {
    const auto [id, rank] = std::exchange(last_remote_lock, {});
    Window* window = id == id_ ? this : nullptr;
    if (window == nullptr && !threaded_) {
        window = static_cast<Window*>(Courier::Access(roster_.courier)->find(id));
    }
    if (window != nullptr) {
        window->streams_.pass_gate(rank);
    }
}

[[gnu::always_inline]] inline bool Window::may_lock(const Target& member) const {
    const Epoch epoch = epoch_.load(std::memory_order_relaxed);
    return (epoch <= Epoch::after_fence || epoch == Epoch::locks) &&
           member.state.load(std::memory_order_relaxed) == State::closed;
}

[[gnu::always_inline]] inline void Window::count_lock(Target& member, State state) {
    epoch_.store(Epoch::locks, std::memory_order_relaxed);
    ++locks_held_;
    member.state.store(state, std::memory_order_relaxed);
}

[[gnu::always_inline]] inline void Window::count_unlock(Target& member) {
    member.state.store(State::closed, std::memory_order_relaxed);
    if (--locks_held_ == 0) {
        epoch_.store(Epoch::none, std::memory_order_relaxed);
    }
}

[[gnu::flatten]] void Window::lock(int rank, bool exclusive, bool checked) {
    Target& member = roster_.targets[rank];
    const auto take = [&](Hold hold) {
        if (!member.control->lock_if_free(hold, roster_.node, member.node_rank)) {
            return false;
        }
        member.control->note_taker(roster_.self, hold);
        member.hold = hold;
        return true;
    };
    if (!threaded_ && checked && member.control != nullptr && last_remote_lock.window == 0 &&
        may_lock(member) && (exclusive ? take(Hold::exclusive) : take(Hold::shared))) [[likely]] {
        count_lock(member, State::open);
    } else {
        lock_in_turn(rank, exclusive, checked);
    }
}

[[gnu::noinline]] void Window::lock_in_turn(int rank, bool exclusive, bool checked) {
    Target& member = roster_.targets[rank];
    {
        const Guard guard(*this);
        if (!may_lock(member)) [[unlikely]] {
            refuse_lock(rank);
        }
        count_lock(member, State::admitting);
    }
    if (checked) {
        if (last_remote_lock.window != 0) [[unlikely]] {
            await_earlier_lock();
        }
        take_lock(rank, exclusive ? Hold::exclusive : Hold::shared);
        if (member.control == nullptr) {
            last_remote_lock = {id_, rank};
        }
    }
    member.state.store(State::open, std::memory_order_release);
}

void Window::unlock(int rank) {
    Target& member = roster_.targets[rank];
    if (epoch_.load(std::memory_order_relaxed) != Epoch::locks ||
        member.state.load(std::memory_order_relaxed) != State::open) [[unlikely]] {
        refuse_unlocked("MPI_Win_unlock", rank);
    }
    if (!threaded_ && member.control != nullptr &&
        member.stream.load(std::memory_order_relaxed) == nullptr) [[likely]] {
        count_unlock(member);
        start_release(rank);
    } else {
        settle_and_unlock(rank);
    }
    streams_.report_refusal();
    publish(false);
}

[[gnu::noinline]] void Window::settle_and_unlock(int rank) {
    Target& member = roster_.targets[rank];
    const bool streams = member.stream.load(std::memory_order_relaxed) != nullptr;
    if (streams && member.control != nullptr) {
        settle(rank, true);
    } else if (streams && native_ != nullptr) {
        native_->settle(rank, true);
    }
    start_release(rank);
    if (streams && member.control == nullptr) {
        streams_.settle(rank, true);
        if (last_remote_lock.window == id_ && last_remote_lock.rank == rank) {
            last_remote_lock = {};
        }
    }
    const Guard guard(*this);
    count_unlock(member);
}

// Within a node all targets are locked at once, and in order. Across nodes that would take a round
// trip for each, so each is locked when it is first used.
void Window::lock_all(bool checked) {
    {
        const Guard guard(*this);
        begin_epoch(Epoch::lock_all, "MPI_Win_lock_all");
        open_to_all_.store(!checked, std::memory_order_release);
    }
    if (!checked) {
        return;
    }
    if (last_remote_lock.window != 0) {
        await_earlier_lock();
    }
    const int size = roster_.group->size();
    if (std::ssize(barrier_.neighbours()) != size) {
        admit(roster_.self);
        return;
    }
    for (int rank = 0; rank < size; ++rank) {
        admit(rank);
    }
}

void Window::unlock_all() {
    if (epoch_.load(std::memory_order_relaxed) != Epoch::lock_all) {
        refuse(METHANE_RMA_SYNC, "MPI_Win_unlock_all came without MPI_Win_lock_all");
    }
    if (native_ != nullptr) {
        native_->settle(std::nullopt, true);
    }
    // The answers to other nodes' unlocks confirm their operations too.
    for (const int rank : touched_) {
        if (target(rank).control != nullptr) {
            streams_.settle(rank, true);
        }
        start_release(rank);
    }
    settle_all(true);
    end_epoch();
    streams_.report_refusal();
    publish(true);
}

void Window::flush_all(bool remote) {
    if (epoch_.load(std::memory_order_relaxed) < Epoch::locks) {
        refuse_unlocked("MPI_Win_flush_all", -1);
    }
    settle_all(remote);
    streams_.report_refusal();
    publish(remote);
}

}  // namespace methane::win
