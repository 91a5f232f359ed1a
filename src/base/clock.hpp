// The clock that time-outs are measured on. All processes of a node read the same one.
#pragma once

#include <chrono>
#include <ctime>

namespace methane {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

inline timespec to_timespec(Duration duration) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
    return {seconds.count(), (duration - seconds).count()};
}

}  // namespace methane
