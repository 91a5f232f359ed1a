// The blocking collectives that a team does in its shared memory.
#pragma once

#include <optional>

#include "coll/call/call.hpp"
#include "coll/node/team.hpp"

namespace methane::shm {

// Any of the first seven kinds, a scatter, a scan, or a reduce-scatter of equal blocks. A
// reduction's buffers are contiguous, and its operation is the core's. Returns false on all members
// if an algorithm has to do it after all.
bool perform(Team& team, const coll::Call& call);

// Each of the rest goes between a team's `begin` and `end`. Where `in` and `out` are one buffer,
// the collective is in place.

void barrier(Team& team);

// Returns the root's size. Bytes that do not fit in `data` are dropped.
uint64_t bcast(Team& team, const Buffer& data, uint32_t root);

// Returns the size of this member's block at the root, or nothing on all members if the blocks are
// too long for one step. Bytes that do not fit in `out` are dropped. The root has `in`, and sees to
// its own block itself.
std::optional<uint64_t> scatter(Team& team, const coll::Blocks& in, const Buffer& out,
                                uint32_t root);

// `in` is this member's block. `longest` is the size of the longest of `out`.
void allgather(Team& team, const Buffer& in, const coll::Blocks& out, uint64_t longest);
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
