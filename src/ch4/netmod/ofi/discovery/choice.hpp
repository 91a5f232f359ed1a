// Chooses the provider and the NICs.
#pragma once

#include <map>
#include <vector>

#include "ch4/netmod/ofi/handle.hpp"

namespace methane::netmod::ofi {

// The core providers that could not open a channel, each with the reason.
using OpenErrors = std::map<std::string, std::string, std::less<>>;

using Offers = std::vector<Handle<fi_info>>;

// The best provider that libfabric offers, on each NIC that this rank is to use. Throws if nothing
// will do.
Offers choose_offers(const Options& options, const OpenErrors& open_errors);

// Tells of every provider and NIC, the best first, and why `choose_offers` passes it over.
void explain_choice(const Options& options, const OpenErrors& open_errors, Survey& survey);

}  // namespace methane::netmod::ofi
