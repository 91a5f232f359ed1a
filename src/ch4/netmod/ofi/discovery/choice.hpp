// Chooses the provider and the NIC.
#pragma once

#include <map>

#include "ch4/netmod/ofi/handle.hpp"

namespace methane::netmod::ofi {

// The core providers that could not open a channel, each with the reason.
using OpenErrors = std::map<std::string, std::string, std::less<>>;

// The best of what libfabric offers this rank. Throws if nothing will do.
Handle<fi_info> choose_offer(const Options& options, const OpenErrors& open_errors);

// Tells of every provider and NIC, the best first, and why `choose_offer` passes it over.
void explain_choice(const Options& options, const OpenErrors& open_errors, Survey& survey);

}  // namespace methane::netmod::ofi
