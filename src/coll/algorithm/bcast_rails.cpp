// Broadcast, in pieces: the root hands a share to each head of its node, the heads pass theirs down
// disjoint trees over the nodes, and each node's ranks then pool the shares.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {
namespace {

Task bcast_rails_piece(Stream& stream, Buffer data, int root, int rail_count, uint64_t index) {
    const Place& place = stream.place();
    const Rails rails(place, rail_count, data.size, true);
    const std::span shares = shares_of(stream, data, Cuts(data.size, rail_count), rail_count);
    const int root_node = place.topology().node_of(root);
    const Buffer own = rails.is_head() ? shares[rails.rail()] : Buffer{};
    for (int rail = 0; rail < rail_count && place.rank() == root; ++rail) {
        if (rails.head_of(rail) != root && shares[rail].size != 0) {
            stream.send(rails.head_of(rail), shares[rail]);
        }
    }
    if (own.size != 0 && place.node() == root_node && place.rank() != root) {
        stream.receive(root, own);
    }
    co_await stream.wait();
    if (own.size != 0) {
        const Members heads = place.across_nodes(rails.rail());
        Tree tree(stream);
        tree.add_disjoint(stream, heads.led_by(root_node, heads[root_node]), rails.trees(),
                          index + rails.rail());
        co_await bcast_down(stream, tree, own);
    }
    co_await Rails::spread_from_heads(stream, rails, shares, root);
}

}  // namespace

Task bcast_rails(Stream& stream, const Call& call) {
    const uint64_t size = call.out.whole.size;
    const int rails = Rails::count_for(stream.place().topology(), size);
    const uint64_t count = Rails::pieces_for(stream.place().topology(), size, rails);
    const Cuts cuts(size, count);
    return in_pieces(stream, count, [=, &call](Stream& own, uint64_t index) {
        return bcast_rails_piece(own, slice(call.out.whole, cuts.range(index)), call.root, rails,
                                 index);
    });
}

}  // namespace methane::coll
