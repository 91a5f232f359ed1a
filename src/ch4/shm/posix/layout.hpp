// What lies where in the segment that a node's ranks share. All of it starts out as zeroes.
//
//   NodeState | RankState for each rank | an Inbox and what follows it for each lane of each rank
//
// The lanes are the VCIs, and then one for active messages.
#pragma once

#include <sys/types.h>

#include <utility>

#include "ch4/config/settings.hpp"
#include "ch4/shm/posix/arrivals.hpp"
#include "ch4/shm/posix/bounce_buffers.hpp"
#include "ch4/shm/posix/copy_slot.hpp"
#include "ch4/shm/posix/pipeline_pool.hpp"
#include "ch4/shm/posix/rank_set.hpp"
#include "ch4/shm/posix/sleep_flag.hpp"
#include "ch4/shm/posix/socket.hpp"

namespace methane::shm {

// The unit of the layout, and of the chunks that the kernel copies, whatever `Machine::page_size`.
inline constexpr size_t min_page_size = 4096;

struct Geometry {
    uint32_t ranks;
    uint32_t vcis;
    uint32_t rings;  // In each inbox, beside the one that all senders share.
    BulkPreference bulk_preference = BulkPreference::kernel;
    uint32_t buffers_per_ring = BounceBuffer::per_ring;

    [[nodiscard]] uint32_t bounce_buffers() const { return rings * buffers_per_ring; }
    [[nodiscard]] uint32_t pool_length() const {
        const bool wanted = bulk_preference != BulkPreference::kernel;
        return wanted && bounce_buffers() != 0 ? PipelinePool::length : 0;
    }
    [[nodiscard]] size_t inbox_offset(size_t index) const;
    [[nodiscard]] size_t segment_size() const { return inbox_offset(size_t{ranks} * (vcis + 1)); }
    // Gives up the bounce buffers and pools, and then the rings. False once nothing is left.
    bool shrink() {
        return (rings != 0 && std::exchange(buffers_per_ring, 0) != 0) ||
               std::exchange(rings, 0) != 0;
    }
};

struct alignas(apart) NodeState {
    // The node's first rank writes these before it hands out the segment.
    Geometry geometry;
    uint32_t cores;
    uint32_t numa_domains;
    bool membarrier;  // Whether all ranks have it.
    // The first rank that needs to know settles an automatic one.
    std::atomic<BulkPreference> bulk_preference;

    alignas(apart) std::atomic<int32_t> resting;  // Ranks that sleep, or have left.
    alignas(apart) std::atomic<int64_t> next_liveness_check;
    std::atomic<uint32_t> deaths;
    std::atomic<uint64_t> heap_end;      // Of what has been claimed in the heap file.
    std::array<Arrivals, 256> arrivals;  // By core.
};

struct Identity {
    SocketName socket;
    pid_t pid;
    uint32_t under_memcheck;
    uint64_t pid_namespace;  // Zero if unknown.
};

enum class Life : uint32_t { running, left, dead };

struct alignas(apart) RankState {
    SleepFlag sleep;
    std::atomic<Life> life;
    Identity identity;
    uint32_t numa_domain;  // In which it has started.
    // The doorbell of the rank's progress thread, whose name is written before it is first armed.
    SleepFlag progress_thread_sleep;
    SocketName progress_thread_socket;
};

// Where one VCI of one rank receives. Its rings follow it, the shared one first. Then come their
// bounce buffers, and then further such buffers, which are its owner's pipeline pool.
struct alignas(min_page_size) Inbox {
    static constexpr size_t copy_slots = 112;

    Ring& ring(uint32_t index) { return reinterpret_cast<Ring*>(this + 1)[index]; }
    BounceBuffer& buffer(const Geometry& geometry, uint32_t number) {
        return reinterpret_cast<BounceBuffer*>(&ring(geometry.rings + 1))[number];
    }

    alignas(apart) std::atomic<uint32_t> rings_taken;
    alignas(apart) std::atomic<uint32_t> room_wanted;  // Some bit below is set.
    RankSet waiting_for_room;
    std::array<CopySlot, copy_slots> copies;
    alignas(apart) std::atomic<uint64_t> claim;  // The owner's, as a sender: see `Claim`.
    alignas(apart) std::atomic<PipelinePool::Places> returned;  // To the owner's pool.
};

inline size_t Geometry::inbox_offset(size_t index) const {
    const size_t inbox_size = sizeof(Inbox) + (rings + size_t{1}) * sizeof(Ring) +
                              (bounce_buffers() + pool_length()) * sizeof(BounceBuffer);
    return round_up(sizeof(NodeState) + ranks * sizeof(RankState), min_page_size) +
           index * round_up(inbox_size, min_page_size);
}

}  // namespace methane::shm
