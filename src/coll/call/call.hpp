// What can be asked of a call of a collective, and of its buffers.
#pragma once

#include "base/datatype/buffer.hpp"
#include "base/datatype/reduction.hpp"
#include "coll/call/call.h"

namespace methane::coll {

using Call = methane_collective;
using Kind = methane_collective_kind;
using Blocks = methane_blocks;
using Operator = methane_operator;

// A set of kinds.
using Kinds = uint32_t;
constexpr Kinds kinds_of(auto... kinds) { return ((Kinds{1} << kinds) | ...); }
constexpr bool among(Kind kind, Kinds kinds) { return (kinds >> kind & 1) != 0; }

inline constexpr Kinds scans = kinds_of(METHANE_SCAN, METHANE_EXSCAN);
inline constexpr Kinds reduce_scatters =
    kinds_of(METHANE_REDUCE_SCATTER, METHANE_REDUCE_SCATTER_BLOCK);
inline constexpr Kinds whole_reductions = kinds_of(METHANE_REDUCE, METHANE_ALLREDUCE);
inline constexpr Kinds reductions = whole_reductions | reduce_scatters | scans;
inline constexpr Kinds gathers = kinds_of(METHANE_GATHER, METHANE_GATHERV);
inline constexpr Kinds scatters = kinds_of(METHANE_SCATTER, METHANE_SCATTERV);
inline constexpr Kinds allgathers = kinds_of(METHANE_ALLGATHER, METHANE_ALLGATHERV);
inline constexpr Kinds alltoalls = kinds_of(METHANE_ALLTOALL, METHANE_ALLTOALLV, METHANE_ALLTOALLW);
inline constexpr Kinds neighbor_allgathers =
    kinds_of(METHANE_NEIGHBOR_ALLGATHER, METHANE_NEIGHBOR_ALLGATHERV);
inline constexpr Kinds neighborhoods =
    neighbor_allgathers |
    kinds_of(METHANE_NEIGHBOR_ALLTOALL, METHANE_NEIGHBOR_ALLTOALLV, METHANE_NEIGHBOR_ALLTOALLW);
inline constexpr Kinds rooted = kinds_of(METHANE_BCAST, METHANE_REDUCE) | gathers | scatters;

// As in "MPI_Allreduce".
const char* name_of(Kind kind);

// As in "MPI_Bcast of 8 bytes with root 0".
std::string describe(Kind kind, uint64_t size, int root);

// For flags that have come with another rank's data.
[[noreturn]] void throw_passed_on(uint8_t errflags);

// The size that all ranks of an intracommunicator know alike: of one block in a gather, a scatter
// or an all-to-all, and of all the data in the others. Zero if each rank knows only its own blocks.
uint64_t agreed_size(const Call& call, int rank);

// Whether the result's bits can depend on how the terms are grouped.
inline bool rounds(const Operator& reduction) {
    return reduction.by_host != nullptr ||
           (reduction.element >= METHANE_FLOAT16 && reduction.element != METHANE_BYTE);
}

inline const Reducer& reducer_of(Element element) {
    static const ReductionTable& table = reduction_table();
    return table[element];
}

inline Buffer block(const Blocks& blocks, int index) {
    if (blocks.list == nullptr) {
        return slice(blocks.whole, index * blocks.each, blocks.each);
    }
    const methane_block& one = blocks.list[index];
    return {one.base, one.size, one.packer, 0};
}

inline uint64_t size_of_all(const Blocks& blocks) {
    if (blocks.list == nullptr) {
        return blocks.whole.size;
    }
    uint64_t total = 0;
    for (const methane_block& one : std::span(blocks.list, blocks.count)) {
        total += one.size;
    }
    return total;
}

// Only a message's sender may be given memory that is constant.
inline Buffer buffer_at(const std::byte* data, uint64_t size) {
    return buffer_over({const_cast<std::byte*>(data), size});
}

// Of two buffers of one size. They may be the same, but do not overlap otherwise.
void copy(const Buffer& to, const Buffer& from);

}  // namespace methane::coll
