// Bounds the memory that a module registers. It is header-only, as module.hpp is.
//
// Registered pages count against `ulimit -l`. A library needs some of that for each new connection,
// and may hang without it, so the program's buffers must never take it all.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <memory>

#include "base/bytes.hpp"

namespace methane::netmod {

inline constexpr size_t no_lock_limit = SIZE_MAX;

// The bytes that this process may pin.
inline size_t lock_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= no_lock_limit / 2) {
        return no_lock_limit;
    }
    // Only the kernel knows whether CAP_IPC_LOCK counts here. Pages without access are not filled.
    const size_t beyond = limit.rlim_cur + static_cast<size_t>(sysconf(_SC_PAGESIZE));
    void* trial = mmap(nullptr, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial == MAP_FAILED) {
        return limit.rlim_cur;
    }
    munmap(trial, beyond);
    return no_lock_limit;
}

// Any thread may use it.
class PinBudget {
    struct Refund {
        void operator()(PinBudget* budget) const { budget->left_ += bytes; }
        size_t bytes;
    };

public:
    // Gives its bytes back when it goes, which is before the budget does.
    using Claim = std::unique_ptr<PinBudget, Refund>;

    explicit PinBudget(size_t bytes) : left_(bytes) {}

    // For the whole pages that the memory touches. Null if too little is left.
    [[nodiscard]] Claim claim(ConstBytes memory) noexcept {
        const size_t head = reinterpret_cast<uintptr_t>(memory.data()) % page_size_;
        return claim(round_up(head + memory.size(), page_size_));
    }

    [[nodiscard]] Claim claim(size_t bytes) noexcept {
        for (size_t left = left_.load(); left >= bytes;) {
            if (left_.compare_exchange_weak(left, left - bytes)) {
                return {this, Refund{bytes}};
            }
        }
        return {nullptr, Refund{0}};
    }

private:
    const size_t page_size_ = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    std::atomic<size_t> left_;
};

}  // namespace methane::netmod
