// What this rank is doing in the current step, and what it has found there.
#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "figures.hpp"

namespace methane::tools::check {

// The watchdog's thread may call `activity` and `fault`.
class Findings {
public:
    // As in "is exchanging short messages with rank 1 on b". It is empty while the rank only waits
    // for others to end the step, so that a hang is reported by the ranks that are part of it.
    void set_activity(std::string activity) {
        const std::lock_guard lock(mutex_);
        activity_ = std::move(activity);
    }
    [[nodiscard]] std::string activity() const {
        const std::lock_guard lock(mutex_);
        return activity_;
    }

    // Only the first is kept. The step goes on, or its partner would wait for ever.
    void fail(const std::string& fault) {
        const std::lock_guard lock(mutex_);
        fault_ = fault_.empty() ? fault : fault_;
    }
    [[nodiscard]] std::string fault() const {
        const std::lock_guard lock(mutex_);
        return fault_;
    }

    void clear() {
        const std::lock_guard lock(mutex_);
        fault_.clear();
        samples.clear();
        max_pinned = 0;
    }

    std::vector<Sample> samples;
    uint64_t max_pinned = 0;

private:
    mutable std::mutex mutex_;  // Guards the rest.
    std::string activity_;
    std::string fault_;
};

}  // namespace methane::tools::check
