// Finds a netmod beside the installed library, and opens it.
#pragma once

#include <memory>
#include <string>

#include "base/error.hpp"
#include "ch4/config/settings.hpp"
#include "ch4/netmod/netmod.hpp"

namespace methane::netmod {

// Both throw the module's own words if it fails.
std::unique_ptr<Netmod> load(const std::string& name, const Options& options);
std::unique_ptr<Channel> open_channel(Netmod& netmod, Purpose purpose);

// Whether fewer than a few are free. A library that runs out blames something else, or aborts.
bool lacks_descriptors();
inline constexpr auto no_descriptors = "too many open files for the netmod (see ulimit -n)";

// For a netmod that `load` has tried.
void survey(const std::string& name, const Options& options, Survey& listener);

// What the user's settings make of a netmod's options and limits.
Options options_for(const Settings& settings, uint32_t job_size, uint32_t node_rank,
                    uint32_t node_size);
Limits limits_of(const Netmod& netmod, const Settings& settings);

// For `Options::distance_to`.
unsigned distance_to_nic(const char* name) noexcept;

}  // namespace methane::netmod
