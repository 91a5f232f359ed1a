// Shares a node's NICs out among its ranks. It is header-only, as module.hpp is.
#pragma once

#include <vector>

#include "ch4/netmod/netmod.hpp"

namespace methane::netmod {

// A rail is one of the NICs over which a rank reads. Each costs it queues and pinned memory.
inline constexpr size_t max_rails = 4;

// A rank's share of the NICs that are nearest to it, out of `total` equally good ones: one, or up
// to `rails` if it has them to itself. Ranks are taken to be spread over the node as the NICs are.
template <class Nic>
std::vector<Nic> share_of(const std::vector<Nic>& nearest, size_t total, const Options& options,
                          size_t rails) {
    const size_t ranks = (std::max(options.node_size, 1U) * nearest.size() + total - 1) / total;
    const size_t own = nearest.size() / ranks;
    if (own < 2 || rails < 2) {
        return {nearest[options.node_rank % nearest.size()]};
    }
    const auto share =
        std::span(nearest).subspan(options.node_rank % ranks * own, std::min(own, rails));
    return {share.begin(), share.end()};
}

}  // namespace methane::netmod
