#include "coll/call/call.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace methane::coll {

const char* name_of(Kind kind) {
    static constexpr auto names = std::to_array({
        "MPI_Barrier",
        "MPI_Bcast",
        "MPI_Reduce",
        "MPI_Allreduce",
        "MPI_Allgather",
        "MPI_Alltoall",
        "MPI_Allgatherv",
        "MPI_Alltoallv",
        "MPI_Alltoallw",
        "MPI_Gather",
        "MPI_Gatherv",
        "MPI_Scatter",
        "MPI_Scatterv",
        "MPI_Reduce_scatter",
        "MPI_Reduce_scatter_block",
        "MPI_Scan",
        "MPI_Exscan",
        "MPI_Neighbor_allgather",
        "MPI_Neighbor_allgatherv",
        "MPI_Neighbor_alltoall",
        "MPI_Neighbor_alltoallv",
        "MPI_Neighbor_alltoallw",
    });
    static_assert(names.size() == METHANE_COLLECTIVE_KINDS);
    return kind < METHANE_COLLECTIVE_KINDS ? names[kind] : "an unknown collective";
}

std::string describe(Kind kind, uint64_t size, int root) {
    std::string text = name_of(kind);
    if (size != 0) {
        text += " of " + std::to_string(size) + " bytes";
    }
    if (among(kind, rooted) && root >= 0) {
        text += " with root " + std::to_string(root);
    }
    return text;
}

void throw_passed_on(uint8_t errflags) {
    if ((errflags & METHANE_LOST_MEMBER) != 0) {
        throw_error(METHANE_PEER_LOST, "another rank has lost a member of the collective");
    }
    throw_error(METHANE_SYSTEM, "the collective has failed on another rank");
}

uint64_t agreed_size(const Call& call, int rank) {
    switch (call.kind) {
        case METHANE_BCAST:
        case METHANE_ALLGATHER:
        case METHANE_ALLGATHERV:
            return size_of_all(call.out);
        case METHANE_ALLTOALL:
            return call.out.each;
        case METHANE_GATHER:
            return rank == call.root ? call.out.each : call.in.whole.size;
        case METHANE_SCATTER:
            return rank == call.root ? call.in.each : call.out.whole.size;
        default:
            return among(call.kind, reductions) ? call.in.whole.size : 0;
    }
}

void copy(const Buffer& to, const Buffer& from) {
    METHANE_ASSERT(to.size == from.size, "callers deal with sizes that differ");
    if (to.size == 0 ||
        (to.base == from.base && to.packer == from.packer && to.start == from.start)) {
        return;
    }
    if (contiguous(to) && contiguous(from)) {
        copy_bytes(contents(to).data(), contents(from));
    } else if (contiguous(to)) {
        from.packer->pack(&from, from.start, to.base, to.size);
    } else if (contiguous(from)) {
        to.packer->unpack(&to, to.start, from.base, to.size);
    } else {
        std::array<std::byte, 8192> packed;
        for (uint64_t done = 0; done < to.size; done += packed.size()) {
            const uint64_t size = std::min<uint64_t>(packed.size(), to.size - done);
            from.packer->pack(&from, from.start + done, packed.data(), size);
            to.packer->unpack(&to, to.start + done, packed.data(), size);
        }
    }
}

}  // namespace methane::coll
