// Copying and viewing raw bytes.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace methane {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Covers Width to 2 * Width bytes with two moves that may overlap.
template <size_t Width>
inline void copy_both_ends(std::byte* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, Width);
    std::memcpy(to + size - Width, from + size - Width, Width);
}

// `memcpy` without the call for a few bytes. Either pointer may be null if there are none.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, ConstBytes from) {
    const size_t size = from.size();
    if (size > 32) {
        std::memcpy(to, from.data(), size);
    } else if (size > 16) {
        copy_both_ends<16>(to, from.data(), size);
    } else if (size >= 8) {
        copy_both_ends<8>(to, from.data(), size);
    } else if (size >= 4) {
        copy_both_ends<4>(to, from.data(), size);
    } else if (size >= 2) {
        copy_both_ends<2>(to, from.data(), size);
    } else if (size == 1) {
        *to = from[0];
    }
}

template <class Plain>
ConstBytes bytes_of(const Plain& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <class Plain>
Bytes writable_bytes_of(Plain& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

// Moves a value off the front of `from`, at any alignment. Returns false if `from` is too short.
template <class Plain>
[[nodiscard]] bool take(ConstBytes& from, Plain& value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    if (from.size() < sizeof value) [[unlikely]] {
        return false;
    }
    std::memcpy(&value, from.data(), sizeof value);
    from = from.subspan(sizeof value);
    return true;
}

}  // namespace methane
