// Allgather, in pieces and in place: each node's heads collect its blocks, double them recursively
// with the other nodes' heads, and spread them.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

Task allgather_rails_piece(Stream& stream, const Sections& sections, uint64_t index) {
    const int self = stream.place().rank();
    const BlockRun& run = sections.run();
    const Rails rails(stream.place(), sections.rails(), sections.piece_size(), true);
    for (int rail = 0; rail < rails.count(); ++rail) {
        const Range part = sections.share(index, rail) & sections.owned();
        if (part.size != 0 && rails.head_of(rail) != self) {
            stream.send(rails.head_of(rail), run[part]);
        }
    }
    const Range share = rails.is_head() ? sections.share(index, rails.rail()) : Range{};
    if (share.size != 0) {
        sections.each_owner_in(share, [&](int rank, Range part) {
            if (rank != self) {
                stream.receive(rank, run[part]);
            }
        });
    }
    co_await stream.wait();
    if (share.size != 0) {
        const auto parts = sections.in(share);
        co_await Exchange::allgather_parts(stream, stream.place().across_nodes(rails.rail()),
                                           run[share], Cuts(&parts));
    }
    co_await Rails::spread_from_heads(stream, rails, sections.shares(stream, index));
}

}  // namespace

Task allgather_rails(Stream& stream, const Call& call) {
    if (!call.in_place) {
        stream.copy(block(call.out, stream.place().rank()), call.in.whole);
    }
    const Sections sections(stream, call.out, 1);
    const Members& bundle = sections.bundle();
    for (int member = 1; member < bundle.size; ++member) {
        const Buffer data = sections.run()[sections.block_of(member)];
        if (data.size != 0 && bundle.leads()) {
            stream.receive(bundle[member], data);
        } else if (data.size != 0 && member == bundle.self) {
            stream.send(bundle.lead_rank, data);
        }
    }
    co_await stream.wait();
    co_await in_pieces(stream, sections.pieces(), [&](Stream& own, uint64_t index) {
        return allgather_rails_piece(own, sections, index);
    });
}

}  // namespace methane::coll
