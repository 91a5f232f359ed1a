// Does long data in pieces, several at a time: so the levels overlap, and scratch space is bounded.
#pragma once

#include "coll/pattern/cuts.hpp"
#include "coll/task/task.hpp"

namespace methane::coll {

// An algorithm for short reductions leaves this much whole. Programs have operations of their own
// that take all the elements of a call for one object.
inline constexpr uint64_t max_uncut = uint64_t{256} << 10;

// Awaits `piece(stream, index)` for every `step`th index from `first` on.
template <class Piece>
Task in_series(Stream& stream, uint64_t first, uint64_t step, uint64_t count, Piece piece) {
    for (uint64_t index = first; index < count; index += step) {
        co_await piece(stream, index);
    }
}

// The same for all indices, on all of the operation's streams. A piece has no pieces of its own.
template <class Piece>
Task in_pieces(Stream& stream, uint64_t count, Piece piece) {
    const std::span<Task> series = stream.array<Task>(std::min<uint64_t>(count, Stream::count));
    for (size_t index = 0; index < series.size(); ++index) {
        series[index] =
            in_series(stream.sibling(static_cast<int>(index)), index, Stream::count, count, piece);
    }
    for (size_t index = 0; index < series.size(); ++index) {
        co_await series[index];
    }
}

// A contiguous part of a reduction. In place, both pointers are the same.
struct Terms {
    const std::byte* in;
    std::byte* out;  // Null on a rank that gets no result.
    size_t size;
    uint64_t index;
};

using ReducePiece = Task(Stream& stream, const Call& call, Terms piece);

// Cuts the call's data into pieces of about `piece_size` bytes, and packs them where need be.
Task reduce_in_pieces(Stream& stream, const Call& call, uint64_t piece_size, bool gets_result,
                      ReducePiece* reduce);

// Where a reduce-scatter puts this rank's result. In place, the start of the buffer has terms that
// are still needed, so the result takes the place of the rank's own block until it is moved down.
inline Buffer scattered_result(const Call& call, int rank) {
    return call.in_place ? block(call.in, rank) : call.out.whole;
}
void move_result_down(Stream& stream, const Call& call, const Buffer& result);

}  // namespace methane::coll
