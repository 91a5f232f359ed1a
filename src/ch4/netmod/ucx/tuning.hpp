// Fits UCX's settings to the transports in use.
#pragma once

#include "base/platform/environment.hpp"
#include "ch4/netmod/ucx/config.hpp"
#include "ch4/netmod/ucx/devices.hpp"
#include "ch4/netmod/ucx/pin_plan.hpp"

namespace methane::netmod::ucx {

using Variables = EnvironmentDefaults::Variables;

void tune_for_tcp(Config& config, const Limits& limits);

// UCX is left to register nothing of the program's by itself, since it would take a failure to do
// so for a broken connection. It copies frames, tagged messages, and puts and gets up to a frame.
void tune_for_rdma(Config& config, const Limits& limits, const Resources& resources,
                   const PinPlan& plan, uint32_t job_size);

// Returns what has to be in the environment while the context opens.
[[nodiscard]] Variables bound_cache(Config& config, const PinPlan& plan, Purpose purpose,
                                    uint32_t node_size);

// What has to be in the environment while any context opens, for the program's children to work.
[[nodiscard]] Variables settings_for_fork();

}  // namespace methane::netmod::ucx
