// The environment variables through which libfabric is set up.
#pragma once

#include <rdma/fabric.h>

#include "base/platform/environment.hpp"
#include "ch4/netmod/ofi/verbs_queues.hpp"

namespace methane::netmod::ofi {

// Some providers promise any size, and then pass it to a system call that stops at 2 GiB.
inline constexpr size_t max_bulk = size_t{1} << 30;

// Empty if the variable is not set.
inline std::string_view setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

// For those that the user has not set. libfabric has no other way to take them. It reads most in
// its first call, before a provider can be chosen, and some more for each endpoint.
EnvironmentDefaults::Variables default_settings(uint32_t job_size, size_t lock_limit);

// The defaults must be in force. Its `buffer` is the longest message that rxm sends in one piece.
VerbsQueues rxm_queues_in_force();

// Whether the user may have told rxm to make progress in a thread, whatever its offer says.
inline bool rxm_may_have_thread() {
    const std::string_view value = setting("FI_OFI_RXM_DATA_AUTO_PROGRESS");
    return !value.empty() && value != "0";
}

// Whether rxm over TCP reads a message straight into its receive, however small its own buffers.
inline bool rxm_receives_in_place() { return fi_version() <= FI_VERSION(1, 17); }

}  // namespace methane::netmod::ofi
