// The collectives that only move bytes.
#include <algorithm>

#include "coll/node/collectives.hpp"

namespace methane::shm {
namespace {

// Up to this many members, each looks at all the others. Beyond, the first does it for them.
constexpr uint32_t max_in_flat_barrier = 32;

// Below this, two copies through a pipeline buffer take less time than the kernel's one.
constexpr uint64_t min_single_copy = uint64_t{48} << 10;

// Where steps are slow, shorter pieces of an all-to-all lose more than two copies can gain.
constexpr size_t min_piece_in_slow_step = size_t{8} << 10;

// For each member, on average. The receiver of a longer message copies while its sender does.
constexpr uint64_t max_scattered = 4096;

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

// Whether all members say yes. It takes a step.
bool all_agree(Team& team, bool yes) {
    *team.open(1) = std::byte{yes};
    team.publish();
    for_others(team, [&](uint32_t other) { yes &= *team.read(other, 1) != std::byte{}; });
    return yes;
}

// Each member has the kernel copy its blocks from the others' input. Returns false on all members
// if any could not, and after a refusal none tries again.
bool alltoall_by_kernel(Team& team, const Buffer& from, const Buffer& to, uint64_t block) {
    const bool exposed =
        team.copies_singly() && contiguous(from) && contiguous(to) && from.base != to.base;
    const auto own = reinterpret_cast<uint64_t>(exposed ? from.base : nullptr);
    const auto input_of = [&](uint32_t other) {
        return load<uint64_t>(team.read(other, sizeof own));
    };
    copy_bytes(team.open(sizeof own), bytes_of(own));
    team.publish();
    bool copied = exposed;
    for_others(team, [&](uint32_t other) { copied &= input_of(other) != 0; });
    if (!copied) {
        return false;
    }
    const uint64_t offset = team.self() * block;
    copy_bytes(&contents(to)[offset], contents(from).subspan(offset, block));
    for_others(team, [&](uint32_t other) {
        const uint32_t rank = team.node_rank(other);
        copied = copied && team.node().can_copy_with(rank) &&
                 team.node().copy_with(rank, contents(to).subspan(other * block, block),
                                       input_of(other) + offset, true) &&
                 !team.has_left(other);
    });
    if (!all_agree(team, copied)) {
        team.stop_copying_singly();
    }
    return team.copies_singly();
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

// The part begins with where each member's block ends in it. An empty one says that they do not
// fit.
std::optional<uint64_t> scatter(Team& team, const coll::Blocks& in, const Buffer& out,
                                uint32_t root) {
    using End = uint32_t;
    const size_t first = team.size() * sizeof(End);
    if (team.self() != root) {
        team.pass();
        const uint64_t size = team.follow(root);
        const std::byte* part = team.read(root, size);
        if (size == 0) {
            return std::nullopt;
        }
        const std::byte* own = part + team.self() * sizeof(End);
        const size_t start = team.self() == 0 ? first : load<End>(own - sizeof(End));
        const size_t sent = load<End>(own) - start;
        const size_t taken = std::min(sent, out.size);
        coll::copy(slice(out, 0, taken), coll::buffer_at(part + start, taken));
        return sent;
    }
    const uint64_t own = coll::block(in, static_cast<int>(root)).size;
    const uint64_t others = coll::size_of_all(in) - own;
    const bool fits = others <= std::min(CollectiveSegment::buffer_size - first,
                                         (team.size() - 1) * max_scattered);
    team.announce(fits ? first + others : 0);
    std::byte* part = team.open(fits ? first + others : 0);
    size_t end = first;
    for (uint32_t member = 0; fits && member < team.size(); ++member) {
        if (member != root) {
            const Buffer block = coll::block(in, static_cast<int>(member));
            coll::copy(coll::buffer_at(part + end, block.size), block);
            end += block.size;
        }
        methane::store(part + member * sizeof(End), static_cast<End>(end));
    }
    team.publish();
    return fits ? std::optional(own) : std::nullopt;
}

void allgather(Team& team, const Buffer& in, const coll::Blocks& out, uint64_t longest) {
    const PartCopier copier = team.copier(coll::size_of_all(out));
    uint64_t done = 0;
    do {
        const size_t length = std::min(CollectiveSegment::buffer_size, longest - done);
        const auto left_of = [&](const Buffer& block) {
            return std::min(length, block.size - std::min(done, block.size));
        };
        std::byte* part = team.open(length);
        const size_t own = left_of(in);
        if (own != 0) {
            fetch(copier, part, in, done, own);
        }
        team.exchange();
        if (own != 0) {
            keep_own(copier, coll::block(out, static_cast<int>(team.self())), done, in, done, own);
        }
        for_others(team, [&](uint32_t member) {
            const Buffer block = coll::block(out, static_cast<int>(member));
            if (const std::byte* theirs = team.read(member, length); left_of(block) != 0) {
                store(copier, block, done, {theirs, left_of(block)});
            }
        });
        done += length;
    } while (done != longest);
}

void alltoall(Team& team, const Buffer& in, const Buffer& out, uint64_t block) {
    const uint32_t self = team.self();
    const uint32_t others = team.size() - 1;
    const size_t piece = CollectiveSegment::buffer_size / others / line_size * line_size;
    const bool too_many_steps = team.steps_are_slow() && piece < min_piece_in_slow_step;
    // In any other collective, one copy into a pipeline buffer serves many readers.
    if (block >= min_single_copy && (too_many_steps || !team.prefers_pipeline()) &&
        alltoall_by_kernel(team, in, out, block)) {
        return;
    }
    // A part has a piece for each other member, in their order.
    const auto place = [](uint32_t writer, uint32_t reader) { return reader - (reader > writer); };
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
