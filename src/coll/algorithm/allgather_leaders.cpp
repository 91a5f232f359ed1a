// Allgather of short blocks, in one step over the network. A node's leaders all get its blocks, and
// each swaps those with its range of nodes. Then the node's ranks share what the leaders have got.
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/leaders.hpp"

namespace methane::coll {
namespace {

Task swap_sections(Stream& stream, const Leaders& leaders, const BlockRun& run) {
    const Buffer own = run[leaders.own_section()];
    const auto groups = leaders.groups();
    co_await Exchange::allgather_parts(stream, leaders.all(), own, Cuts(&groups));
    leaders.each_node([&](int node, int rank) {
        if (node != stream.place().node() && own.size != 0) {
            stream.send(rank, own);
        }
    });
    leaders.each_node([&](int node, int rank) {
        if (const Range theirs = leaders.section(node);
            node != stream.place().node() && theirs.size != 0) {
            stream.receive(rank, run[theirs]);
        }
    });
    co_await stream.wait();
}

}  // namespace

Task allgather_leaders(Stream& stream, const Call& call) {
    const int self = stream.place().rank();
    const Buffer own = block(call.out, self);
    if (!call.in_place) {
        stream.copy(own, call.in.whole);
    }
    const BlockRun run(stream, call.out, stream.place().topology().order());
    const Leaders leaders(stream.place(), run);
    if (leaders.own() != self && own.size != 0) {
        stream.send(leaders.own(), own);
    }
    if (leaders.leads()) {
        leaders.each_in_group([&](int rank, Range theirs) {
            if (rank != self) {
                stream.receive(rank, run[theirs]);
            }
        });
    }
    co_await stream.wait();
    if (leaders.leads()) {
        co_await swap_sections(stream, leaders, run);
    }
    const auto swapped = leaders.swapped_by_rank();
    co_await Exchange::allgather_parts(stream, leaders.node(), run[run.all()], Cuts(&swapped));
}

}  // namespace methane::coll
