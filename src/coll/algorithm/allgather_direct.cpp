// Allgather: each rank sends its block to each other.
#include "coll/pattern/pairwise.hpp"

namespace methane::coll {

Task allgather_direct(Stream& stream, const Call& call) {
    const Buffer own = block(call.out, stream.place().rank());
    const Buffer data = call.in_place ? own : call.in.whole;
    co_await pairwise(
        stream, [&](int /*rank*/) { return data; },
        [&](int rank) { return block(call.out, rank); });
}

}  // namespace methane::coll
