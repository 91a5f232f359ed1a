// Allreduce, whole, and the barrier, which is one of no bytes: up a tree within each node, a
// recursive exchange among the nodes' leaders, and down again.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/tree.hpp"

namespace methane::coll {
namespace {

// Up to this many ranks on a lone node all send to each other, which takes one step.
constexpr int max_without_leader = 4;

Task allreduce_through_leaders(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    Tree tree(stream);
    tree.add_node(place, METHANE_NO_RANK, piece.size, piece.size == 0 || !rounds(call.reduction));
    co_await reduce_up(stream, tree, piece.in, piece.out, piece.size);
    if (tree.is_top()) {
        const Exchange exchange(place.across_nodes(0), piece.size);
        co_await Exchange::allreduce(stream, exchange, piece.in, piece.out, piece.size);
    }
    co_await bcast_down(stream, tree, buffer_at(piece.out, piece.size));
}

Task allreduce_exchange_piece(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    const bool few = place.size() <= max_without_leader && place.topology().nodes() == 1;
    if (!few && place.topology().largest_node() > 1) {
        return allreduce_through_leaders(stream, call, piece);
    }
    return Exchange::allreduce(stream, Exchange(place.everyone(), few ? 0 : piece.size), piece.in,
                               piece.out, piece.size);
}

}  // namespace

Task allreduce_exchange(Stream& stream, const Call& call) {
    return reduce_in_pieces(stream, call, max_uncut, true, allreduce_exchange_piece);
}

}  // namespace methane::coll
