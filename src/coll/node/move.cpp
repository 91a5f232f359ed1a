// The collectives that only move bytes.
#include <algorithm>

#include "coll/node/collectives.hpp"
#include "coll/node/exposed_buffers.hpp"

namespace methane::shm {
namespace {

// Up to this many members, each looks at all the others. Beyond, the first does it for them.
constexpr uint32_t max_in_flat_barrier = 32;

// Below this, two copies through a pipeline buffer take less time than the kernel's one.
constexpr uint64_t min_single_copy = uint64_t{48} << 10;

void signal(Team& team) {
    team.open(0);
    team.publish();
}

void await_all(Team& team) {
    for (uint32_t member = 0; member < team.size(); ++member) {
        team.read(member, 0);
    }
}

// Copy between a part in shared memory and the bytes from `offset` on of the program's buffer.
void fetch(const PartCopier& copier, std::byte* part, const Buffer& from, uint64_t offset,
           size_t size) {
    contiguous(from) ? copier.fetch(part, contents(from).subspan(offset, size))
                     : coll::copy(coll::buffer_at(part, size), slice(from, offset, size));
}

void store(const PartCopier& copier, const Buffer& to, uint64_t offset, ConstBytes part) {
    contiguous(to)
        ? copier.store(contents(to).data() + offset, part)
        : coll::copy(slice(to, offset, part.size()), coll::buffer_at(part.data(), part.size()));
}

void keep_own(const PartCopier& copier, const Buffer& to, uint64_t to_offset, const Buffer& from,
              uint64_t from_offset, size_t size) {
    if (!contiguous(from)) {
        coll::copy(slice(to, to_offset, size), slice(from, from_offset, size));
    } else if (const ConstBytes own = contents(from).subspan(from_offset, size);
               own.data() != contents(to).data() + to_offset || !contiguous(to)) {
        store(copier, to, to_offset, own);
    }
}

// The readers copy one piece while the root copies the next.
size_t bcast_piece(uint64_t size) {
    constexpr uint64_t min_piece = 8192;
    return std::clamp(size / 4 / min_page_size * min_page_size, min_piece,
                      CollectiveSegment::buffer_size);
}

// Has the kernel copy a block from each other member's `in`: the only one, or if `personal` the one
// for this member. Returns false on every member if any could not.
bool fetch_blocks(Team& team, const Buffer& from, const Buffer& to, uint64_t block, bool personal) {
    if (team.choose_pipeline()) {
        return false;
    }
    const bool plain = contiguous(from) && contiguous(to);
    const std::byte* in = plain ? contents(from).data() : nullptr;
    std::byte* out = plain ? contents(to).data() : nullptr;
    ExposedBuffers buffers(team, in, out);
    if (personal ? buffers.any_in_place() : buffers.any_hidden()) {
        return false;
    }
    const uint64_t offset = personal ? team.self() * block : 0;
    std::byte* own = out + team.self() * block;
    copy_bytes(own, {in + offset, own == in + offset ? 0 : block});
    for_others(team, [&](uint32_t member) {
        buffers.fetch(member, offset, {out + member * block, block});
    });
    return buffers.end();
}

// Each of two members has the kernel copy half of the root's `size` bytes. Returns false on both if
// either could not.
bool bcast_in_halves(Team& team, const Buffer& buffer, uint64_t size, bool sending) {
    // A member with another size, or with a layout, exposes nothing. That looks like being in
    // place.
    const Bytes data = contiguous(buffer) ? contents(buffer) : Bytes();
    ExposedBuffers buffers(team, sending ? data.data() : nullptr,
                           !sending && data.size() == size ? data.data() : nullptr);
    if (buffers.any_in_place()) {
        return false;
    }
    const uint32_t other = 1 - team.self();
    const uint64_t middle = size / 2 / min_page_size * min_page_size;
    const uint64_t start = team.self() * middle;
    const Bytes half = data.subspan(start, team.self() == 0 ? middle : size - middle);
    sending ? buffers.store(other, start, half) : buffers.fetch(other, start, half);
    return buffers.end();
}

}  // namespace

void barrier(Team& team) {
    if (team.size() <= max_in_flat_barrier || team.steps_are_slow()) {
        team.open(0);
        team.exchange();
        await_all(team);
        return;
    }
    signal(team);
    if (team.self() == 0) {
        await_all(team);
        signal(team);
    } else {
        team.pass();
        team.read(0, 0);
    }
}

uint64_t bcast(Team& team, const Buffer& data, uint32_t root) {
    const bool sending = team.self() == root;
    if (!sending) {
        team.pass();
    }
    const uint64_t size = sending ? data.size : team.follow(root);
    // It makes the root wait for the reader, which is slow if they have to take turns.
    if (team.size() == 2 && size >= min_single_copy && !team.steps_are_slow() &&
        !team.always_pipelines()) {
        if (sending) {
            signal(team);
        } else {
            team.read(root, 0);
        }
        if (!team.choose_pipeline(1 - root) && bcast_in_halves(team, data, size, sending)) {
            return size;
        }
        if (!sending) {
            team.pass();
        }
    }
    const size_t piece = bcast_piece(size);
    const PartCopier copier = team.copier(size);
    for (uint64_t done = 0;;) {
        const size_t length = std::min(piece, size - done);
        if (sending) {
            fetch(copier, team.open(length), data, done, length);
            team.publish();
        } else if (const std::byte* part = team.read(root, length); done < data.size) {
            store(copier, data, done, {part, std::min(length, data.size - done)});
        }
        if ((done += length) == size) {
            return size;
        }
        if (!sending) {
            team.pass();
        }
    }
}

void allgather(Team& team, const Buffer& in, const Buffer& out, uint64_t block) {
    // With more members, one copy into a pipeline buffer serves many readers.
    if (team.size() == 2 && block >= min_single_copy && fetch_blocks(team, in, out, block, false)) {
        return;
    }
    const PartCopier copier = team.copier(team.size() * block);
    uint64_t done = 0;
    do {
        const size_t length = std::min(CollectiveSegment::buffer_size, block - done);
        fetch(copier, team.open(length), in, done, length);
        team.exchange();
        keep_own(copier, out, team.self() * block + done, in, done, length);
        for_others(team, [&](uint32_t member) {
            store(copier, out, member * block + done, {team.read(member, length), length});
        });
        done += length;
    } while (done != block);
}

void alltoall(Team& team, const Buffer& in, const Buffer& out, uint64_t block) {
    const uint32_t self = team.self();
    const uint32_t others = team.size() - 1;
    if (block >= min_single_copy && fetch_blocks(team, in, out, block, true)) {
        return;
    }
    // A part has a piece for each other member, in their order.
    const auto place = [](uint32_t writer, uint32_t reader) { return reader - (reader > writer); };
    const size_t piece = CollectiveSegment::buffer_size / others / line_size * line_size;
    const PartCopier copier = team.copier(team.size() * block);
    uint64_t done = 0;
    do {
        const size_t length = std::min(piece, block - done);
        std::byte* part = team.open(others * length);
        for_others(team, [&](uint32_t member) {
            fetch(copier, part + place(self, member) * length, in, member * block + done, length);
        });
        team.exchange();
        keep_own(copier, out, self * block + done, in, self * block + done, length);
        for_others(team, [&](uint32_t member) {
            store(copier, out, member * block + done,
                  {team.read(member, others * length) + place(member, self) * length, length});
        });
        done += length;
    } while (done != block);
}

}  // namespace methane::shm
