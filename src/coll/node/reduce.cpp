// The reductions.
#include <algorithm>

#include "coll/node/collectives.hpp"

namespace methane::shm {
namespace {

bool wants_result(const Team& team, const Reduction& reduction) {
    return reduction.root == everyone || reduction.root == team.self();
}

// Combines the first `members` members' `size` bytes into `to`.
void combine(uint32_t members, const Reduction& reduction, std::byte* to, size_t size,
             auto&& bytes_of_member) {
    const size_t count = reduction.reducer.elements_in(size);
    const Reducer::Kernel kernel = reduction.reducer.kernel_for(reduction.op, count);
    const std::byte* left = bytes_of_member(0);
    for (uint32_t member = 1; member < members; ++member) {
        kernel(to, left, bytes_of_member(member), count);
        left = to;
    }
}

// Whoever wants the result combines all of it.
void reduce_whole(Team& team, const Reduction& reduction) {
    constexpr size_t piece = CollectiveSegment::buffer_size / 2;
    const bool wanted = wants_result(team, reduction);
    // Nobody reads the root's part, but in place it is the only copy that lasts.
    const bool publishing = reduction.root != team.self() || reduction.in == reduction.out;
    uint64_t done = 0;
    do {
        const size_t length = std::min(piece, reduction.size - done);
        const std::byte* own = reduction.in + done;
        if (publishing) {
            std::byte* part = team.open(length);
            copy_bytes(part, {own, length});
            reduction.root == everyone ? team.exchange() : team.publish();
            own = reduction.in == reduction.out ? part : own;
        } else {
            team.pass();
        }
        if (wanted) {
            combine(team.size(), reduction, reduction.out + done, length, [&](uint32_t member) {
                return member == team.self() ? own : team.read(member, length);
            });
        }
        done += length;
    } while (done != reduction.size);
}

// The data is cut into rounds, and each round into a share for each member to combine. A part holds
// the others' shares of one round, and in the member's own place its result of the round before.
class SharedReduction {
public:
    SharedReduction(Team& team, const Reduction& reduction) : team_(team), reduction_(reduction) {
        METHANE_ASSERT(reduction.size != 0, "there is nothing to share");
        const uint64_t max_share =
            CollectiveSegment::buffer_size / team.size() / line_size * line_size;
        rounds_ = (reduction.size - 1) / (max_share * team.size()) + 1;
        share_ = ((reduction.size - 1) / (rounds_ * team.size()) / line_size + 1) * line_size;
        part_size_ = std::min(reduction.size, share_ * team.size());
    }

    void run() {
        for (uint64_t round = 0; round <= rounds_; ++round) {
            std::byte* part = team_.open(part_size_);
            if (round != 0) {
                combine_share(round - 1, part + team_.self() * share_);
            }
            hand_out(round, part);
            team_.publish();
            collect(round, part);
        }
    }

private:
    struct Span {
        uint64_t start;
        size_t size;
    };

    // Shares past the end are empty.
    [[nodiscard]] Span share(uint64_t round, uint32_t member) const {
        const uint64_t start = std::min((round * team_.size() + member) * share_, reduction_.size);
        return {start, std::min(share_, reduction_.size - start)};
    }

    void hand_out(uint64_t round, std::byte* part) const {
        for (uint32_t member = 0; member < team_.size(); ++member) {
            if (const auto [start, size] = share(round, member); member != team_.self()) {
                copy_bytes(part + member * share_, {reduction_.in + start, size});
            }
        }
    }

    void combine_share(uint64_t round, std::byte* to) const {
        const Span own = share(round, team_.self());
        combine(team_.size(), reduction_, to, own.size, [&](uint32_t member) {
            return member == team_.self()
                       ? reduction_.in + own.start
                       : team_.reread(member, part_size_) + team_.self() * share_;
        });
    }

    // A member with nothing to combine looks only at those that have a result for it.
    void collect(uint64_t round, const std::byte* own_part) {
        const bool combining = share(round, team_.self()).size != 0;
        const bool collecting = round != 0 && wants_result(team_, reduction_);
        for (uint32_t turn = 0; turn < team_.size(); ++turn) {
            const uint32_t member = (team_.self() + turn) % team_.size();
            const auto [start, size] = collecting ? share(round - 1, member) : Span{};
            if (combining || size != 0) {
                const std::byte* part = turn == 0 ? own_part : team_.read(member, part_size_);
                copy_bytes(reduction_.out + start, {part + member * share_, size});
            }
        }
    }

