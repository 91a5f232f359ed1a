// Tells the ranks of a node whether a thread sleeps on its doorbell.
//
// A waker stores its news and loads the flag. A sleeper stores the flag and looks for news. If each
// passes a fence in between, one of the two sees the other's store. While the flag says `awake`,
// wakers leave theirs out, so leaving that state takes a membarrier, which interrupts every running
// rank. Between sleeps the flag therefore stays `drowsy`, until wakers have passed so many fences
// that a membarrier is cheaper. test/model/sleep_flag.pml checks this.
#pragma once

#include <atomic>
#include <cstdint>

namespace methane::shm {

// It lies in shared memory, and starts as zeroes.
class SleepFlag {
public:
    // A thread that passes so many fences without sleeping, or finding a sleeper, is busy.
    static constexpr uint32_t max_fences = 1024;

    // For a node on which a rank lacks `Machine::membarrier`, before any other call.
    void keep_drowsy() {
        stays_drowsy_ = true;
        state_.store(State::drowsy);
    }

    // Only one thread at a time may arm it. That then looks for news once more.
    void arm();
    // Whoever finds it armed rings the doorbell, unless it is the sleeper.
    bool disarm() {
        State armed = State::armed;
        return state_.compare_exchange_strong(armed, State::drowsy);
    }

    // For a waker that has stored its news. The first is its short path, and needs no fence.
    [[nodiscard]] bool is_awake() const {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        return state_.load(std::memory_order_relaxed) == State::awake;
    }
    void pass_fence();
    // Pairs with `arm`, so the waker also sees what the sleeper has stored before that.
    [[nodiscard]] bool is_armed() const {
        return state_.load(std::memory_order_acquire) == State::armed;
    }

private:
    enum class State : uint32_t { awake, drowsy, armed };

    std::atomic<State> state_{State::awake};
    bool stays_drowsy_ = false;
};

}  // namespace methane::shm
