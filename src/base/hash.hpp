// Mixing integers into a hash.
#pragma once

#include <cstdint>

namespace methane {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const uint64_t product = (hash * golden_ratio + value + 1) * golden_ratio;
    return product ^ product >> 32;
}

}  // namespace methane
