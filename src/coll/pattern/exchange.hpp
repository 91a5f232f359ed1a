// Recursive exchange: recursive doubling and halving, with a radix of its own for each round.
#pragma once

#include "coll/pattern/cuts.hpp"
#include "coll/task/task.hpp"

namespace methane::coll {

// In the first round neighbouring members meet, and in each later one neighbouring groups of the
// round before, so a reduction keeps their order.
//
// If the number of members is no product of small radices, the first few pair off. The second of a
// pair then rests, and the first acts for both. Those that act are the players.
class Exchange {
public:
    // The members are evenly spaced ranks of a node from its first on, or one rank from each node.
    // Short data affords a larger radix.
    Exchange(const Members& members, uint64_t size);

    // All members get the result in `sum`, which may be `data`.
    static Task allreduce(Stream& stream, Exchange exchange, const std::byte* data, std::byte* sum,
                          size_t size);
    // The same by a reduce-scatter and an allgather, which move fewer bytes in twice the rounds.
    static Task allreduce_in_slots(Stream& stream, const Exchange& exchange, const std::byte* data,
                                   std::byte* sum, size_t size, uint64_t unit);

    // In these two the data has a part for each member, in their order.
    // Each member gets the result for its part, where that is in `sum`. The rest of `sum` is
    // spoilt.
    static Task reduce_to_parts(Stream& stream, Members members, const Operator& reduction,
                                const std::byte* data, std::byte* sum, Cuts parts);
    // Each member has its part of `data`, and gets all the others.
    static Task allgather_parts(Stream& stream, Members members, Buffer data, Cuts parts);

private:
    // The farthest members meet first instead. So the slots are in the order of the members, but
    // the terms of a reduction are not.
    static Exchange with_slots_in_order(const Members& members);

    [[nodiscard]] bool rests() const {
        return members_.self < 2 * pairs_ && members_.self % 2 != 0;
    }
    // The rank of the other in this member's pair, if it is in one.
    [[nodiscard]] int partner() const {
        return members_.self < 2 * pairs_ ? members_[members_.self ^ 1] : METHANE_NO_RANK;
    }
    // Data that is scattered or gathered has a slot for each player. If those are in order, each
    // has the parts of the members that its player acts for. The result is for `Cuts`.
    [[nodiscard]] auto slots_of(const Cuts& parts) const {
        return [this, &parts](uint64_t slot) {
            return parts.start_of(slot + std::min<uint64_t>(slot, pairs_));
        };
    }

    // Each player gets the result for its slot, where that is in `sum`.
    static Task reduce_scatter(Stream& stream, const Exchange& exchange, const std::byte* data,
                               std::byte* sum, Cuts slots);
    // Each player has its slot of `data`, and all members get all of them.
    static Task allgather(Stream& stream, const Exchange& exchange, Buffer data, Cuts slots);

    [[nodiscard]] int player() const {
        return members_.self - std::min((members_.self + 1) / 2, pairs_);
    }
    [[nodiscard]] int slot() const;
    // The players that this one meets. `span` is the product of the earlier rounds' radices.
    [[nodiscard]] Members group(int round, int span) const;
    static Task join_pair(Stream& stream, const Exchange& exchange, const std::byte*& data,
                          std::byte* sum, size_t size);
    void pass_to_resting(Stream& stream, const Buffer& result) const;

    Members members_;
    int players_;
    int pairs_;
    int rounds_ = 0;
    bool slots_in_order_ = false;
    std::array<uint8_t, 24> radices_;
};

}  // namespace methane::coll
