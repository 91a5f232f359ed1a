// A channel's address: its worker's, with a checksum. UCX takes an address without its length, and
// reads past the end of a damaged one or aborts, so none reaches it unchecked.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/hash.hpp"

namespace methane::netmod::ucx {

struct Address {
    ConstBytes worker;
    // Peers must agree on these two.
    uint8_t frame_kib;  // The frame limit.
    bool reads;         // Whether long messages are read, or sent.
};

// They share a byte, since a frame has 64 KiB at most.
inline constexpr uint8_t reads_bit = 0x80;
inline uint8_t traits_of(const Address& address) {
    return address.frame_kib | (address.reads ? reads_bit : 0);
}

inline uint32_t checksum(const Address& address) {
    constexpr uint64_t protocol = 1;  // Raised when channels would not hear each other's frames.
    uint64_t hash = mix(address.worker.size(), protocol << 8 | traits_of(address));
    for (const std::byte byte : address.worker) {
        hash = mix(hash, static_cast<uint64_t>(byte));
    }
    return static_cast<uint32_t>(hash);
}

inline std::vector<std::byte> encode(const Address& address) {
    const uint32_t sum = checksum(address);
    const uint8_t traits = traits_of(address);
    std::vector<std::byte> encoded;
    for (const ConstBytes part : {bytes_of(sum), bytes_of(traits), address.worker}) {
        append(encoded, part);
    }
    return encoded;
}

inline std::optional<Address> decode(ConstBytes encoded) {
    uint32_t sum = 0;
    uint8_t traits = 0;
    if (!take(encoded, sum) || !take(encoded, traits) || encoded.empty()) {
        return std::nullopt;
    }
    const Address address{encoded, static_cast<uint8_t>(traits & ~reads_bit),
                          (traits & reads_bit) != 0};
    return checksum(address) == sum ? std::optional(address) : std::nullopt;
}

}  // namespace methane::netmod::ucx
