// Reduce-scatter of short blocks, in one step over the network. Each of a node's leaders gets the
// node's sum for its range of nodes, swaps with those, and adds up what they have for this node.
// The leaders then combine those sums, and hand out the blocks.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/leaders.hpp"
#include "coll/pattern/pieces.hpp"

namespace methane::coll {
namespace {

// `sums` has this node's sum for the leader's range. `own` gets theirs for this node's section.
Task swap_sums(Stream& stream, const Leaders& leaders, const std::byte* sums, std::byte* own) {
    const int here = stream.place().node();
    const uint64_t size = leaders.own_section().size;
    leaders.each_node([&](int node, int rank) {
        if (const Range theirs = leaders.section(node); node != here && theirs.size != 0) {
            stream.send(rank, buffer_at(sums, theirs));
        }
    });
    const std::span terms = stream.array<const std::byte*>(leaders.nodes());
    leaders.each_node([&](int node, int rank) {
        const std::byte*& term = terms[node - leaders.first_node()];
        if (node == here) {
            term = sums + leaders.own_section().start;
        } else if (term = terms.size() == 1 ? own : stream.scratch(size); size != 0) {
            stream.receive(rank, buffer_at(term, size));
        }
    });
    co_await stream.wait();
    if (terms.size() > 1) {
        co_await stream.fold(own, terms, size);
    } else {
        stream.copy(buffer_at(own, size), buffer_at(terms.front(), size));
    }
}

}  // namespace

Task reduce_scatter_leaders(Stream& stream, const Call& call) {
    const int self = stream.place().rank();
    const BlockRun run(stream, call.in, stream.place().topology().order());
    const Leaders leaders(stream.place(), run);
    const Buffer result = scattered_result(call, self);
    const std::byte* data = stream.packed(run[run.all()]);
    std::byte* sums = stream.scratch(run.all().size);
    const auto swapped = leaders.swapped_by_rank();
    co_await Exchange::reduce_to_parts(stream, leaders.node(), call.reduction, data, sums,
                                       Cuts(&swapped));
    if (leaders.leads()) {
        const Range section = leaders.own_section();
        std::byte* own = stream.scratch(section.size);
        co_await swap_sums(stream, leaders, sums, own);
        const auto groups = leaders.groups();
        co_await Exchange::reduce_to_parts(stream, leaders.all(), call.reduction, own, own,
                                           Cuts(&groups));
        leaders.each_in_group([&](int rank, Range theirs) {
            const Buffer sum = buffer_at(own, theirs.within(section));
            rank != self ? stream.send(rank, sum) : stream.copy(result, sum);
        });
    }
    if (leaders.own() != self && result.size != 0) {
        stream.receive(leaders.own(), result);
    }
    co_await stream.wait();
    move_result_down(stream, call, result);
}

}  // namespace methane::coll
