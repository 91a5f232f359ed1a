// How peers reach a network that shares its process's first channel.
//
// Such a network's business card has no address. A peer sends to the first channel instead, and
// puts the network's mark into each frame's key and into the tag of each pre-posted send. Which
// channel a frame has come from does not matter, so a rank that shares can talk to one that does
// not. Channels for windows talk only to each other, so for those both sides share: see
// am/lane.hpp.
#pragma once

#include "ch4/net/link.hpp"

namespace methane::net {

inline bool shares_channel(const BusinessCard& card) { return card.address.empty(); }

// The same for a VCI, or for windows, in every process. The first network's is zero.
inline uint64_t mark_of(const Setup& setup) {
    constexpr unsigned shift = 40;  // Past the rank and the slot in a pre-posted send's tag.
    static_assert(uint64_t{max_vcis} << shift < netmod::prepost_tags);
    return uint64_t{setup.purpose == Purpose::windows ? max_vcis : setup.vci} << shift;
}

// Other tags need none, since each receiver counts them from a random start.
inline uint64_t marked_tag(uint64_t tag, uint64_t mark) {
    return tag >= netmod::prepost_tags ? tag ^ mark : tag;
}

// For a link whose peer shares, and which has posted nothing yet. Marks the key in the link's card
// and in its queued frames. Returns nothing if it cannot connect: see `Channel::last_error`.
std::optional<netmod::Endpoint> connect_to_shared(const Context& context, PeerLink& link);

}  // namespace methane::net
