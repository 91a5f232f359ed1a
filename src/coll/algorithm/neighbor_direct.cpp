// The neighbourhood collectives: each block is a message of its own.
#include "coll/task/task.hpp"

namespace methane::coll {

// A neighbour may appear more than once, and then the blocks pair up in order. On a grid, what is
// sent downwards arrives from above, so the two sides of a dimension change places. Even an empty
// block is a message, since programs give the room that they have as a receive's count.
Task neighbor_direct(Stream& stream, const Call& call) {
    const bool same_for_all = among(call.kind, neighbor_allgathers);
    for (int index = 0; index < call.in.count; ++index) {
        const Buffer data = same_for_all ? call.in.whole : block(call.in, index);
        if (call.destinations[index] != METHANE_NO_RANK) {
            stream.send(call.destinations[index], data);
        }
    }
    for (int turn = 0; turn < call.out.count; ++turn) {
        const int index = call.on_grid ? turn ^ 1 : turn;
        const Buffer room = block(call.out, index);
        if (call.sources[index] != METHANE_NO_RANK) {
            stream.receive(call.sources[index], room);
        }
    }
    co_await stream.wait();
}

}  // namespace methane::coll
