// Reduce, in pieces: each node's heads get a share of its sum, combine it up two binary trees over
// the nodes, and hand it to the root.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {
namespace {

Task reduce_piece(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    const int count = Rails::count_for_reduction(place.topology(), call.in.whole.size);
    const Rails rails(stream, count, piece.size, !rounds(call.reduction));
    const Cuts cuts(piece.size, count, call.reduction.unit);
    const Range own = rails.has_rail() ? cuts.range(rails.rail()) : Range{};
    const std::byte* data = piece.in + own.start;
    std::byte* sum = piece.out != nullptr ? piece.out + own.start : stream.scratch(own.size);
    co_await Rails::reduce_to_heads(
        stream, rails, shares_of(stream, buffer_at(piece.in, piece.size), cuts, count), data, sum);
    if (rails.is_head() && own.size != 0) {
        const int root_node = place.topology().node_of(call.root);
        Members heads = place.across_nodes(rails.rail());
        heads = heads.led_by(root_node, heads[root_node]);
        Tree tree(stream);
        call.reduction.commutes
            ? tree.add_binary(stream, heads, (piece.index + rails.rail()) % 2 != 0)
            : tree.add(heads, 2);
        co_await reduce_up(stream, tree, data, sum, own.size);
        if (place.rank() == call.root) {
            stream.copy(buffer_at(sum, own.size), buffer_at(data, own.size));
        } else if (tree.is_top()) {
            stream.send(call.root, buffer_at(data, own.size));
        }
    }
    for (int rail = 0; rail < count && place.rank() == call.root; ++rail) {
        if (rails.head_of(rail) != call.root && cuts.range(rail).size != 0) {
            stream.receive(rails.head_of(rail), buffer_at(piece.out, cuts.range(rail)));
        }
    }
    co_await stream.wait();
}

}  // namespace

Task reduce_rails(Stream& stream, const Call& call) {
    const Topology& topology = stream.place().topology();
    const uint64_t size = call.in.whole.size;
    const uint64_t count =
        Rails::pieces_in_tree(topology, size, Rails::count_for_reduction(topology, size));
    return reduce_in_pieces(stream, call, divide_up(size, count),
                            stream.place().rank() == call.root, reduce_piece);
}

}  // namespace methane::coll
