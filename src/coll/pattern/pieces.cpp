#include "coll/pattern/pieces.hpp"

namespace methane::coll {
namespace {

Task reduce_packed(Stream& stream, const Call& call, Range range, uint64_t index, bool gets_result,
                   ReducePiece* reduce) {
    const Buffer out = gets_result ? slice(call.out.whole, range) : Buffer{};
    std::byte* result = gets_result ? stream.room_for(out) : nullptr;
    const std::byte* in = stream.packed(slice(call.in.whole, range));
    co_await reduce(stream, call, {in, result, range.size, index});
    stream.copy(out, buffer_at(result, out.size));
}

}  // namespace

Task reduce_in_pieces(Stream& stream, const Call& call, uint64_t piece_size, bool gets_result,
                      ReducePiece* reduce) {
    const Buffer& in = call.in.whole;
    const uint64_t unit = call.reduction.unit;
    if (in.size <= piece_size && contiguous(in) && contiguous(call.out.whole)) [[likely]] {
        std::byte* out = gets_result ? contents(call.out.whole).data() : nullptr;
        return reduce(stream, call, {contents(in).data(), out, in.size, 0});
    }
    const uint64_t count = divide_up(in.size, std::max(piece_size, unit));
    const Cuts cuts(in.size, count, unit);
    return in_pieces(stream, count, [=, &call](Stream& own, uint64_t index) {
        return reduce_packed(own, call, cuts.range(index), index, gets_result, reduce);
    });
}

void move_result_down(Stream& stream, const Call& call, const Buffer& result) {
    if (!call.in_place || stream.place().rank() == 0) {
        return;
    }
    std::byte* between = stream.scratch(std::min(result.size, max_uncut));
    for (uint64_t done = 0; done < result.size; done += max_uncut) {
        const Range range{done, std::min(result.size - done, max_uncut)};
        stream.copy(buffer_at(between, range.size), slice(result, range));
        stream.copy(slice(call.out.whole, range), buffer_at(between, range.size));
    }
}

}  // namespace methane::coll
