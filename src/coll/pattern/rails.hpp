// Lets several ranks of each node share the work on long data, on the node and on the network.
#pragma once

#include "coll/pattern/cuts.hpp"
#include "coll/pattern/tree.hpp"

namespace methane::coll {

// The data has a share for each rail. A node's ranks stand in rows with a place for each rail, and
// those that are left over join the last row without a place. A share goes along the rows, and then
// up its rail to the head in the first row. Only heads use the network, each with its own rail's.
class Rails {
public:
    // Below this, a further rail costs more in messages than it saves.
    static constexpr uint64_t min_share = 8192;
    // Of all shares together. It bounds a stream's scratch space.
    static constexpr uint64_t max_piece = uint64_t{1} << 20;

    // As many as every node has ranks for, and as the data has shares for.
    static int count_for(const Topology& topology, uint64_t size, uint64_t share = min_share);
    // The same, but a lone node that one row can cover combines in the order that its team would.
    static int count_for_reduction(const Topology& topology, uint64_t size);
    // Of a piece of all shares together.
    static uint64_t piece_size(int rails);
    // As many as are `wanted` to keep the levels busy at once, if the data is long enough. The
    // default suits a tree over the nodes.
    static uint64_t pieces_for(const Topology& topology, uint64_t size, int rails,
                               uint64_t wanted = 24);

    Rails(const Place& place, int count, uint64_t size, bool by_domain);

    [[nodiscard]] int count() const { return count_; }
    [[nodiscard]] bool has_rail() const { return row_.self < count_; }
    [[nodiscard]] int rail() const { return row_.self; }
    [[nodiscard]] bool is_head() const { return node_.self < count_; }
    [[nodiscard]] int head_of(int rail) const { return node_[rail]; }

    // How many disjoint trees over the nodes the shares take in turn. More are shallower, but each
    // needs two shares under way to stay busy.
    [[nodiscard]] int trees() const { return count_ > 1 ? 4 : 2; }

    // Combines each share over the node. `data` is this rank's own share, packed, and it and `sum`
    // are as in `reduce_up`. Neither is used on a rank without a rail.
    static Task reduce_to_heads(Stream& stream, const Rails& rails, std::span<const Buffer> shares,
                                const std::byte*& data, std::byte* sum);
    // Gives each rank of the node all the shares. `holder` is as in `bcast_down`.
    static Task spread_from_heads(Stream& stream, const Rails& rails,
                                  std::span<const Buffer> shares, int holder = METHANE_NO_RANK);

private:
    // This rank's path along its rail.
    [[nodiscard]] Tree column(Stream& stream, int radix) const;

    int count_;
    uint64_t size_;
    bool by_domain_;
    Members node_;
    Members row_;
};

// The parts of a buffer, as `cuts` has them.
std::span<const Buffer> shares_of(Stream& stream, const Buffer& data, const Cuts& cuts, int count);

}  // namespace methane::coll
