// Walking a layout against the plain list of its bytes.
#include "base/datatype/walk.hpp"

#include <gtest/gtest.h>

#include "unit/support/data.hpp"
#include "unit/support/random.hpp"

namespace methane::test {
namespace {

constexpr int64_t layout_extent = 1000;
constexpr int64_t layout_instances = 4;

// Returns the offset of each packed byte. Lengths and gaps repeat, so that strides form.
std::vector<size_t> add_random_blocks(Layout& layout, Random& random) {
    std::vector<size_t> offsets;
    uint64_t length = 1;
    uint64_t gap = 1;
    for (uint64_t blocks = 1 + random.below(20), end = 0; blocks > 0; --blocks) {
        length = random.percent(60) ? length : 1 + random.below(40);
        gap = random.percent(60) ? gap : random.below(4);
        layout.add(static_cast<int64_t>(end + gap), length);
        for (end += gap; offsets.size() < layout.size(); ++end) {
            offsets.push_back(end);
        }
    }
    for (size_t index = 0; offsets.size() < layout_instances * layout.size(); ++index) {
        offsets.push_back(offsets[index] + layout_extent);
    }
    return offsets;
}

TEST(Layout, WalkVisitsEveryByteInOrderHoweverItIsCut) {
    Random random(1);
    for (int round = 0; round < 300; ++round) {
        const int64_t extent = static_cast<int64_t>(random.below(400)) - 100;
        Layout layout(extent);
        std::vector<int64_t> bytes;
        int64_t offset = -20;
        for (uint32_t runs = 1 + random.below(3); runs > 0; --runs) {
            const uint64_t length = 1 + random.below(6);
            const int64_t step =
                random.percent(30) ? length : static_cast<int64_t>(random.below(30)) - 10;
            for (uint32_t blocks = 1 + random.below(4); blocks > 0; --blocks, offset += step) {
                layout.add(offset, length);
                for (uint64_t byte = 0; byte < length; ++byte) {
                    bytes.push_back(offset + byte);
                }
            }
        }
        ASSERT_EQ(layout.size(), bytes.size());
        ASSERT_EQ(layout.low(), std::ranges::min(bytes));
        ASSERT_EQ(layout.high(), std::ranges::max(bytes) + 1);
        Walk walk(&layout, 1000);
        for (size_t passed = 0; passed < 5 * bytes.size();) {
            const uint64_t most = 1 + random.below(40);
            const Stride part = walk.next(most);
            ASSERT_TRUE(part.size() > 0 && part.size() <= most);
            for (uint64_t byte = 0; byte < part.size(); ++byte, ++passed) {
                ASSERT_EQ(part.block(byte / part.length) + byte % part.length,
                          1000 + passed / bytes.size() * extent + bytes[passed % bytes.size()]);
            }
        }
    }
}

TEST(Layout, RegularBlocksTakeOneStride) {
    Layout layout(0);
    for (int64_t block = 0; block < 1000; ++block) {
        layout.add(32 * block, 4);
        layout.add(32 * block + 4, 4);
    }
    EXPECT_EQ(layout.strides().size(), 1U);
    EXPECT_EQ(layout.blocks(), 1000U);
}

TEST(Layout, AnyMixOfSkipsAndCopiesKeepsItsPlace) {
    const ByteVector memory = pattern(layout_extent * layout_instances);
    for (uint64_t seed = 0; seed < 300; ++seed) {
        Random random(seed);
        Layout layout(layout_extent);
        const std::vector<size_t> offsets = add_random_blocks(layout, random);
        ByteVector copy(memory.size());
        ByteVector expected(memory.size());
        Walk reading(&layout);
        Walk writing(&layout);
        for (size_t done = 0; done < offsets.size();) {
            ByteVector piece(random.below(std::min(offsets.size() - done, 2 * layout.size()) + 1));
            if (random.percent(30)) {
                reading.skip(piece.size());
                writing.skip(piece.size());
                done += piece.size();
                continue;
            }
            reading.pack(memory.data(), piece);
            writing.unpack(copy.data(), piece);
            for (const std::byte byte : piece) {
                ASSERT_EQ(byte, memory[offsets[done]]) << seed;
                expected[offsets[done++]] = byte;
            }
        }
        ASSERT_EQ(copy, expected) << seed;
    }
}

}  // namespace
}  // namespace methane::test
