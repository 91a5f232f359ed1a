// What a waiting thread sleeps on. Its requests count it down, and only its firing wakes it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/platform/futex.hpp"

namespace methane {

// The one sleeper that watches the transports cannot sleep on a futex, and is woken through this.
class Doorbell {
public:
    virtual void ring() const = 0;

protected:
    ~Doorbell() = default;
};

// Wake-ups that are put off until a lock is released. A thread that is woken may take its waker's
// core, and would then wait for that lock, as would every other.
class Wakeups {
public:
    [[nodiscard]] bool empty() const { return count_ == 0; }
    // Without room, it wakes at once.
    void add(const std::atomic<uint32_t>* word) {
        if (count_ == words_.size()) {
            return futex_wake_all(word);
        }
        words_[count_++] = word;
    }
    void deliver() const {
        for (size_t index = 0; index < count_; ++index) {
            futex_wake_all(words_[index]);
        }
    }

private:
    size_t count_ = 0;
    std::array<const std::atomic<uint32_t>*, 16> words_{};
};

// The owner resets it, looks once more at what it waits for, and lies down. Whoever fires it has
// made the news visible first, so the owner either sees that or cannot lie down.
class SyncObject {
public:
    enum class Bed : uint32_t { futex = 1, doorbell };

    explicit SyncObject(const Doorbell& doorbell) : doorbell_(doorbell) {}

    // The count starts at one. For all of several requests, the owner adds one for each, and then
    // counts down the first itself.
    void add() { pending_.fetch_add(1); }
    void count_down(Wakeups* later = nullptr) {
        if (pending_.fetch_sub(1) == 1) {
            fire(later);
        }
    }

    void fire(Wakeups* later = nullptr) {
        const uint32_t state = state_.exchange(fired);
        if (state == static_cast<uint32_t>(Bed::futex)) {
            later != nullptr ? later->add(&state_) : futex_wake_all(&state_);
        } else if (state == static_cast<uint32_t>(Bed::doorbell)) {
            doorbell_.ring();
        }
    }

    // An exchange, so that the owner sees the news of a firing that it wipes out. After a mere
    // store, its look could come first.
    void reset() { state_.exchange(awake); }
    // Returns false if it has fired since the reset.
    [[nodiscard]] bool lie_down(Bed bed) {
        uint32_t expected = awake;
        return state_.compare_exchange_strong(expected, static_cast<uint32_t>(bed));
    }
    void sleep(Duration limit) {
        if (lie_down(Bed::futex)) {
            futex_wait(state_, static_cast<uint32_t>(Bed::futex), limit);
        }
    }

private:
    static constexpr uint32_t awake = 0;
    static constexpr uint32_t fired = 3;

    const Doorbell& doorbell_;
    std::atomic<int32_t> pending_{1};
    std::atomic<uint32_t> state_{awake};
};

}  // namespace methane
