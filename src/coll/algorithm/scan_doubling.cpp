// Scan: in each step a rank passes its sum on twice as far as before.
#include "coll/pattern/pieces.hpp"

namespace methane::coll {
namespace {

Task scan_doubling_piece(Stream& stream, const Call& call, Terms piece) {
    const int rank = stream.place().rank();
    const int size = stream.place().size();
    const bool inclusive = call.kind == METHANE_SCAN;
    // Of this rank's term, and of those that it has heard of.
    std::byte* sum = inclusive ? piece.out : stream.scratch(piece.size);
    std::byte* heard = stream.scratch(piece.size);
    stream.copy(buffer_at(sum, piece.size), buffer_at(piece.in, piece.size));
    for (int distance = 1; distance < size; distance *= 2) {
        if (rank + distance < size) {
            stream.send(rank + distance, buffer_at(sum, piece.size));
        }
        if (rank >= distance) {
            stream.receive(rank - distance, buffer_at(heard, piece.size));
        }
        co_await stream.wait();
        if (rank < distance) {
            continue;
        }
        std::array<const std::byte*, 2> terms{heard, sum};
        co_await stream.fold(sum, terms, piece.size);
        if (!inclusive && distance == 1) {
            stream.copy(buffer_at(piece.out, piece.size), buffer_at(heard, piece.size));
        } else if (!inclusive) {
            terms[1] = piece.out;
            co_await stream.fold(piece.out, terms, piece.size);
        }
    }
}

}  // namespace

Task scan_doubling(Stream& stream, const Call& call) {
    const bool gets_result = call.kind == METHANE_SCAN || stream.place().rank() > 0;
    return reduce_in_pieces(stream, call, max_uncut, gets_result, scan_doubling_piece);
}

}  // namespace methane::coll
