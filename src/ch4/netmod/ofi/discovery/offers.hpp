// Asks libfabric what it offers.
#pragma once

#include <set>

#include "ch4/netmod/ofi/handle.hpp"

namespace methane::netmod::ofi {

// A list of all with reliable tagged messages, which is null if there is none.
Handle<fi_info> message_offers();
Handle<fi_info> copy_of(const fi_info* offer);  // A blank one, for null.

// How a payload travels that is too long to be copied. Both sides must agree.
enum class LongMessages : uint8_t { tagged, read, framed };

struct MessageOffer {
    Handle<fi_info> info;
    LongMessages long_messages;
};

// The same provider and NIC, with what its best way for long messages needs.
MessageOffer offer_for_messages(const fi_info& chosen);

// The same provider and NIC with put and get, and with atomics if it advertises them. May be null.
// It is an offer of its own, since asking for these can slow messages down or lose a provider.
Handle<fi_info> one_sided_offer(const fi_info& chosen);

bool atomics_work(const fi_info& candidate);

std::set<std::string> providers_built_in();

}  // namespace methane::netmod::ofi
