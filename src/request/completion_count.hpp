// Counts completions, so that a waiter can tell that something has finished without knowing what.
#pragma once

#include <atomic>
#include <cstdint>

namespace methane {

// A reader that sees the count move also sees the completion that moved it.
class CompletionCount {
public:
    [[nodiscard]] uint64_t read() const { return count_.load(std::memory_order_acquire); }

    // For a count whose writers all hold one lock.
    void advance_locked() {
        count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

    void advance() { count_.fetch_add(1); }

private:
    std::atomic<uint64_t> count_{0};
};

}  // namespace methane
