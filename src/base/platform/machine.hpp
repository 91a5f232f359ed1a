// All that the core's choices need to know of the machine, as a value that a test can make up.
#pragma once

#include <sched.h>

#include <bitset>
#include <functional>
#include <optional>
#include <string>

#include "base/platform/clock.hpp"
#include "base/platform/single_copy.hpp"

namespace methane {

using CoreSet = std::bitset<4096>;

// Has the pages that anyone touches from now on put in that NUMA domain, while there is room. It
// leaves a process alone that has a policy of its own, as from numactl, and a kernel may refuse.
void prefer_numa_domain(Bytes pages, unsigned domain);

// One process's view. Code on a short path copies what it needs when it is constructed.
struct Machine {
    // Takes a few system calls. Scanning the topology would take as long as the rest of MPI_Init.
    static Machine detect();

    CoreSet cores;                    // Those that this process may run on.
    std::optional<double> cpu_quota;  // In cores.
    unsigned numa_domain = 0;         // Where this process has started.
    size_t page_size = 4096;
    Processor processor;

    bool membarrier = false;      // Whether another process can make this one pass a fence.
    bool under_memcheck = false;  // Valgrind's.
    uint64_t pid_namespace = 0;   // Zero if unknown.
    std::function<decltype(kernel_copy)> single_copy = kernel_copy;
    std::function<decltype(prefer_numa_domain)> prefer_domain = prefer_numa_domain;

    std::function<int()> current_core = sched_getcpu;  // Negative if unknown.
    std::function<Clock::time_point()> now = Clock::now;
};

// The tightest CPU quota of this process's control groups, in cores. Tests pass another `root`.
std::optional<double> cpu_quota(const std::string& root = "");

// The cores that processes bound to `allowed` can keep busy together: at least one.
unsigned usable_cores(const CoreSet& allowed, std::optional<double> quota);

}  // namespace methane
