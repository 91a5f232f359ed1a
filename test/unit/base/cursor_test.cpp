// Reading and filling buffers in pieces that take no notice of elements.
#include <gtest/gtest.h>

#include "unit/support/data.hpp"
#include "unit/support/random.hpp"

namespace methane::test {
namespace {

TEST(Cursor, WritesPiecesCutAnywhere) {
    Random random(1);
    for (size_t element = 0; element <= 32; ++element) {
        const ByteVector message = pattern(100 * std::max<size_t>(element, 1));
        Data data(ByteVector(message.size()), element);
        Cursor cursor;
        for (ConstBytes rest = message; !rest.empty();) {
            const size_t size = std::min<size_t>(rest.size(), random.below(3 * element + 5));
            cursor.write(data.buffer(), rest.first(size));
            ASSERT_EQ(cursor.inside_element(data.buffer()),
                      element != 0 && cursor.offset() % element != 0);
            rest = rest.subspan(size);
        }
        EXPECT_EQ(data.bytes, message) << element;
    }
}

TEST(Cursor, ReadsPiecesCutAnywhere) {
    Data data(pattern(120), 12);
    Cursor cursor;
    ByteVector message(120);
    cursor.read(data.buffer(), Bytes(message).first(64));
    cursor.read(data.buffer(), Bytes(message).subspan(64));
    EXPECT_EQ(message, data.bytes);
}

TEST(Cursor, OnlyCountsWhatLiesPastTheEnd) {
    for (const size_t element : {0, 12}) {
        Data data(ByteVector(48), element);
        const Buffer half = slice(data.buffer(), 0, 24);
        Cursor cursor;
        cursor.write(half, pattern(30));
        cursor.write(half, pattern(10));
        EXPECT_EQ(cursor.offset(), 40U);
        ByteVector expected = pattern(24);
        expected.resize(48);
        EXPECT_EQ(data.bytes, expected);
    }
}

TEST(Cursor, StartsWhereItsSliceDoes) {
    for (const size_t element : {0, 12}) {
        Data data(pattern(120), element);
        ByteVector piece(24);
        Cursor().read(slice(slice(data.buffer(), 12, 96), 24, 24), piece);
        EXPECT_EQ(piece, ByteVector(data.bytes.begin() + 36, data.bytes.begin() + 60));
    }
}

}  // namespace
}  // namespace methane::test
