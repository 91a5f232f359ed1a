// Whether a communicator has been revoked, as far as this process has heard.
#pragma once

#include <atomic>

#include "base/error.hpp"

namespace methane {

// Any thread may ask. It orders nothing: whoever must not miss it holds a VCI's lock.
class Revocation {
public:
    [[nodiscard]] bool happened() const {
        return std::atomic_ref(happened_).load(std::memory_order_relaxed);
    }
    void record() { std::atomic_ref(happened_).store(true, std::memory_order_relaxed); }

    void check() const {
        if (happened()) [[unlikely]] {
            refuse();
        }
    }

private:
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse() {
        throw_error(METHANE_REVOKED, {});
    }

    mutable bool happened_ = false;
};

}  // namespace methane
