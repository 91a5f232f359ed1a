// All-to-all of short blocks on nodes of one size, in two steps. First each rank gets all that its
// node has for the ranks with its index. Then it swaps with those.
#include "coll/pattern/block_run.hpp"
#include "coll/task/task.hpp"

namespace methane::coll {
namespace {

// Sends each member its equal part of `out`, and receives its part of `in`.
Task swap_parts(Stream& stream, const Members& members, const BlockRun& out, const BlockRun& in) {
    const int blocks = stream.place().size() / members.size;
    const auto part = [&](const BlockRun& run, int member) {
        return run[run.range(member * blocks, blocks)];
    };
    members.for_others([&](int other) { stream.send(members[other], part(out, other)); });
    stream.copy(part(in, members.self), part(out, members.self));
    members.for_others([&](int other) { stream.receive(members[other], part(in, other)); });
    co_await stream.wait();
}

}  // namespace

// It has read all of the input before it writes any output.
Task alltoall_grid(Stream& stream, const Call& call) {
    const Place& place = stream.place();
    const Topology& topology = place.topology();
    const Members here = place.on_node();
    // The blocks by index and then by node: of the input, and of those that are held by node.
    const std::span<int> targets = stream.array<int>(place.size());
    const std::span<int> places = stream.array<int>(place.size());
    for (int index = 0, next = 0; index < here.size; ++index) {
        for (int node = 0; node < topology.nodes(); ++node, ++next) {
            places[next] = topology.start_of(node) + index;
            targets[next] = topology.rank_at(places[next]);
        }
    }
    const uint64_t size = call.out.whole.size;
    const Blocks held{buffer_at(stream.scratch(size), size), call.out.each, nullptr, place.size()};
    const BlockRun in(stream, call.in, targets.data());
    const BlockRun held_by_index(stream, held, places.data());
    co_await swap_parts(stream, here, in, held_by_index);
    const BlockRun held_by_node(stream, held, nullptr);
    const BlockRun out(stream, call.out, topology.order());
    co_await swap_parts(stream, place.across_nodes(here.self), held_by_node, out);
}

}  // namespace methane::coll
