// The sizes of rxm's queues over verbs, and the memory that they pin.
#pragma once

#include <bit>

#include "base/bytes.hpp"

namespace methane::netmod::ofi {

struct VerbsQueues {
    // With 1024 buffers in each of two pools, five channels pin under 64 MiB. Peers must agree on
    // the size, so only a limit that leaves no choice changes it.
    static VerbsQueues within(size_t lock_limit) {
        const bool roomy = lock_limit >= size_t{32} << 20;
        return {.buffer = roomy ? size_t{4096 + 256} : 1024,  // A page and its headers.
                .receives = 32,
                .sends = 48,
                // Soft-RoCE's queue holds 32,767 entries. These leave room for spawn and ports.
                .min_completions = roomy ? size_t{16'000} : 4000};
    }

    // rxm makes its completion queue this many times the queues of one connection. An odd number
    // leaves a rest for sends, however many connections reserve entries for their receives.
    [[nodiscard]] size_t universe_for(size_t peers) const {
        constexpr size_t max_completions = 1'000'000;  // What most NICs allow.
        const size_t wanted = peers * receives * 5 / 4 + pool_step;
        return (std::clamp(wanted, min_completions, max_completions) / (receives + sends)) | 1;
    }

    // By one endpoint that is connected to so many peers. The pool for receives grows with them.
    [[nodiscard]] size_t pinned_for(size_t peers) const {
        constexpr size_t buffer_header = 512;
        constexpr size_t completion_size = 64;
        constexpr size_t work_request_size = 512;
        const size_t buffers = pool_step + round_up((peers + 1) * receives, pool_step);
        return buffers * (buffer + buffer_header) + peers * std::bit_ceil(sends) * work_request_size +
               std::bit_ceil(universe * (receives + sends)) * completion_size;
    }

    static constexpr size_t pool_step = 1024;

    size_t buffer;
    size_t receives;  // These two are for each connection.
    size_t sends;
    size_t min_completions = 0;
    size_t universe = 0;
};

}  // namespace methane::netmod::ofi
