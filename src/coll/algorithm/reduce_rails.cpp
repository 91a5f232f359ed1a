// Reduce, in pieces: each node's heads get a share of its sum, combine it up disjoint trees over
// the nodes, and hand it to the root.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {
namespace {

// The root has as much to combine as any rank. From another node the result reaches it without its
// having to copy that too. Among many nodes, this adds less than a tenth to the network's load.
int top_node(const Topology& topology, int root, int rails) {
    const int shift = topology.nodes() > 11 && rails > 1 ? 1 : 0;
    return (topology.node_of(root) + shift) % topology.nodes();
}

Task reduce_rails_piece(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    const int count = Rails::count_for_reduction(place.topology(), call.in.whole.size);
    const Rails rails(place, count, piece.size, !rounds(call.reduction));
    const Cuts cuts(piece.size, count, call.reduction.unit);
    const Range own = rails.has_rail() ? cuts.range(rails.rail()) : Range{};
    const std::byte* data = piece.in + own.start;
    std::byte* sum = piece.out != nullptr ? piece.out + own.start : stream.scratch(own.size);
    co_await Rails::reduce_to_heads(
        stream, rails, shares_of(stream, buffer_at(piece.in, piece.size), cuts, count), data, sum);
    const int top = top_node(place.topology(), call.root, count);
    if (rails.is_head() && own.size != 0) {
        Members heads = place.across_nodes(rails.rail());
        heads = heads.led_by(top, heads[top]);
        Tree tree(stream);
        call.reduction.commutes
            ? tree.add_disjoint(stream, heads, rails.trees(), piece.index + rails.rail())
            : tree.add(heads, 2);
        co_await reduce_up(stream, tree, data, sum, own.size);
        if (tree.is_top() && place.rank() == call.root) {
            stream.copy(buffer_at(sum, own.size), buffer_at(data, own.size));
        } else if (tree.is_top()) {
            stream.send(call.root, buffer_at(data, own.size));
        }
    }
    for (int rail = 0; rail < count && place.rank() == call.root; ++rail) {
        const int head = place.across_nodes(rail)[top];
        if (head != call.root && cuts.range(rail).size != 0) {
            stream.receive(head, buffer_at(piece.out, cuts.range(rail)));
        }
    }
    co_await stream.wait();
}

}  // namespace

Task reduce_rails(Stream& stream, const Call& call) {
    const Topology& topology = stream.place().topology();
    const uint64_t size = call.in.whole.size;
    const uint64_t count =
        Rails::pieces_for(topology, size, Rails::count_for_reduction(topology, size));
    return reduce_in_pieces(stream, call, divide_up(size, count),
                            stream.place().rank() == call.root, reduce_rails_piece);
}

}  // namespace methane::coll
