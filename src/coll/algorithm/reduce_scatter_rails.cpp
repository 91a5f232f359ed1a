// Reduce-scatter, in pieces: each node's heads get a share of its sum, halve it recursively with
// the other nodes' heads until each has its own node's section, and hand that out.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

Task reduce_piece(Stream& stream, const Call& call, const Sections& sections, Buffer result,
                  uint64_t index) {
    const Place& place = stream.place();
    const Exchange& exchange = sections.exchange();
    const Rails rails(stream, sections.rails(), sections.piece_size(), !rounds(call.reduction));
    const Sections::Piece piece = sections.lay_out(stream, index);
    sections.fill(stream, index, piece);
    const Buffer share = rails.has_rail() ? piece.shares[rails.rail()] : Buffer{};
    const std::byte* data = stream.packed(share);
    std::byte* sum =
        place.topology().nodes() > 1 ? contents(share).data() : stream.scratch(share.size);
    co_await Rails::reduce_to_heads(stream, rails, piece.shares, data, sum);
    if (rails.is_head() && share.size != 0) {
        co_await Exchange::reduce_scatter(stream, exchange, data, sum, Cuts(piece.slots));
        if (exchange.rests() && piece.own.size != 0) {
            stream.receive(exchange.partner(), buffer_at(sum, piece.own));
        } else if (!exchange.rests() && exchange.partner() >= 0 && piece.partners.size != 0) {
            stream.send(exchange.partner(), buffer_at(sum, piece.partners));
        }
        co_await stream.wait();
    }
    const Range own_block = sections.run().range(place.topology().position_of(place.rank()));
    for (int rail = 0; rail < rails.count(); ++rail) {
        const Range section = sections.section(index, rail, place.node());
        if (rails.head_of(rail) == place.rank()) {
            sections.run().each_block_in(section, [&](int rank, Range part) {
                const Buffer bytes = buffer_at(sum + piece.own.start, part.within(section));
                rank != place.rank() ? stream.send(rank, bytes)
                                     : stream.copy(slice(result, part.within(own_block)), bytes);
            });
        } else if (const Range part = section & own_block; part.size != 0) {
            stream.receive(rails.head_of(rail), slice(result, part.within(own_block)));
        }
    }
    co_await stream.wait();
}

}  // namespace

Task reduce_scatter_rails(Stream& stream, const Call& call) {
    const Sections sections(stream, call.in, call.reduction.unit);
    const Buffer result = scattered_result(call, stream.place().rank());
    co_await in_pieces(stream, sections.pieces(), [&](Stream& own, uint64_t index) {
        return reduce_piece(own, call, sections, result, index);
    });
    move_result_down(stream, call, result);
}

}  // namespace methane::coll
