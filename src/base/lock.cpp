#include "base/lock.hpp"

#include <thread>

#include "base/relax.hpp"

namespace methane {

void Lock::wait_for_turn() {
    constexpr int spins_before_yielding = 50;
    waiting_.fetch_add(1, std::memory_order_relaxed);
    int spins = 0;
    while (held_.load(std::memory_order_relaxed) ||
           held_.exchange(true, std::memory_order_acquire)) {
        if (spins < spins_before_yielding) {
            ++spins;
            relax();
        } else {
            std::this_thread::yield();
        }
    }
    waiting_.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace methane
