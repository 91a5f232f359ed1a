// How far apart words must lie, so that cores which write them do not slow each other.
#pragma once

#include <algorithm>
#include <cstddef>

namespace methane {

// The longest line of any processor that this build runs on. Among Arm's, Neoverse has 64 bytes,
// Apple's have 128 and A64FX has 256.
#if defined(__aarch64__)
inline constexpr size_t max_line_size = 256;
#else
inline constexpr size_t max_line_size = 64;
#endif

// Lines of 64 bytes are prefetched in pairs.
inline constexpr size_t apart = std::max<size_t>(max_line_size, 128);

}  // namespace methane
