// A program's data for tests: recognizable bytes, in plain memory or behind a packer.
#pragma once

#include <algorithm>
#include <vector>

#include "base/datatype/buffer.hpp"
#include "base/hash.hpp"

namespace methane::test {

using ByteVector = std::vector<std::byte>;

// A shorter pattern is the start of a longer one with the same seed.
inline ByteVector pattern(size_t size, uint64_t seed = 0) {
    ByteVector bytes(size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t word = mix(seed, at);
        std::memcpy(&bytes[at], &word, std::min(sizeof word, size - at));
    }
    return bytes;
}

// With an element size, only a packer reaches the bytes.
struct Data {
    explicit Data(ByteVector initial, size_t element_size = 0)
        : bytes(std::move(initial)), packer_{pack, unpack, static_cast<uint32_t>(element_size)} {}
    Data(const Data&) = delete;
    Data& operator=(const Data&) = delete;

    Buffer buffer() {
        return packer_.element == 0 ? buffer_over(bytes) : Buffer{this, bytes.size(), &packer_, 0};
    }

    ByteVector bytes;
    int bad_calls = 0;  // Those that reached past the end.

private:
    static Bytes range(const Buffer* buffer, uint64_t offset, uint64_t size) {
        Data& data = *static_cast<Data*>(buffer->base);
        const bool bad = offset + size > data.bytes.size();
        data.bad_calls += bad ? 1 : 0;
        return bad ? Bytes() : Bytes(data.bytes).subspan(offset, size);
    }

    static void pack(const Buffer* from, uint64_t offset, void* to, uint64_t size) {
        std::ranges::copy(range(from, offset, size), static_cast<std::byte*>(to));
    }

    static void unpack(const Buffer* to, uint64_t offset, const void* from, uint64_t size) {
        const Bytes room = range(to, offset, size);
        std::copy_n(static_cast<const std::byte*>(from), room.size(), room.data());
    }

    methane_packer packer_;
};

}  // namespace methane::test
