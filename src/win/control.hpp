// The words of one rank's part of a window that its whole node works on. They start as zeroes.
//
// Only processors' atomics ever touch them: an origin on another node asks the owner.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "ch4/shm/posix/node.hpp"
#include "win/window_lock.hpp"

namespace methane::win {

struct Control {
    // Guards the elements that begin in every `stripe_count`th piece of `stripe_size` bytes.
    struct alignas(max_line_size) Stripe {
        std::atomic<uint32_t> holder;  // One more than its number within the node.
    };
    static constexpr uint64_t stripe_size = 16384;
    static constexpr uint64_t stripe_count = 32;

    // The member that took the lock last, and its `LockMode`. Unaligned, Clang stores it by a call.
    struct alignas(8) Taker {
        int32_t rank;
        int32_t mode;
    };
    void note_taker(int rank, LockMode mode) {
        taker.store({rank, static_cast<int32_t>(mode)}, std::memory_order_relaxed);
    }

    // Is called until it has returned true.
    [[gnu::always_inline]] bool try_lock(WindowLock::Claim& claim, const shm::Node& node,
                                         uint32_t owner) {
        const bool taken = lock.try_take(claim);
        if (!taken && std::exchange(claim.stepped_back, false)) {
            wake_waiters(node, owner);
        }
        return taken;
    }
    // Leaves no claim behind if it fails. Not for an overtaker.
    [[gnu::always_inline]] bool lock_if_free(LockMode mode, const shm::Node& node, uint32_t owner) {
        std::optional<WindowLock::Claim> claim = lock.request_if_next(mode);
        const bool taken = claim && lock.try_take(*claim);
        if (claim && !taken) [[unlikely]] {
            unlock(mode, node, owner);
        }
        return taken;
    }
    // A waiter counts itself and then looks at the lock; this releases it and then looks for them.
    [[gnu::always_inline]] void unlock(LockMode mode, const shm::Node& node, uint32_t owner) {
        lock.release(mode);
        if ((waiting.load() | queued.load()) != 0) [[unlikely]] {
            wake_waiters(node, owner);
        }
    }
    [[gnu::noinline]] void wake_waiters(const shm::Node& node, uint32_t owner) const {
        waiters.each(node.peers().size(), [&](uint32_t rank) { node.wake(node.rank(rank)); });
        if (queued.load() != 0) {
            node.wake(node.rank(owner));
            node.wake_progress_thread(node.rank(owner));
        }
    }

    alignas(shm::apart) WindowLock lock;
    std::atomic<uint32_t> waiting;  // Ranks in `waiters`.
    std::atomic<uint32_t> queued;   // Other nodes' origins, for which the owner waits.
    std::atomic<int32_t> lost;      // One more than a member that the owner knows to be gone.
    std::atomic<Taker> taker;       // Only for stall reports.

    // The node's barrier, in the part of its first member. Both only grow.
    alignas(shm::apart) std::atomic<uint64_t> arrivals;
    std::atomic<uint64_t> released;

    alignas(shm::apart) std::atomic<uint64_t> completes;  // Access epochs that have ended here.
    alignas(shm::apart) shm::RankSet posts;               // Targets that have posted for the owner.
    shm::RankSet waiters;
    std::array<Stripe, stripe_count> stripes;
};

}  // namespace methane::win