    Team& team_;
    const Reduction& reduction_;
    uint64_t rounds_;
    uint64_t share_;
    size_t part_size_;
};

// Each member combines all the terms that it needs.
void scan_from_all(Team& team, const Reduction& reduction, bool inclusive) {
    const uint32_t terms = team.self() + (inclusive ? 1 : 0);
    const size_t size = reduction.size;
    std::byte* own = team.open(size);
    copy_bytes(own, {reduction.in, size});
    team.publish();
    const auto term_of = [&](uint32_t member) -> const std::byte* {
        return member == team.self() ? own : team.read(member, size);
    };
    if (terms == 1) {
        copy_bytes(reduction.out, {term_of(0), size});
    } else if (terms > 1) {
        combine(terms, reduction, reduction.out, size, term_of);
    }
}

// Each member publishes its sum once it has read that of the one before.
void scan_in_chain(Team& team, const Reduction& reduction, bool inclusive) {
    constexpr size_t piece = CollectiveSegment::buffer_size / 2;
    const bool last = team.self() + 1 == team.size();
    for (uint64_t done = 0; done < reduction.size; done += piece) {
        const size_t length = std::min(piece, reduction.size - done);
        const std::byte* own = reduction.in + done;
        std::byte* result = reduction.out + done;
        if (last) {
            team.pass();
        }
        std::byte* sum = last ? result : team.open(length);
        const std::byte* before = team.self() == 0 ? nullptr : team.read(team.self() - 1, length);
        if (before == nullptr) {
            copy_bytes(sum, {own, length});
        } else if (inclusive || !last) {
            combine(2, reduction, sum, length,
                    [&](uint32_t term) { return term == 0 ? before : own; });
        }
        if (!last) {
            team.publish();
        }
        const std::byte* wanted = !inclusive ? before : before == nullptr ? own : sum;
        if (wanted != nullptr && wanted != result) {
            copy_bytes(result, {wanted, length});
        }
    }
}

// Sharing the work takes a step more, which pays once there is much to read from the others.
bool worth_sharing(const Team& team, const Reduction& reduction) {
    constexpr uint64_t max_read_alone = 4096;
    const uint64_t others = team.size() - 1;
    if (reduction.size <= (team.steps_are_slow() ? sizeof(InlineSlot) : 0)) {
        return false;
    }
    return others > 1 && std::max(reduction.size, sizeof(InlineSlot)) * others > max_read_alone;
}

}  // namespace

void scan(Team& team, const Reduction& reduction, bool inclusive) {
    reduction.size <= sizeof(InlineSlot::bytes) ? scan_from_all(team, reduction, inclusive)
                                                : scan_in_chain(team, reduction, inclusive);
}

// A part has a piece of each member's block. In place, a result overwrites only what has been
// published.
void reduce_scatter(Team& team, const Reduction& reduction) {
    const uint64_t block = reduction.size;
    const size_t piece = CollectiveSegment::buffer_size / team.size() / line_size * line_size;
    const bool in_place = reduction.in == reduction.out;
    for (uint64_t done = 0; done < block; done += piece) {
        const size_t length = std::min(piece, block - done);
        std::byte* part = team.open(team.size() * length);
        for (uint32_t member = 0; member < team.size(); ++member) {
            if (member != team.self() || in_place) {
                copy_bytes(part + member * length, {reduction.in + member * block + done, length});
            }
        }
        team.exchange();
        combine(team.size(), reduction, reduction.out + done, length, [&](uint32_t member) {
            return member != team.self()
                       ? team.read(member, team.size() * length) + team.self() * length
                   : in_place ? part + member * length
                              : reduction.in + member * block + done;
        });
    }
}

void reduce(Team& team, const Reduction& reduction) {
    if (worth_sharing(team, reduction)) {
        SharedReduction(team, reduction).run();
    } else {
        reduce_whole(team, reduction);
    }
}

}  // namespace methane::shm
