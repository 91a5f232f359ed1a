// Reduce-scatter, in pieces: each node's heads get a share of its sum, halve it recursively with
// the other nodes' heads until each has its own node's section, and hand that out.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

// `result` is for the bytes that this rank owns.
Task reduce_scatter_rails_piece(Stream& stream, const Call& call, const Sections& sections,
                                Buffer result, uint64_t index) {
    const int self = stream.place().rank();
    const Rails rails(stream.place(), sections.rails(), sections.piece_size(),
                      !rounds(call.reduction));
    const Range share = rails.has_rail() ? sections.share(index, rails.rail()) : Range{};
    const Range owned = sections.owned();
    const std::byte* data = stream.packed(sections.run()[share]);
    std::byte* sum = stream.scratch(share.size);
    co_await Rails::reduce_to_heads(stream, rails, sections.shares(stream, index), data, sum);
    if (rails.is_head() && share.size != 0) {
        const auto parts = sections.in(share);
        co_await Exchange::reduce_to_parts(stream, stream.place().across_nodes(rails.rail()),
                                           call.reduction, data, sum, Cuts(&parts));
        sections.each_owner_in(share, [&](int rank, Range part) {
            const Buffer bytes = buffer_at(sum, part.within(share));
            rank != self ? stream.send(rank, bytes)
                         : stream.copy(slice(result, part.within(owned)), bytes);
        });
    }
    for (int rail = 0; rail < rails.count(); ++rail) {
        const Range part = sections.share(index, rail) & owned;
        if (part.size != 0 && rails.head_of(rail) != self) {
            stream.receive(rails.head_of(rail), slice(result, part.within(owned)));
        }
    }
    co_await stream.wait();
}

}  // namespace

Task reduce_scatter_rails(Stream& stream, const Call& call) {
    const Sections sections(stream, call.in, call.reduction.unit);
    const Members& bundle = sections.bundle();
    const Range owned = sections.owned();
    const Buffer result = scattered_result(call, stream.place().rank());
    const Buffer sums =
        bundle.size > 1 ? buffer_at(stream.scratch(owned.size), owned.size) : result;
    co_await in_pieces(stream, sections.pieces(), [&](Stream& own, uint64_t index) {
        return reduce_scatter_rails_piece(own, call, sections, sums, index);
    });
    if (!bundle.leads() && result.size != 0) {
        stream.receive(bundle.lead_rank, result);
    } else if (bundle.leads()) {
        bundle.for_others([&](int member) {
            if (const Range part = sections.block_of(member); part.size != 0) {
                stream.send(bundle[member], slice(sums, part.within(owned)));
            }
        });
        stream.copy(result, slice(sums, 0, result.size));
    }
    co_await stream.wait();
    move_result_down(stream, call, result);
}

}  // namespace methane::coll
