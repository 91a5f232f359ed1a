// Allreduce of short data, and the barrier, in one step over the network. Each node has several
// leaders, which all get its sum. Each swaps that with a range of nodes, and adds up theirs. The
// leaders then combine those sums.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/tree.hpp"

namespace methane::coll {
namespace {

// Of the nodes that a leader swaps with, and of the ranks in a stage of the tree under it.
constexpr int fan_in = 8;

// Leader `index` of `leaders` on this node replaces its node's `sum` with that of its range.
Task swap_with_nodes(Stream& stream, int leaders, int index, std::byte* sum, size_t size) {
    const Topology& topology = stream.place().topology();
    const int here = stream.place().node();
    const int nodes = topology.nodes();
    const auto first = static_cast<int>(divide_up(int64_t{index} * nodes, leaders));
    const auto count = static_cast<int>(divide_up(int64_t{index + 1} * nodes, leaders)) - first;
    const auto serving_here = static_cast<int>(int64_t{here} * leaders / nodes);
    const std::span terms = stream.array<const std::byte*>(count);
    for (int turn = 0; turn < count; ++turn) {
        const int node = first + (here + turn) % count;
        terms[node - first] = stream.scratch(size);
        const Buffer room = buffer_at(terms[node - first], size);
        const int rank = topology.rank_at(topology.start_of(node) +
                                          serving_here * (topology.size_of(node) / leaders));
        if (node == here) {
            stream.copy(room, buffer_at(sum, size));
        } else {
            stream.send(rank, buffer_at(sum, size));
            stream.receive(rank, room);
        }
    }
    co_await stream.wait();
    if (count > 1) {
        co_await stream.fold(sum, terms, size);
    } else {
        stream.copy(buffer_at(sum, size), buffer_at(terms.front(), size));
    }
}

// The last leader also takes the ranks that are left over.
Task allreduce_leaders_piece(Stream& stream, const Call& /*call*/, Terms piece) {
    const Topology& topology = stream.place().topology();
    const Members node = stream.place().on_node();
    const int leaders =
        std::min(static_cast<int>(divide_up(topology.nodes(), fan_in)), topology.smallest_node());
    const int each = node.size / leaders;
    const int index = std::min(node.self / each, leaders - 1);
    Tree tree(stream);
    tree.add(node.every(index * each, 1, index < leaders - 1 ? each : node.size - index * each),
             fan_in);
    co_await reduce_up(stream, tree, piece.in, piece.out, piece.size);
    if (tree.is_top()) {
        const Exchange exchange(node.every(0, each, leaders), piece.size);
        co_await Exchange::allreduce(stream, exchange, piece.in, piece.out, piece.size);
        co_await swap_with_nodes(stream, leaders, index, piece.out, piece.size);
        co_await Exchange::allreduce(stream, exchange, piece.out, piece.out, piece.size);
    }
    co_await bcast_down(stream, tree, buffer_at(piece.out, piece.size));
}

}  // namespace

Task allreduce_leaders(Stream& stream, const Call& call) {
    return reduce_in_pieces(stream, call, max_uncut, true, allreduce_leaders_piece);
}

}  // namespace methane::coll
