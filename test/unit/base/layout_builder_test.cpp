// Layouts that are made level by level, against the plain list of their bytes.
#include "base/datatype/layout_builder.hpp"

#include <gtest/gtest.h>

#include "base/datatype/walk.hpp"
#include "unit/support/data.hpp"
#include "unit/support/random.hpp"

namespace methane::test {
namespace {

struct MadeType {
    methane_layout layout;
    std::vector<int64_t> bytes;  // The offset of each packed one.
};

// Steps are often such that blocks touch, or that strides go on.
MadeType wrap_at_random(const MadeType* inner, Random& random) {
    const auto any = [&](int64_t low, int64_t high) {
        return low + static_cast<int64_t>(random.below(high - low + 1));
    };
    methane_level level{};
    level.inner = inner != nullptr ? &inner->layout : nullptr;
    level.unit = any(1, 3);
    level.count = random.percent(30) ? any(17, 24) : any(1, 4);
    level.length = random.percent(60) ? 1 : any(2, 5);
    const int64_t each = inner != nullptr ? inner->layout.shape->extent() : level.unit;
    level.step = each * level.length + (random.percent(50) ? any(-4, 8) : 0);
    level.extent = level.count * level.step + (random.percent(50) ? any(-8, 8) : 0);
    level.element = 1;
    std::vector<int64_t> offsets(level.count);
    std::vector<int64_t> lengths(level.count, level.length);
    const bool listed = random.percent(40);
    for (int64_t block = 0; block < std::ssize(offsets); ++block) {
        offsets[block] = block * level.step + (listed && random.percent(30) ? any(-9, 9) : 0);
        lengths[block] = listed && block != 0 && random.percent(30) ? any(0, 20) : level.length;
    }
    level.offsets = listed ? offsets.data() : nullptr;
    level.lengths = listed ? lengths.data() : nullptr;

    MadeType made{{make_layout(level)}, {}};
    const std::vector<int64_t> unit{0, 1, 2};
    for (size_t block = 0; block < level.count; ++block) {
        for (int64_t instance = 0; instance < lengths[block]; ++instance) {
            for (const int64_t byte :
                 inner != nullptr ? std::span(inner->bytes) : std::span(unit).first(level.unit)) {
                made.bytes.push_back(offsets[block] + instance * each + byte);
            }
        }
    }
    return made;
}

// Mixes all ways to pass the bytes of two instances.
void check_walk(const MadeType& type, Random& random) {
    const Layout& layout = *type.layout.shape;
    const int64_t start = std::abs(layout.extent()) - layout.low();
    const ByteVector memory = pattern(start + layout.high() + std::abs(layout.extent()));
    const auto offset_of = [&](size_t place) {
        return start + static_cast<int64_t>(place / layout.size()) * layout.extent() +
               type.bytes[place % layout.size()];
    };
    Walk walk(&layout, start);
    for (size_t place = 0; place < 2 * layout.size();) {
        const size_t most = random.percent(50) ? 8 : layout.size();
        ByteVector piece(1 + random.below(std::min(most, 2 * layout.size() - place)));
        if (random.percent(20)) {
            walk.skip(piece.size());
            place += piece.size();
        } else if (random.percent(50)) {
            const Stride blocks = walk.next(piece.size());
            ASSERT_TRUE(blocks.size() > 0 && blocks.size() <= piece.size());
            for (uint64_t byte = 0; byte < blocks.size(); ++byte) {
                ASSERT_EQ(blocks.block(byte / blocks.length) + byte % blocks.length,
                          offset_of(place++));
            }
        } else {
            walk.pack(memory.data(), piece);
            for (const std::byte byte : piece) {
                ASSERT_EQ(byte, memory[offset_of(place++)]);
            }
        }
    }
}

TEST(LayoutBuilder, EachLevelHasItsBytesInOrder) {
    int nested = 0;
    for (uint64_t seed = 0; seed < 300; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        MadeType type = wrap_at_random(nullptr, random);
        for (int depth = 0; depth < 5 && type.bytes.size() < 200; ++depth) {
            type = wrap_at_random(&type, random);
            const Layout& layout = *type.layout.shape;
            nested += layout.parts().empty() ? 0 : 1;
            ASSERT_EQ(layout.size(), type.bytes.size());
            ASSERT_EQ(layout.low(), std::ranges::min(type.bytes));
            ASSERT_EQ(layout.high(), std::ranges::max(type.bytes) + 1);
            ASSERT_NO_FATAL_FAILURE(check_walk(type, random));
        }
    }
    EXPECT_GT(nested, 100);
}

TEST(LayoutBuilder, CountsTakeNoMemory) {
    constexpr uint64_t million = 1'000'000;
    methane_level level{nullptr, 1, million, nullptr, 2, nullptr, 1, 3 * million, 1};
    methane_layout layout{make_layout(level)};
    for (int depth = 0; depth < 2; ++depth) {
        level.inner = &layout;
        level.step = level.extent + 1;
        level.extent = level.step * static_cast<int64_t>(million);
        layout = {make_layout(level)};
    }
    EXPECT_EQ(layout.shape->size(), million * million * million);
    Walk walk(layout.shape.get());
    walk.skip(layout.shape->size() - 1);
    EXPECT_EQ(walk.next(1).offset, layout.shape->high() - 1);
}

}  // namespace
}  // namespace methane::test
