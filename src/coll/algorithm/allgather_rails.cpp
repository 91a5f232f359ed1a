// Allgather, in pieces: each node's heads collect its blocks, double them recursively with the
// other nodes' heads, and spread them.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

Task gather_piece(Stream& stream, const Sections& sections, uint64_t index) {
    const Place& place = stream.place();
    const BlockRun& run = sections.run();
    const Exchange& exchange = sections.exchange();
    const Rails rails(stream, sections.rails(), sections.piece_size(), true);
    const Sections::Piece piece = sections.lay_out(stream, index);
    const Buffer share = rails.is_head() ? piece.shares[rails.rail()] : Buffer{};
    const Range own_block = run.range(place.topology().position_of(place.rank()));
    for (int rail = 0; rail < rails.count(); ++rail) {
        const Range section = sections.section(index, rail, place.node());
        if (rails.head_of(rail) == place.rank()) {
            run.each_block_in(section, [&](int rank, Range part) {
                const Buffer room = slice(slice(share, piece.own), part.within(section));
                rank != place.rank() ? stream.receive(rank, room) : stream.copy(room, run[part]);
            });
        } else if (const Range part = section & own_block; part.size != 0) {
            stream.send(rails.head_of(rail), run[part]);
        }
    }
    co_await stream.wait();
    if (share.size != 0 && place.topology().nodes() > 1) {
        if (exchange.rests() && piece.own.size != 0) {
            stream.send(exchange.partner(), slice(share, piece.own));
        } else if (!exchange.rests() && exchange.partner() >= 0 && piece.partners.size != 0) {
            stream.receive(exchange.partner(), slice(share, piece.partners));
        }
        co_await stream.wait();
        co_await Exchange::allgather(stream, exchange, contents(share).data(), Cuts(piece.slots));
    }
    co_await Rails::spread_from_heads(stream, rails, piece.shares);
    sections.drain(stream, index, piece);
}

}  // namespace

Task allgather_rails(Stream& stream, const Call& call) {
    if (!call.in_place) {
        stream.copy(block(call.out, stream.place().rank()), call.in.whole);
    }
    const Sections sections(stream, call.out, 1);
    co_await in_pieces(stream, sections.pieces(), [&](Stream& own, uint64_t index) {
        return gather_piece(own, sections, index);
    });
}

}  // namespace methane::coll
