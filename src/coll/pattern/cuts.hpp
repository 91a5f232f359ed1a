// Cuts a range of bytes into parts that are as equal as can be.
#pragma once

#include <algorithm>
#include <concepts>

#include "coll/call/call.hpp"

namespace methane::coll {

struct Range {
    [[nodiscard]] uint64_t end() const { return start + size; }
    // The bytes that are in both. If there are none, only its size means anything.
    [[nodiscard]] Range operator&(const Range& other) const {
        const uint64_t first = std::max(start, other.start);
        return {first, std::max(first, std::min(end(), other.end())) - first};
    }
    // As counted from the start of `outer`.
    [[nodiscard]] Range within(const Range& outer) const { return {start - outer.start, size}; }

    uint64_t start;
    uint64_t size;
};

inline Buffer slice(const Buffer& whole, Range range) {
    return methane::slice(whole, range.start, range.size);
}
using methane::slice;

inline Buffer buffer_at(const std::byte* data, Range range) {
    return buffer_at(data + range.start, range.size);
}

constexpr uint64_t divide_up(uint64_t dividend, uint64_t divisor) {
    return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

// The cuts lie between units, so some parts may be empty.
class Cuts {
public:
    Cuts(uint64_t size, uint64_t parts, uint64_t unit = 1)
        : unit_(unit), units_each_(size / unit / parts), longer_(size / unit % parts) {}
    // Wherever `starts(part)` says instead, which also gives the end of the last. It outlives this.
    template <std::invocable<uint64_t> Starts>
    explicit Cuts(const Starts* starts)
        : starts_(starts), ask_([](const void* own, uint64_t part) -> uint64_t {
              return (*static_cast<const Starts*>(own))(part);
          }) {}

    [[nodiscard]] uint64_t start_of(uint64_t part) const {
        return starts_ != nullptr ? ask_(starts_, part)
                                  : (part * units_each_ + std::min(part, longer_)) * unit_;
    }
    [[nodiscard]] Range range(uint64_t first, uint64_t parts = 1) const {
        return {start_of(first), start_of(first + parts) - start_of(first)};
    }

private:
    const void* starts_ = nullptr;
    uint64_t (*ask_)(const void* starts, uint64_t part) = nullptr;
    uint64_t unit_ = 1;
    uint64_t units_each_ = 0;
    uint64_t longer_ = 0;  // So many parts have one more.
};

}  // namespace methane::coll
