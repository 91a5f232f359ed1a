// The reduction table: what each operation does to each type of element.
//
// Operands and results are packed. So is a target, but for the hole inside one pair type. Nothing
// needs to be aligned, and nothing here is atomic.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/datatype/reduction.h"

namespace methane {

using Op = methane_op;
using Element = methane_element;

// What METHANE_FLOAT128 is.
#if defined(__SIZEOF_FLOAT128__)
using Quad = __float128;
#else
using Quad = long double;
#endif

// The instruction sets that kernels are made for, from the plainest up. On Arm the plainest has
// NEON already.
enum class Simd { portable, avx2, avx512 };

// One element type's row of the table.
struct Reducer {
    // `target` may be `left` or `right`, but overlaps neither in part.
    using Kernel = void (*)(std::byte* target, const std::byte* left, const std::byte* right,
                            size_t count);
    // Fetches one element and combines it. Only for arithmetic, logical and bitwise operations.
    using Fetcher = void (*)(std::byte* target, const std::byte* operand, std::byte* result);

    [[nodiscard]] bool valid(Op op) const { return kernels[op] != nullptr; }

    [[nodiscard]] Kernel kernel_for(Op op, size_t count) const {
        return (count * size < min_wide ? narrow_kernels : kernels)[op];
    }

    // Rounds down. A division would take as long as a short reduction.
    [[nodiscard]] size_t elements_in(size_t bytes) const {
        return (size & (size - 1)) == 0 ? bytes >> std::countr_zero(size) : bytes / size;
    }

    // The three families. With a hole, `count` is 1.
    void write(Op op, std::byte* target, const std::byte* operand, size_t count) const {
        kernel_for(op, count)(target, target, operand, count);
    }
    [[gnu::always_inline]] void fetch_and_write(Op op, std::byte* target, const std::byte* operand,
                                                std::byte* result, size_t count) const {
        if (count == 1 && fetchers[op] != nullptr) {
            fetchers[op](target, operand, result);
            return;
        }
        if (hole == 0) [[likely]] {
            copy_bytes(result, {target, count * size});
        } else {
            copy_bytes(result, {target, before_hole});
            copy_bytes(result + before_hole, {target + before_hole + hole, size - before_hole});
        }
        write(op, target, operand, count);
    }
    // Compare-and-swap is `fetch_and_write` with two operands: the new value, then the expected.
    static size_t operands(Op op) {
        return op == METHANE_COMPARE_SWAP ? 2 : op == METHANE_NO_OP ? 0 : 1;
    }

    static constexpr size_t before_hole = sizeof(short);
    // AVX-512 lowers the clock of some processors by a fifth for milliseconds, even if it is only
    // executed speculatively. So fewer bytes than this never enter a kernel that has it.
    static constexpr size_t min_wide = 8192;

    size_t size;
    size_t hole;
    bool integer;
    std::array<Kernel, METHANE_OPS> kernels;
    std::array<Kernel, METHANE_OPS> narrow_kernels;
    std::array<Fetcher, METHANE_OPS> fetchers;
};

using ReductionTable = std::array<Reducer, METHANE_ELEMENTS>;

// The best that this processor has.
Simd widest_simd();
const ReductionTable& reduction_table(Simd simd = widest_simd());

}  // namespace methane
