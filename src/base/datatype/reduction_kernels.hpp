// The kernels of the reduction table, generated from one scalar function for each operation.
#pragma once

#include <type_traits>

#include "base/datatype/reduction.hpp"

namespace methane::kernels {

template <class Real>
struct Complex {
    Real real;
    Real imaginary;

    Complex operator+(const Complex& other) const {
        return {real + other.real, imaginary + other.imaginary};
    }
    Complex operator*(const Complex& other) const {
        return {real * other.real - imaginary * other.imaginary,
                real * other.imaginary + imaginary * other.real};
    }
};

// Integers come here unsigned for the operations where the sign does not matter, so they wrap.
template <Op op, class T>
[[gnu::always_inline]] inline T combine(T target, T operand) {
    if constexpr (op == METHANE_SUM) {
        return target + operand;
    } else if constexpr (op == METHANE_PROD && std::is_unsigned_v<T>) {
        return 1U * target * operand;  // A narrow type would be promoted to a signed one.
    } else if constexpr (op == METHANE_PROD) {
        return target * operand;
    } else if constexpr (op == METHANE_MIN) {
        return operand < target ? operand : target;
    } else if constexpr (op == METHANE_MAX) {
        return operand > target ? operand : target;
    } else if constexpr (op == METHANE_LAND) {
        return (target != 0) & (operand != 0);
    } else if constexpr (op == METHANE_LOR) {
        return (target | operand) != 0;
    } else if constexpr (op == METHANE_LXOR) {
        return (target != 0) != (operand != 0);
    } else if constexpr (op == METHANE_BAND) {
        return target & operand;
    } else if constexpr (op == METHANE_BOR) {
        return target | operand;
    } else {
        static_assert(op == METHANE_BXOR);
        return target ^ operand;
    }
}

template <class T>
constexpr bool fits_lane = !std::is_class_v<T> && sizeof(T) <= sizeof(uint64_t);

// The compiler turns a loop of fixed length into the vector instructions of whatever inlines it.
template <Op op, class T>
[[gnu::always_inline]] inline void in_blocks(std::byte* target, const std::byte* left,
                                             const std::byte* right, size_t count) {
    constexpr size_t block = 64;
    const size_t size = count * sizeof(T);
    size_t at = 0;
#pragma GCC unroll 2
    for (; at < (fits_lane<T> ? size / block * block : 0); at += block) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
        for (size_t lane = 0; lane < block; lane += sizeof(T)) {
            store(target + at + lane,
                  combine<op>(load<T>(left + at + lane), load<T>(right + at + lane)));
        }
    }
    for (; at < size; at += sizeof(T)) {
        store(target + at, combine<op>(load<T>(left + at), load<T>(right + at)));
    }
}

template <Op op, class T>
void portable(std::byte* target, const std::byte* left, const std::byte* right, size_t count) {
    in_blocks<op, T>(target, left, right, count);
}

#if defined(__x86_64__)
template <Op op, class T>
[[gnu::target("avx2")]] void avx2(std::byte* target, const std::byte* left, const std::byte* right,
                                  size_t count) {
    in_blocks<op, T>(target, left, right, count);
}

template <Op op, class T>
[[gnu::target("avx512f,avx512bw,avx512dq")]] void avx512(std::byte* target, const std::byte* left,
                                                         const std::byte* right, size_t count) {
    in_blocks<op, T>(target, left, right, count);
}
#elif defined(__aarch64__)
template <Op op, class Vector>
[[gnu::always_inline]] inline Vector combine_lanes(Vector target, Vector operand) {
    if constexpr (op == METHANE_LAND || op == METHANE_LOR || op == METHANE_LXOR) {
        constexpr Op bitwise = op == METHANE_LAND  ? METHANE_BAND
                               : op == METHANE_LOR ? METHANE_BOR
                                                   : METHANE_BXOR;
        // A comparison sets all the bits of a lane.
        return std::bit_cast<Vector>(combine<bitwise>(target != 0, operand != 0) & 1);
    } else {
        return combine<op>(target, operand);
    }
}

// Every such processor has NEON. Its vectors are spelled out, since Clang finds none in
// `in_blocks`.
template <Op op, class T>
void neon(std::byte* target, const std::byte* left, const std::byte* right, size_t count) {
    typedef T Vector __attribute__((vector_size(16)));
    constexpr size_t block = 4 * sizeof(Vector);
    const size_t size = count * sizeof(T);
    size_t at = 0;
    for (; at + block <= size; at += block) {
        const auto result = [&](size_t index) {
            const size_t place = at + index * sizeof(Vector);
            return combine_lanes<op>(load<Vector>(left + place), load<Vector>(right + place));
        };
        // All loads come before the stores, which lets the compiler pair them.
        const Vector first = result(0), second = result(1), third = result(2), fourth = result(3);
        store(target + at, first);
        store(target + at + sizeof(Vector), second);
        store(target + at + 2 * sizeof(Vector), third);
        store(target + at + 3 * sizeof(Vector), fourth);
    }
    for (; at < size; at += sizeof(T)) {
        store(target + at, combine<op>(load<T>(left + at), load<T>(right + at)));
    }
}
#endif

template <Op op, class T>
constexpr Reducer::Kernel kernel([[maybe_unused]] Simd simd) {
#if defined(__x86_64__)
    if constexpr (fits_lane<T>) {
        if (simd != Simd::portable) {
            return simd == Simd::avx2 ? avx2<op, T> : avx512<op, T>;
        }
    }
#elif defined(__aarch64__)
    // NEON cannot multiply integers of 64 bits.
    if constexpr (fits_lane<T> && !(op == METHANE_PROD && std::is_same_v<T, uint64_t>)) {
        return neon<op, T>;
    }
#endif
    return portable<op, T>;
}

template <Op op, class T>
void fetch_one(std::byte* target, const std::byte* operand, std::byte* result) {
    std::memcpy(result, target, sizeof(T));
    store(target, combine<op>(load<T>(target), load<T>(operand)));
}

// These three serve windows alone, where `left` is the target.

inline void nothing(std::byte* /*target*/, const std::byte* /*left*/, const std::byte* /*right*/,
                    size_t /*count*/) {}

template <size_t size>
void replace(std::byte* target, const std::byte* /*left*/, const std::byte* right, size_t count) {
    copy_bytes(target, {right, count * size});
}

template <size_t size>
void compare_swap(std::byte* target, const std::byte* left, const std::byte* operands,
                  size_t /*count*/) {
    if (std::memcmp(left, operands + size, size) == 0) {
        std::memcpy(target, operands, size);
    }
}

// A pair is a value and an index. Of equal values, the lower index wins. `right` has no holes.
template <Op op, class Value, class Index, size_t hole>
void locate(std::byte* target, const std::byte* left, const std::byte* right, size_t count) {
    constexpr size_t packed = sizeof(Value) + sizeof(Index);
    for (; count > 0; --count, target += packed + hole, left += packed + hole, right += packed) {
        const auto held = load<Value>(left);
        const auto offered = load<Value>(right);
        const auto held_index = load<Index>(left + sizeof(Value) + hole);
        const auto index = load<Index>(right + sizeof(Value));
        const bool wins = op == METHANE_REPLACE ||
                          (op == METHANE_MINLOC ? offered < held : offered > held) ||
                          (offered == held && index < held_index);
        std::memmove(target, wins ? right : left, sizeof(Value));
        store(target + sizeof(Value) + hole, wins ? index : held_index);
    }
}

}  // namespace methane::kernels
