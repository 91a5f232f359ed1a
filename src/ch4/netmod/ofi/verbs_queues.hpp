// The sizes of rxm's queues over verbs, and the memory that they pin.
#pragma once

#include <bit>

#include "base/bytes.hpp"
#include "ch4/netmod/pin_budget.hpp"

namespace methane::netmod::ofi {

struct VerbsQueues {
    static VerbsQueues plan(bool shared, uint32_t job_size, size_t lock_limit) {
        // With one step in each of two pools, five channels pin under 64 MiB. Peers must agree on
        // the size of a buffer, so only a limit that leaves no choice changes it.
        const bool roomy = lock_limit >= size_t{32} << 20;
        // A large job has more senders to a shared queue, and by default fewer channels.
        const size_t steps = lock_limit != no_lock_limit || job_size <= 128 ? 1 : 4;
        return {.shared = shared,
                .buffer = roomy ? size_t{4096 + 256} : 1024,  // A page and its headers.
                // The rest of the pool is for messages that wait for a receive.
                .receives = shared ? steps * pool_step - 256 : 32,
                .sends = 48,
                // Soft-RoCE's queue holds 32,767 entries. These leave room for spawn and ports.
                .min_completions = roomy ? size_t{15'000} : 3000};
    }

    // rxm makes its completion queue this many times the queues of one connection. An odd number
    // leaves a rest for sends, however many connections reserve entries for their receives.
    [[nodiscard]] size_t universe_for(size_t peers) const {
        constexpr size_t max_completions = 1'000'000;  // What most NICs allow.
        return std::clamp(peers * per_peer(), min_completions, max_completions) / per_peer() | 1;
    }

    // By one endpoint that is connected to so many peers.
    [[nodiscard]] size_t pinned_for(size_t peers) const {
        constexpr size_t buffer_header = 512;
        constexpr size_t completion_size = 64;
        constexpr size_t work_request_size = 512;
        const size_t posted = shared ? receives : (peers + 1) * receives;
        const size_t completions = universe * per_peer() + (shared ? receives : 0);
        return (pool_step + round_up(posted, pool_step)) * (buffer + buffer_header) +
               peers * std::bit_ceil(sends) * work_request_size +
               std::bit_ceil(completions) * completion_size;
    }

    [[nodiscard]] size_t per_peer() const { return sends + (shared ? 0 : receives); }

    // The pools for sends and for receives grow by this many buffers.
    static constexpr size_t pool_step = 1024;

    bool shared;  // Whether all connections have one queue of receives.
    size_t buffer;
    size_t receives;
    size_t sends;
    size_t min_completions = 0;
    size_t universe = 0;
};

}  // namespace methane::netmod::ofi
