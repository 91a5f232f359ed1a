// Reduce-scatter: each rank sends each other its term of that rank's block, a piece at a time.
#include "coll/pattern/pieces.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {
namespace {

Task reduce_scatter_direct_piece(Stream& stream, const Call& call, Buffer result, uint64_t index,
                                 uint64_t count) {
    const Members all = stream.place().everyone();
    const auto piece_of = [&](const Buffer& whole) {
        return count == 1 ? whole
                          : slice(whole, Cuts(whole.size, count, call.reduction.unit).range(index));
    };
    all.for_others([&](int other) {
        if (const Buffer term = piece_of(block(call.in, other)); term.size != 0) {
            stream.send(other, term);
        }
    });
    const Buffer out = piece_of(result);
    if (out.size != 0) {
        const std::byte* own = stream.packed(piece_of(block(call.in, all.self)));
        std::byte* sum = stream.room_for(out);
        if (all.size > 1) {
            const Stream::Terms terms = receive_terms(stream, all, own, sum, out.size);
            co_await stream.wait();
            co_await stream.fold(sum, terms, out.size);
        }
        stream.copy(out, buffer_at(all.size > 1 ? sum : own, out.size));
    }
    co_await stream.wait();
}

}  // namespace

Task reduce_scatter_direct(Stream& stream, const Call& call) {
    uint64_t max_size = call.in.each;
    for (int rank = 0; rank < call.in.count && call.in.list != nullptr; ++rank) {
        max_size = std::max(max_size, call.in.list[rank].size);
    }
    const int ranks = stream.place().size();
    const uint64_t count = divide_up(max_size, divide_up(Rails::piece_size(ranks), ranks));
    const Buffer result = scattered_result(call, stream.place().rank());
    co_await in_pieces(stream, count, [=, &call](Stream& own, uint64_t index) {
        return reduce_scatter_direct_piece(own, call, result, index, count);
    });
    move_result_down(stream, call, result);
}

}  // namespace methane::coll
