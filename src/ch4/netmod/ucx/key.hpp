// The key of a window's memory or of a payload: UCX's packed key, with the bounds and a checksum.
// UCX takes a packed key without its length, so none reaches it unchecked.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/hash.hpp"

namespace methane::netmod::ucx {

struct Key {
    [[nodiscard]] bool covers(uint64_t offset, uint64_t count) const {
        return offset <= size && count <= size - offset;
    }

    uint64_t start;
    uint64_t size;
    ConstBytes packed;
};

inline uint32_t checksum(const Key& key) {
    uint64_t hash = mix(mix(key.packed.size(), key.start), key.size);
    for (const std::byte byte : key.packed) {
        hash = mix(hash, static_cast<uint64_t>(byte));
    }
    return static_cast<uint32_t>(hash);
}

inline std::vector<std::byte> encode(const Key& key) {
    const uint32_t sum = checksum(key);
    std::vector<std::byte> encoded;
    encoded.reserve(sizeof sum + sizeof key.start + sizeof key.size + key.packed.size());
    for (const ConstBytes part :
         {bytes_of(sum), bytes_of(key.start), bytes_of(key.size), key.packed}) {
        append(encoded, part);
    }
    return encoded;
}

inline std::optional<Key> decode_key(ConstBytes encoded) {
    uint32_t sum = 0;
    Key key{};
    if (!take(encoded, sum) || !take(encoded, key.start) || !take(encoded, key.size) ||
        encoded.empty()) {
        return std::nullopt;
    }
    key.packed = encoded;
    return checksum(key) == sum ? std::optional(key) : std::nullopt;
}

}  // namespace methane::netmod::ucx
