// The kinds of news that a sleeper can ask to be woken for, beside its own requests' completions.
#pragma once

#include <cstdint>

namespace methane {

// A set of the bits below.
using News = uint8_t;

namespace news {

inline constexpr News completion = 1;  // Of any of the device's requests.
inline constexpr News host = 2;        // A request that is not a message may have completed.
inline constexpr News arrival = 4;     // A message that no receive has matched, or a peer's loss.
inline constexpr News other = 8;       // Windows, and whatever else no request stands for.
inline constexpr News work = 16;       // Only that there is something to poll for.
inline constexpr News failure = 32;    // It may end any wait, so every sleeper hears of it.
inline constexpr News any = 63;

}  // namespace news
}  // namespace methane
