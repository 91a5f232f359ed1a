// Scan: each rank adds its term to its predecessor's sum, and passes that on. No rank waits for a
// higher one, and the pieces of long data follow each other down the chain.
#include "coll/pattern/pieces.hpp"

namespace methane::coll {
namespace {

Task scan_chain_piece(Stream& stream, const Call& call, Terms piece) {
    const int rank = stream.place().rank();
    const bool last = rank + 1 == stream.place().size();
    const bool inclusive = call.kind == METHANE_SCAN;
    const std::byte* sum = piece.in;
    if (rank > 0) {
        std::byte* before = piece.in != piece.out ? piece.out : stream.scratch(piece.size);
        stream.receive(rank - 1, buffer_at(before, piece.size));
        co_await stream.wait();
        if (inclusive || !last) {
            std::byte* to = inclusive ? piece.out : stream.scratch(piece.size);
            const std::array<const std::byte*, 2> terms{before, piece.in};
            co_await stream.fold(to, terms, piece.size);
            sum = to;
        }
        if (!inclusive) {
            stream.copy(buffer_at(piece.out, piece.size), buffer_at(before, piece.size));
        }
    }
    if (!last) {
        stream.send(rank + 1, buffer_at(sum, piece.size));
    }
    if (rank == 0 && inclusive) {
        stream.copy(buffer_at(piece.out, piece.size), buffer_at(piece.in, piece.size));
    }
    co_await stream.wait();
}

}  // namespace

Task scan_chain(Stream& stream, const Call& call) {
    const bool gets_result = call.kind == METHANE_SCAN || stream.place().rank() > 0;
    const uint64_t piece_size = call.reduction.by_host != nullptr ? max_uncut : max_uncut / 4;
    return reduce_in_pieces(stream, call, piece_size, gets_result, scan_chain_piece);
}

}  // namespace methane::coll
