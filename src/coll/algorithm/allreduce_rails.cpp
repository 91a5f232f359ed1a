// Allreduce, in pieces: each node's heads get a share of its sum, do a reduce-scatter and an
// allgather with the other nodes' heads, and spread the result.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {
namespace {

Task allreduce_rails_piece(Stream& stream, const Call& call, Terms piece) {
    const Place& place = stream.place();
    const int count = Rails::count_for_reduction(place.topology(), call.in.whole.size);
    const Rails rails(place, count, piece.size, !rounds(call.reduction));
    const Cuts cuts(piece.size, count, call.reduction.unit);
    const Range own = rails.has_rail() ? cuts.range(rails.rail()) : Range{};
    const std::byte* data = piece.in + own.start;
    std::byte* sum = piece.out + own.start;
    co_await Rails::reduce_to_heads(
        stream, rails, shares_of(stream, buffer_at(piece.in, piece.size), cuts, count), data, sum);
    if (rails.is_head() && own.size != 0) {
        const Exchange exchange(place.across_nodes(rails.rail()), 0);
        co_await Exchange::allreduce_in_slots(stream, exchange, data, sum, own.size,
                                              call.reduction.unit);
    }
    co_await Rails::spread_from_heads(
        stream, rails, shares_of(stream, buffer_at(piece.out, piece.size), cuts, count));
}

}  // namespace

Task allreduce_rails(Stream& stream, const Call& call) {
    const Topology& topology = stream.place().topology();
    const int rails = Rails::count_for_reduction(topology, call.in.whole.size);
    // With one rank on each node there are no levels to overlap, and each piece costs handshakes.
    const uint64_t piece =
        topology.largest_node() == 1 ? Rails::max_piece : Rails::piece_size(rails);
    return reduce_in_pieces(stream, call, piece, true, allreduce_rails_piece);
}

}  // namespace methane::coll
