// Which cores a job can really use on this node, and which one a thread is on.
#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <string>

namespace methane {

using CoreSet = std::bitset<4096>;

// The cores that the calling thread may run on.
CoreSet allowed_cores();

// The tightest CPU quota of this process's control groups, in cores. Tests pass another `root`.
std::optional<double> cpu_quota(const std::string& root = "");

// The cores that processes bound to `allowed` can keep busy together: at least one.
unsigned usable_cores(const CoreSet& allowed, std::optional<double> quota);

// Negative if unknown.
int current_core();

// Moves the calling thread to the allowed core that is nearest to `wanted` and not `taken`, and
// leaves its affinity as it was. `announce` is told the core first. Does nothing if there is none.
void move_to_free_core(int wanted, const CoreSet& taken, const std::function<void(int)>& announce);

}  // namespace methane
