// One sleep that covers a doorbell and any number of channels.
#pragma once

#include <span>

#include "base/platform/clock.hpp"
#include "ch4/netmod/netmod.hpp"

namespace methane::net {

using Wait = netmod::Channel::Wait;

// What a sleeper has to watch.
struct Watch {
    Wait wait = Wait::armed;
    int descriptor = -1;
    // A long transfer is under way, whose parts a netmod need not report as progress.
    bool has_pending = false;
};

struct Wakeup {
    bool rung = false;
    bool transferring = false;  // A channel with pending posts has become readable.
    bool poll_due = false;      // Nothing has happened, but a timed channel has ended the sleep.
};

inline constexpr size_t max_watches = 33;

// The sleep between two polls of a channel without a descriptor, when nothing has come for the time
// `quiet`. The next message is then at most a tenth of its pause late.
Duration timed_sleep(Duration quiet);

// Sleeps until the doorbell or a watched channel is readable, or for `limit` at most.
Wakeup sleep_on(int doorbell, std::span<const Watch> watches, Duration limit, Duration quiet);

}  // namespace methane::net
