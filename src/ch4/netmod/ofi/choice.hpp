// Chooses the provider and the NIC.
#pragma once

#include "ch4/netmod/netmod.hpp"
#include "ch4/netmod/ofi/handle.hpp"

namespace methane::netmod::ofi {

// The best of what libfabric offers this rank. Throws if nothing will do.
Handle<fi_info> choose_offer(const Options& options);

// Tells of every provider and NIC, the best first, and why `choose_offer` passes it over.
void explain_choice(const Options& options, Survey& survey);

// The same provider and NIC with put and get, and with atomics if it advertises them. May be null.
// It is an offer of its own, since asking for these can slow messages down or lose a provider.
Handle<fi_info> one_sided_offer(const fi_info& chosen);

}  // namespace methane::netmod::ofi
