// The blocking collectives that a team does in its shared memory.
#pragma once

#include "coll/call/call.hpp"
#include "coll/node/team.hpp"

namespace methane::shm {

// Any of the first six kinds, a scan, or a reduce-scatter of equal blocks. A reduction's buffers
// are contiguous, and its operation is the core's.
void perform(Team& team, const coll::Call& call);

// Each of the rest goes between a team's `begin` and `end`. Where `in` and `out` are one buffer,
// the collective is in place.

void barrier(Team& team);

// Returns the root's size. Bytes that do not fit in `data` are dropped.
uint64_t bcast(Team& team, const Buffer& data, uint32_t root);

// `in` is this member's block, or all of its blocks.
void allgather(Team& team, const Buffer& in, const Buffer& out, uint64_t block);
void alltoall(Team& team, const Buffer& in, const Buffer& out, uint64_t block);

inline constexpr uint32_t everyone = UINT32_MAX;

// Every element is combined in the order of the ranks, whatever the size and whoever does it. So
// a result has the same bits on every rank and in every run.
struct Reduction {
    const std::byte* in;
    std::byte* out;
    uint64_t size;
    const Reducer& reducer;
    Op op;
    uint32_t root;  // Or everyone.
};

void reduce(Team& team, const Reduction& reduction);
// These two have no root. No member waits for a later one's term in the first, and the size of the
// second is that of one block.
void scan(Team& team, const Reduction& reduction, bool inclusive);
void reduce_scatter(Team& team, const Reduction& reduction);

}  // namespace methane::shm
