// Copying and viewing raw bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "base/processor.hpp"

namespace methane {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Covers Width to 2 * Width bytes with two moves that may overlap.
template <size_t Width>
inline void copy_both_ends(std::byte* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, Width);
    std::memcpy(to + size - Width, from + size - Width, Width);
}

// The side of a copy that is one part of a buffer too long for a core's own caches.
enum class LongBuffer { neither, source, destination };

#if defined(__x86_64__)
// Loads come first, since one that follows a store to the same place in another page waits for it.
template <size_t Size>
[[gnu::target("avx2"), gnu::always_inline]] inline void move_lines(std::byte* to,
                                                                   const std::byte* from) {
    using Vector [[gnu::vector_size(32)]] = long;
    constexpr size_t count = Size / sizeof(Vector);
    Vector vectors[count];
#pragma GCC unroll 8
    for (size_t index = 0; index < count; ++index) {
        std::memcpy(&vectors[index], from + index * sizeof(Vector), sizeof(Vector));
    }
#pragma GCC unroll 8
    for (size_t index = 0; index < count; ++index) {
        std::memcpy(to + index * sizeof(Vector), &vectors[index], sizeof(Vector));
        asm volatile("" : : : "memory");  // In ascending order, which the prefetcher follows.
    }
}

// Moves whole cache lines, aligned at the destination. `size` is 256 at least. A long buffer is
// fetched a page ahead, even past the end of this part: the processor itself stops at each page.
template <LongBuffer Long = LongBuffer::neither>
[[gnu::target("avx2,prfchw")]] inline void copy_lines(std::byte* to, const std::byte* from,
                                                      size_t size) {
    constexpr size_t line = 64;
    constexpr size_t step = 4 * line;
    constexpr size_t ahead = 4096;
    constexpr bool written = Long == LongBuffer::destination;
    move_lines<line>(to, from);
    for (size_t at = -reinterpret_cast<uintptr_t>(to) % line; at + step < size; at += step) {
        if constexpr (Long != LongBuffer::neither) {
#pragma GCC unroll 4
            for (size_t offset = ahead; offset < ahead + step; offset += line) {
                __builtin_prefetch((written ? to : from) + at + offset, written);
            }
        }
        move_lines<step>(to + at, from + at);
    }
    move_lines<step>(to + size - step, from + size - step);
}

// The same, but whole lines go straight to memory.
[[gnu::target("avx2")]] inline void stream_lines(std::byte* to, const std::byte* from,
                                                 size_t size) {
    constexpr size_t line = 64;
    constexpr size_t prefetch_distance = 2048;  // The processor's own stops at each page's end.
    const size_t head = -reinterpret_cast<uintptr_t>(to) % line;
    const size_t end = head + (size - head) / line * line;
    std::memcpy(to, from, head);
    for (size_t at = head; at < end; at += line) {
        __builtin_prefetch(from + std::min(at + prefetch_distance, end));
        const auto* source = reinterpret_cast<const __m256i*>(from + at);
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), _mm256_loadu_si256(source));
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at) + 1,
                            _mm256_loadu_si256(source + 1));
    }
    std::memcpy(to + end, from + end, size - end);
    _mm_sfence();
}
#endif

// The C library would take the string move where it is slow, and avoid it where it is fast. Its
// AVX-512 would lower the clock of some processors, for the program too.
[[gnu::noinline]] inline void copy_many(std::byte* to, const std::byte* from, size_t size) {
#if defined(__x86_64__)
    if (size >= 4096 && size < size_t{512} << 10 && __builtin_cpu_supports("avx2")) {
        if (this_processor.favours_string_move(size)) {
            move_string(to, from, size);
        } else {
            copy_lines(to, from, size);
        }
        return;
    }
    // The C library's bound follows the whole shared cache, of which a core gets only a part.
    if (size >= min_uncached && __builtin_cpu_supports("avx2")) {
        stream_lines(to, from, size);
        return;
    }
#endif
    std::memcpy(to, from, size);
}

// `memcpy` without the call for a few bytes. Either pointer may be null if there are none.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, ConstBytes from) {
    const size_t size = from.size();
    if (size > 32) {
        copy_many(to, from.data(), size);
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

// Copies parts out of or into a buffer of `whole_size` bytes, in order.
struct PartCopier {
    void fetch(std::byte* to, ConstBytes from) const { copy<LongBuffer::source>(to, from); }
    void store(std::byte* to, ConstBytes from) const { copy<LongBuffer::destination>(to, from); }

    template <LongBuffer Long>
    void copy(std::byte* to, ConstBytes from) const {
#if defined(__x86_64__)
        constexpr size_t min_long = size_t{2} << 20;  // A shorter buffer needs no prefetching.
        if (whole_size >= min_long && from.size() >= 4096 && __builtin_cpu_supports("avx2")) {
            if (whole_size >= processor.min_streamed() && Long == LongBuffer::destination) {
                return stream_lines(to, from.data(), from.size());
            }
            if (whole_size < min_uncached && !processor.favours_string_move(from.size())) {
                return copy_lines<Long>(to, from.data(), from.size());
            }
        }
#endif
        copy_bytes(to, from);
    }

    const Processor& processor;
    size_t whole_size;
};

template <class Plain>
ConstBytes bytes_of(const Plain& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <class Plain>
Bytes writable_bytes_of(Plain& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

// These two work at any alignment.
template <class Plain>
[[gnu::always_inline]] inline Plain load(const std::byte* from) {
    Plain value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class Plain>
[[gnu::always_inline]] inline void store(std::byte* to, Plain value) {
    std::memcpy(to, &value, sizeof value);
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

inline void append(std::vector<std::byte>& to, ConstBytes bytes) {
    const size_t size = to.size();
    to.resize(size + bytes.size());
    copy_bytes(to.data() + size, bytes);
}

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace methane
