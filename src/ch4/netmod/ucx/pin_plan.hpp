// Shares out the memory that a process may pin, between UCX's own buffers and the program's.
#pragma once

#include "ch4/netmod/pin_budget.hpp"

namespace methane::netmod::ucx {

struct PinPlan {
    [[nodiscard]] bool limited() const { return limit != no_lock_limit; }
    // How many sends a worker may have under way, under a limit.
    [[nodiscard]] unsigned sends() const { return receives / 2; }

    size_t limit = no_lock_limit;
    unsigned receives = 0;           // The length of a worker's receive queue, on each device.
    size_t worker = 0;               // What one worker's buffers may come to.
    size_t workers = no_lock_limit;  // What those of all workers may.
    // Of the program's memory, whether in use or cached. Messages and windows each have this much.
    size_t buffers = no_lock_limit;
};

// Four for messages, and one for windows.
inline constexpr size_t usual_workers = 5;

// `devices` is how many NICs each worker opens.
inline PinPlan plan_pins(size_t limit, uint32_t job_size, size_t devices) {
    // With each receive of 8 KiB come half a send buffer, and a datagram or two for connecting.
    constexpr size_t bytes_per_receive = size_t{24} << 10;
    constexpr unsigned min_receives = 32;  // UCX posts a quarter of a queue at a time, 8 at least.
    const auto worker_with = [&](size_t receives) {
        return receives * bytes_per_receive * devices;
    };

    // A larger job has more senders to each queue, and by default fewer workers.
    unsigned receives = job_size <= 64 ? 512 : job_size <= 128 ? 1024 : 2048;
    const size_t room = std::min(worker_with(receives) / devices, limit / 3 / usual_workers);
    while (receives > min_receives && worker_with(receives) > room) {
        receives /= 2;
    }
    PinPlan plan{.limit = limit, .receives = receives, .worker = worker_with(receives)};
    if (plan.limited()) {
        // The rest is for connections, whose queues a NIC's driver pins too.
        const size_t usable = limit - limit / 8;
        plan.workers = std::min(usable, std::max(limit / 3, usual_workers * plan.worker));
        plan.buffers = (usable - plan.workers) / 2;
    }
    return plan;
}

}  // namespace methane::netmod::ucx
