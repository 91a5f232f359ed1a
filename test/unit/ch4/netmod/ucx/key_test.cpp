// What comes from a peer is checked before UCX, which checks nothing, sees it.
#include "ch4/netmod/ucx/key.hpp"

#include <gtest/gtest.h>

#include "ch4/netmod/ucx/address.hpp"

namespace methane::netmod::ucx {
namespace {

const std::vector<std::byte> opaque(18, std::byte{7});

TEST(UcxKey, AnyFlippedBitOrMissingByteIsNoticed) {
    const std::vector<std::byte> encoded = encode(Key{0x7000, 100, opaque});
    const Key key = decode_key(encoded).value_or(Key{});
    EXPECT_TRUE(key.start == 0x7000 && key.size == 100 && std::ranges::equal(key.packed, opaque));
    for (size_t bit = 0; bit < 8 * encoded.size(); ++bit) {
        std::vector<std::byte> damaged = encoded;
        damaged[bit / 8] ^= std::byte{1} << bit % 8;
        EXPECT_FALSE(decode_key(damaged)) << bit;
        EXPECT_FALSE(decode_key(ConstBytes(encoded).first(bit / 8))) << bit / 8;
    }
}

TEST(UcxKey, CoversOnlyItsOwnBytes) {
    const Key key{0x7000, 100, opaque};
    EXPECT_TRUE(key.covers(0, 100) && key.covers(99, 1));
    EXPECT_FALSE(key.covers(1, 100) || key.covers(101, 1) || key.covers(2, UINT64_MAX));
}

TEST(UcxAddress, TellsWhetherLongMessagesAreRead) {
    for (const bool reads : {false, true}) {
        const std::vector<std::byte> encoded = encode(Address{opaque, 64, reads});
        const Address address = decode(encoded).value_or(Address{});
        EXPECT_TRUE(address.frame_kib == 64 && address.reads == reads);
    }
}

}  // namespace
}  // namespace methane::netmod::ucx
