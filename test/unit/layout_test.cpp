// Copying bytes, and walking a layout against the plain list of its bytes.
#include "base/layout.hpp"

#include <gtest/gtest.h>

#include "data.hpp"
#include "random.hpp"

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

TEST(Bytes, CopyTakesAnyAlignmentAndTouchesNothingElse) {
    const ByteVector from = pattern(5000);
    for (const size_t size : {0, 3, 31, 33, 4095, 4096, 4097, 4352, 4400}) {
        for (size_t shift = 0; shift < 130; ++shift) {
            ByteVector actual(from.size());
            ByteVector expected(from.size());
            copy_bytes(&actual[shift], std::span(from).subspan(shift / 2, size));
            std::copy_n(&from[shift / 2], size, &expected[shift]);
            ASSERT_TRUE(actual == expected) << size << " bytes at " << shift;
        }
    }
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
