// Each kernel of the reduction table, on each instruction set, against plain scalar code.
#include "base/datatype/reduction.hpp"

#include <gtest/gtest.h>

#include <complex>

#include "base/datatype/float16.hpp"
#include "unit/support/data.hpp"
#include "unit/support/random.hpp"

namespace methane::test {
namespace {

using Ops = std::set<Op>;

template <class V, class I>
struct [[gnu::packed]] Pair {
    bool operator==(const Pair& other) const {
        return value == other.value && index == other.index;
    }

    V value;
    I index;
};

template <class T>
constexpr bool is_integer = std::is_integral_v<T> || std::is_same_v<T, __int128_t>;

// Few enough values to meet zeroes and ties. Integers also take any bits, to overflow.
template <class T>
T any_value(Random& random) {
    const auto small = [&] { return static_cast<int>(random.below(7)) - 3; };
    if constexpr (requires(T pair) { pair.index; }) {
        return {static_cast<decltype(T::value)>(small()), static_cast<decltype(T::index)>(small())};
    } else if constexpr (requires(T complex) { complex.imag(); }) {
        return T(small(), small());
    } else if constexpr (is_integer<T>) {
        const __uint128_t bits = mix(random.below(UINT32_MAX), 1);
        return random.percent(50) ? static_cast<T>(small()) : static_cast<T>(bits << 64 | bits);
    } else {
        return static_cast<T>(small()) / 4;
    }
}

template <class T>
T integer_reference(Op op, T held, T offered) {
    const __uint128_t left = held * __int128_t{1};
    const __uint128_t right = offered * __int128_t{1};
    switch (op) {
        case METHANE_SUM:
            return static_cast<T>(left + right);
        case METHANE_PROD:
            return static_cast<T>(left * right);
        case METHANE_BAND:
            return static_cast<T>(left & right);
        case METHANE_BOR:
            return static_cast<T>(left | right);
        case METHANE_BXOR:
            return static_cast<T>(left ^ right);
        case METHANE_LAND:
            return left && right;
        case METHANE_LOR:
            return left || right;
        case METHANE_LXOR:
            return !left != !right;
        default:
            return op == METHANE_MIN ? std::min(held, offered) : std::max(held, offered);
    }
}

template <class T>
T reference(Op op, T held, T offered) {
    if (op == METHANE_REPLACE || op == METHANE_NO_OP) {
        return op == METHANE_REPLACE ? offered : held;
    }
    if constexpr (requires { held.index; }) {
        if (held.value == offered.value) {
            return held.index < offered.index ? held : offered;
        }
        return (held.value < offered.value) == (op == METHANE_MINLOC) ? held : offered;
    } else if constexpr (is_integer<T>) {
        return integer_reference(op, held, offered);
    } else {
        if constexpr (requires { held < offered; }) {
            if (op == METHANE_MIN || op == METHANE_MAX) {
                return (held < offered) == (op == METHANE_MIN) ? held : offered;
            }
        }
        return op == METHANE_SUM ? held + offered : held * offered;
    }
}

// Works at an odd address, with one element beyond that must stay as it is.
template <class T>
bool agrees(const Reducer& reducer, Op op, size_t count, Random& random) {
    std::vector<T> held(count + 1);
    std::vector<T> offered(count + 1);
    std::ranges::generate(held, [&] { return any_value<T>(random); });
    std::ranges::generate(offered, [&] { return any_value<T>(random); });
    const size_t size = held.size() * sizeof(T);
    ByteVector memory(size + 1);
    std::memcpy(memory.data() + 1, held.data(), size);
    std::vector<T> fetched(count + 1, held.back());
    reducer.fetch_and_write(op, memory.data() + 1, reinterpret_cast<std::byte*>(offered.data()),
                            reinterpret_cast<std::byte*>(fetched.data()), count);
    std::vector<T> after(count + 1);
    std::memcpy(static_cast<void*>(after.data()), memory.data() + 1, size);
    std::vector<T> expected = held;
    for (size_t index = 0; index < count; ++index) {
        expected[index] = reference(op, held[index], offered[index]);
    }
    return fetched == held && after == expected;
}

Ops valid_ops(const Reducer& reducer) {
    Ops ops;
    for (int op = 0; op < METHANE_OPS; ++op) {
        if (reducer.valid(static_cast<Op>(op))) {
            ops.insert(static_cast<Op>(op));
        }
    }
    return ops;
}

void check_compare_swap(const Reducer& reducer) {
    const ByteVector before = pattern(reducer.size, 1);
    const ByteVector fresh = pattern(reducer.size, 2);
    for (const bool equal : {false, true}) {
        ByteVector operands = fresh;
        operands.insert(operands.end(), before.begin(), before.end());
        operands.back() ^= std::byte{!equal};
        ByteVector memory = before;
        ByteVector fetched(reducer.size);
        reducer.fetch_and_write(METHANE_COMPARE_SWAP, memory.data(), operands.data(),
                                fetched.data(), 1);
        EXPECT_TRUE(fetched == before && memory == (equal ? fresh : before));
    }
}

void check_row(Element element, size_t size, Ops ops,
               bool (*agree)(const Reducer&, Op, size_t, Random&)) {
    ops.insert({METHANE_REPLACE, METHANE_NO_OP});
    Random random(element);
    for (int simd = 0; simd <= static_cast<int>(widest_simd()); ++simd) {
        const Reducer& reducer = reduction_table(static_cast<Simd>(simd))[element];
        ASSERT_EQ(reducer.size, size) << element;
        ASSERT_EQ(valid_ops(reducer), ops) << element;
        for (const Op op : ops) {
            for (const size_t count : {0UL, 1UL, 7UL, 64UL, 203UL, Reducer::min_wide / size + 3}) {
                EXPECT_TRUE(op == METHANE_COMPARE_SWAP || agree(reducer, op, count, random))
                    << "element " << element << ", op " << op << ", simd " << simd;
            }
        }
        if (ops.contains(METHANE_COMPARE_SWAP)) {
            check_compare_swap(reducer);
        }
    }
}

template <class... Types>
void check_family(int first, const Ops& ops) {
    (check_row(static_cast<Element>(first++), sizeof(Types), ops, agrees<Types>), ...);
}

TEST(Reduction, IntegersLogicalsAndBytes) {
    const Ops logical{METHANE_LAND, METHANE_LOR, METHANE_LXOR, METHANE_COMPARE_SWAP};
    const Ops bitwise{METHANE_BAND, METHANE_BOR, METHANE_BXOR, METHANE_COMPARE_SWAP};
    Ops all{METHANE_SUM, METHANE_PROD, METHANE_MIN, METHANE_MAX};
    all.insert(logical.begin(), logical.end());
    all.insert(bitwise.begin(), bitwise.end());
    check_family<int8_t, int16_t, int32_t, int64_t, __int128_t>(METHANE_INT8, all);
    check_family<uint8_t, uint16_t, uint32_t, uint64_t>(METHANE_UINT8, all);
    check_family<uint8_t, uint16_t, uint32_t, uint64_t, __int128_t>(METHANE_LOGICAL8, logical);
    check_family<uint8_t, uint16_t, uint32_t, uint64_t>(METHANE_OPAQUE8, {});
    check_family<uint8_t>(METHANE_BYTE, bitwise);
}

TEST(Reduction, RealAndComplexNumbers) {
    const Ops field{METHANE_SUM, METHANE_PROD};
    const Ops ordered{METHANE_SUM, METHANE_PROD, METHANE_MIN, METHANE_MAX};
    check_family<Half, float, double, Quad>(METHANE_FLOAT16, ordered);
    check_family<BFloat16>(METHANE_BFLOAT16, ordered);
    check_family<long double>(METHANE_LONG_DOUBLE, ordered);
    check_family<std::complex<float>, std::complex<double>, std::complex<Quad>>(METHANE_COMPLEX64,
                                                                                field);
    check_family<std::complex<long double>>(METHANE_LONG_DOUBLE_COMPLEX, field);
}

// Each finite value survives, and what lies between two goes to the nearer or else the even one.
template <class T>
void check_rounding(uint16_t infinity) {
    const auto value_of = [](int bits) -> float { return std::bit_cast<T>(uint16_t(bits)); };
    for (int bits = 0; bits + 1 < infinity; ++bits) {
        const float low = value_of(bits);
        const float middle = low + (value_of(bits + 1) - low) / 2;
        ASSERT_EQ(T(-low).bits, bits | 0x8000);
        ASSERT_EQ(T(std::nextafter(middle, 0.0F)).bits, bits);
        ASSERT_EQ(T(middle).bits, bits + bits % 2);
        ASSERT_EQ(T(std::nextafter(middle, INFINITY)).bits, bits + 1);
    }
    EXPECT_EQ(T(std::numeric_limits<float>::max()).bits, infinity);
    EXPECT_EQ(value_of(infinity), INFINITY);
    EXPECT_TRUE(std::isnan(float{T(NAN)}));
}

TEST(Reduction, ShortRealsRound) {
    check_rounding<Half>(0x7c00);
    check_rounding<BFloat16>(0x7f80);
    EXPECT_EQ(Half(1.5F).bits, 0x3e00);
    EXPECT_EQ(Half(0x1p-24F).bits, 1);
    EXPECT_EQ(Half(65519.0F).bits, 0x7bff);
    EXPECT_EQ(Half(65520.0F).bits, 0x7c00);
    EXPECT_EQ(BFloat16(1.5F).bits, 0x3fc0);
}

TEST(Reduction, Pairs) {
    check_family<Pair<int, int>, Pair<long, int>, Pair<float, int>, Pair<double, int>,
                 Pair<long double, int>, Pair<float, float>, Pair<double, double>>(
        METHANE_INT_INT, {METHANE_MINLOC, METHANE_MAXLOC});
}

TEST(Reduction, PairWithAHoleLeavesItAlone) {
    struct Stored {
        short value;
        short hole;
        int index;
    };
    using Packed = Pair<short, int>;
    const Reducer& reducer = reduction_table()[METHANE_SHORT_INT];
    Random random(1);
    for (int round = 0; round < 100; ++round) {
        const Op op =
            std::array{METHANE_MINLOC, METHANE_MAXLOC, METHANE_REPLACE, METHANE_NO_OP}[round % 4];
        const auto held = any_value<Packed>(random);
        const auto offered = any_value<Packed>(random);
        ByteVector memory(reducer.size + reducer.hole);
        ByteVector fetched(reducer.size);
        Stored stored{held.value, 77, held.index};
        ASSERT_EQ(memory.size(), sizeof stored);
        std::memcpy(memory.data(), &stored, sizeof stored);
        reducer.fetch_and_write(op, memory.data(), bytes_of(offered).data(), fetched.data(), 1);
        std::memcpy(&stored, memory.data(), sizeof stored);
        EXPECT_TRUE(std::ranges::equal(fetched, bytes_of(held)) && stored.hole == 77);
        EXPECT_TRUE((Packed{stored.value, stored.index}) == reference(op, held, offered));
    }
}

}  // namespace
}  // namespace methane::test
