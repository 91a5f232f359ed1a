// One operation on its way: what is left of it, and where each of its three sides has got to.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "base/datatype/reduction.hpp"
#include "base/datatype/walk.hpp"
#include "win/api.h"

namespace methane::win {

// Whether it moves bytes, with no regard for elements.
constexpr bool is_plain(methane_verb verb) { return verb == METHANE_PUT || verb == METHANE_GET; }

// One of the origin's buffers.
struct Side {
    Side(void* data, const Layout* shape)
        : base(static_cast<std::byte*>(data)), layout(shape), walk(shape) {}

    void pack(Bytes to) {
        layout == nullptr ? copy_bytes(to.data(), {take(to.size()), to.size()})
                          : walk.pack(base, to);
    }
    void unpack(ConstBytes from) {
        layout == nullptr ? copy_bytes(take(from.size()), from) : walk.unpack(base, from);
    }
    // Passes the next bytes of a buffer that has no layout.
    std::byte* take(uint64_t size) { return base + walk.next(size).offset; }

    std::byte* base;
    const Layout* layout;
    Walk walk;
};

// The first byte that something touches, and the end of the last.
struct Bounds {
    int64_t low;
    int64_t high;
};

// The bounds of `count` copies of `first`, each `step` after the last, unless they overflow.
inline std::optional<Bounds> repeat(Bounds first, uint64_t count, int64_t step) {
    int64_t shift = 0;
    if (__builtin_mul_overflow(count - 1, step, &shift)) {
        return std::nullopt;
    }
    int64_t& end = shift < 0 ? first.low : first.high;
    return __builtin_add_overflow(end, shift, &end) ? std::nullopt : std::optional(first);
}

// An operation on contiguous bytes or elements. Its fields mean what a transfer's do.
struct Short {
    methane_verb verb;
    int rank;
    int64_t displacement;
    uint64_t size;
    const std::byte* origin;
    std::byte* result;
    Op op;
    Element element;
};

struct Transfer {
    [[nodiscard]] bool reads() const { return verb == METHANE_GET || verb == METHANE_FETCH; }
    // The origin's side of a put or a get.
    Side& buffer() { return reads() ? result : origin; }
    // The bytes of operands that go with `size` bytes of the target.
    [[nodiscard]] uint64_t operand_size(uint64_t size) const {
        return size * Reducer::operands(op);
    }

    // Passes the target's next blocks, of whole elements. `limit` is a number of those, in bytes.
    Stride next(uint64_t limit) {
        if (reducer->hole == 0) [[likely]] {
            const Stride blocks = target.next(limit);
            left -= blocks.size();
            return blocks;
        }
        const int64_t offset = target.next(Reducer::before_hole).offset;
        target.skip(reducer->size - Reducer::before_hole);
        left -= reducer->size;
        return {offset, reducer->size, 1, 0};
    }

    methane_verb verb;
    int rank;
    uint64_t left;
    // A put replaces single bytes, and a get leaves them alone.
    Op op;
    Element element;
    const Reducer* reducer;
    const Layout* target_layout;
    Walk target;  // Its offsets are the window's.
    Bounds bounds;
    Side origin;
    Side result;
};

// Throws unless the operation is valid and in range. A dynamic window has no size.
Transfer make_transfer(const methane_operation& operation, const ReductionTable& reducers,
                       uint64_t unit, std::optional<uint64_t> window_size);

// Small enough for the first-level cache.
using Staging = std::array<std::byte, 8192>;

// Calls `step(operands, results, size)` for one piece of an update after the other, with both
// packed. A piece has at most `limit` elements.
void in_packed_pieces(Transfer& transfer, uint64_t limit,
                      const std::function<void(const std::byte*, std::byte*, uint64_t)>& step);

}  // namespace methane::win
