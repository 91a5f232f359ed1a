// The shared memory of a communicator's collectives: a segment for each member to publish in.
#pragma once

#include "ch4/shm/posix/layout.hpp"

namespace methane::shm {

// What a member takes part in. Members that disagree on it have made a mistake.
struct Call {
    // As `methane_collective_kind`, of which these are the first.
    enum class Kind : uint8_t { barrier, bcast, reduce, allreduce, allgather, alltoall };

    bool operator==(const Call&) const = default;

    uint64_t size = 0;  // Of one member's bytes, or of those for one member, at most.
    uint16_t root = 0;  // Or a hash of the blocks' sizes, if those differ.
    Kind kind = Kind::barrier;
    uint8_t op = 0;
    uint8_t element = 0;
};

// Announces a member's part in one step. A short part arrives in the line that announces it.
struct alignas(256) InlineSlot {
    std::atomic<uint64_t> step;
    [[no_unique_address]] Call call;
    uint8_t errflags;  // How earlier stages of the same collective have failed, anywhere.
    alignas(8) std::array<std::byte, 256 - 24> bytes;
};
static_assert(sizeof(InlineSlot) == 256 && alignof(InlineSlot) >= apart);

// Steps take the inline slots in turn, and the pipeline buffers too if a part is over 232 bytes.
struct alignas(min_page_size) CollectiveSegment {
    static constexpr size_t buffer_size = size_t{64} << 10;
    // As many as fill the head's page, after its three groups of words.
    static constexpr size_t slot_count = (min_page_size - 3 * apart) / sizeof(InlineSlot);

    // Zeroes are an empty one. Buffers need none, so nothing writes to them until they are used.
    struct Head {
        alignas(apart) std::atomic<uint64_t> finished;  // It reads no step up to this one again.
        alignas(apart) std::atomic<uint32_t> awaited;   // The member that may have to wake it.
        // Once it has given up: one more than who is to blame.
        alignas(apart) std::atomic<uint32_t> culprit;
        std::atomic<bool> withdrawn;  // It has left a collective, and told nobody.
        std::atomic<uint32_t> users;  // In the first segment, of all segments.
        std::array<InlineSlot, slot_count> slots;
    };

    Head head;
    alignas(min_page_size) std::array<std::array<std::byte, buffer_size>, 4> buffers;
};
static_assert(sizeof(CollectiveSegment::Head) == min_page_size);

}  // namespace methane::shm
