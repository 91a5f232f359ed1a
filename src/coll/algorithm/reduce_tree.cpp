// Reduce: up a k-nomial tree within each node, and up one over the nodes.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/tree.hpp"

namespace methane::coll {
namespace {

Task reduce_tree_piece(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    Tree tree(stream);
    tree.add_node(place, call.root, piece.size, !rounds(call.reduction))
        .add_network(place.across_nodes(0, call.root), piece.size);
    co_await reduce_up(stream, tree, piece.in, piece.out, piece.size);
    if (tree.is_top()) {
        stream.copy(buffer_at(piece.out, piece.size), buffer_at(piece.in, piece.size));
    }
}

}  // namespace

Task reduce_tree(Stream& stream, const Call& call) {
    return reduce_in_pieces(stream, call, max_uncut, stream.place().rank() == call.root,
                            reduce_tree_piece);
}

}  // namespace methane::coll
