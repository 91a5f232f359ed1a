#include "ch4/net/sleep.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

namespace methane::net {
namespace {

// A shorter sleep would cost as much as polling all the time.
constexpr Duration min_timed_sleep = std::chrono::microseconds(10);
constexpr Duration max_timed_sleep = std::chrono::milliseconds(4);

}  // namespace

// The rest of the tenth is left for waking up.
Duration timed_sleep(Duration quiet) {
    return std::clamp(quiet / 12, min_timed_sleep, max_timed_sleep);
}

Wakeup sleep_on(int doorbell, std::span<const Watch> watches, Duration limit, Duration quiet) {
    std::array<pollfd, 1 + max_watches> sources{{{doorbell, POLLIN, 0}}};
    nfds_t count = 1;
    Duration length = limit;
    for (const Watch& watch : watches) {
        if (watch.wait == Wait::busy) {
            return {};
        }
        // With a descriptor, only a retry waits for the time-out, and no message does.
        if (watch.wait == Wait::timed) {
            length = std::min(length, watch.descriptor < 0 ? timed_sleep(quiet) : max_timed_sleep);
        }
        sources.at(count++) = {watch.descriptor, POLLIN, 0};
    }
    const timespec timeout = to_timespec(length);
    const bool timed_out = ppoll(sources.data(), count, &timeout, nullptr) == 0;
    Wakeup wakeup{.rung = sources[0].revents != 0, .poll_due = timed_out && length < limit};
    for (size_t index = 0; index < watches.size(); ++index) {
        wakeup.transferring |= watches[index].has_pending && sources[1 + index].revents != 0;
    }
    return wakeup;
}

}  // namespace methane::net
