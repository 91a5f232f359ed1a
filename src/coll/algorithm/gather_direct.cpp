// Gather and scatter: each block is a message between its rank and the root.
#include "coll/pattern/pairwise.hpp"

namespace methane::coll {

Task gather_direct(Stream& stream, const Call& call) {
    const bool gathering = among(call.kind, gathers);
    const Blocks& blocks = gathering ? call.out : call.in;
    const Buffer& own = gathering ? call.in.whole : call.out.whole;
    const int size = stream.place().size();
    if (stream.place().rank() != call.root) {
        if (own.size != 0) {
            gathering ? stream.send(call.root, own) : stream.receive(call.root, own);
        }
        co_await stream.wait();
        co_return;
    }
    for (int distance = 1; distance < size; ++distance) {
        const int rank = call.root + distance - (call.root + distance < size ? 0 : size);
        if (const Buffer data = block(blocks, rank); data.size != 0) {
            gathering ? stream.receive(rank, data) : stream.send(rank, data);
        }
        co_await stream.wait(max_pending_messages);
    }
    if (!call.in_place) {
        gathering ? stream.copy(block(blocks, call.root), own)
                  : stream.copy(own, block(blocks, call.root));
    }
    co_await stream.wait();
}

}  // namespace methane::coll
