// All-to-all: each block is a message of its own.
#include "coll/pattern/pairwise.hpp"

namespace methane::coll {

Task alltoall_direct(Stream& stream, const Call& call) {
    const auto out = [&call](int rank) { return block(call.out, rank); };
    if (call.in_place) {
        return swap_pairwise(stream, out);
    }
    return pairwise(
        stream, [&call](int rank) { return block(call.in, rank); }, out);
}

}  // namespace methane::coll
