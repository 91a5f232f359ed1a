// The environment variables through which libfabric is set up.
#pragma once

#include <cstdint>
#include <string_view>

namespace methane::netmod::ofi {

// Empty if the variable is not set.
std::string_view setting(const char* name);

// Sets those that the user has not. libfabric reads them once, in its first call.
void set_defaults(uint32_t job_size);

// The longest message that rxm sends in one piece. Call `set_defaults` first.
size_t rxm_buffer_size();

}  // namespace methane::netmod::ofi
