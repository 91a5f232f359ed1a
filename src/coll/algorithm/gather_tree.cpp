// Gather and scatter of short blocks: a leader stands for each node, in a k-nomial tree over them.
#include "coll/pattern/block_run.hpp"
#include "coll/pattern/tree.hpp"

namespace methane::coll {
namespace {

// The positions of the ranks that a member of a stage stands for.
Range positions_under(const Topology& topology, const Members& stage, int member) {
    const int first = stage.first + member * stage.step;
    const int start = topology.start_of(first);
    const int end = topology.start_of(std::min(first + stage.step, topology.nodes()));
    return {static_cast<uint64_t>(start), static_cast<uint64_t>(end - start)};
}

Task lead(Stream& stream, const Call& call, bool gathering) {
    const Place& place = stream.place();
    const Topology& topology = place.topology();
    const Members here = place.on_node(call.root);
    const Buffer& own = gathering ? call.in.whole : call.out.whole;
    const uint64_t each = agreed_size(call, place.rank());
    Tree tree(stream);
    tree.add_network(place.across_nodes(0, call.root), 0);
    const Members* above = tree.is_top() ? nullptr : &tree.stages().back();
    const Range held = above != nullptr ? positions_under(topology, *above, above->self)
                                        : Range{0, static_cast<uint64_t>(topology.size())};
    const Blocks kept{
        buffer_at(above != nullptr ? stream.scratch(held.size * each) : nullptr, held.size * each),
        each, nullptr, static_cast<int>(held.size)};
    const BlockRun run(stream,
                       above != nullptr ? kept
                       : gathering      ? call.out
                                        : call.in,
                       above != nullptr ? nullptr : topology.order());
    const auto blocks_at = [&](Range positions) {
        return run[{(positions.start - held.start) * each, positions.size * each}];
    };
    const auto move = [&](int rank, Range positions) {
        gathering ? stream.receive(rank, blocks_at(positions))
                  : stream.send(rank, blocks_at(positions));
    };
    if (above != nullptr && !gathering) {
        stream.receive(above->lead_rank, kept.whole);
        co_await stream.wait();
    }
    for (size_t index = tree.stages().size() - (above != nullptr ? 1 : 0); index-- > 0;) {
        const Members& stage = tree.stages()[index];
        stage.for_others(
            [&](int child) { move(stage[child], positions_under(topology, stage, child)); });
    }
    const uint64_t start = topology.start_of(place.node());
    here.for_others([&](int member) { move(here[member], {start + member, 1}); });
    if (const Buffer own_block = blocks_at({start + here.self, 1}); !call.in_place) {
        gathering ? stream.copy(own_block, own) : stream.copy(own, own_block);
    }
    co_await stream.wait();
    if (above != nullptr && gathering) {
        stream.send(above->lead_rank, kept.whole);
        co_await stream.wait();
    }
}

}  // namespace

Task gather_tree(Stream& stream, const Call& call) {
    const bool gathering = call.kind == METHANE_GATHER;
    const Members here = stream.place().on_node(call.root);
    if (here.leads()) {
        co_await lead(stream, call, gathering);
        co_return;
    }
    gathering ? stream.send(here.lead_rank, call.in.whole)
              : stream.receive(here.lead_rank, call.out.whole);
    co_await stream.wait();
}

}  // namespace methane::coll
