#include "ch4/shm/posix/sleep_flag.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace methane::shm {
namespace {

thread_local uint32_t fences_in_a_row = 0;

}  // namespace

void SleepFlag::arm() {
    fences_in_a_row = 0;
    // Were this refused after the start, a wake-up could be missed. The sleep's time-out, which
    // starts at a millisecond, then finds the news.
    if (state_.exchange(State::armed) == State::awake) {
        syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void SleepFlag::pass_fence() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    State state = state_.load(std::memory_order_relaxed);
    fences_in_a_row = state == State::armed ? 0 : fences_in_a_row + 1;
    if (state == State::drowsy && fences_in_a_row >= max_fences && !stays_drowsy_) {
        fences_in_a_row = 0;
        state_.compare_exchange_strong(state, State::awake);
    }
}

}  // namespace methane::shm
