#include "simulator/sampled_data.hpp"

#include <set>
#include <tuple>

#include "base/hash.hpp"

namespace methane::simulator {

using namespace coll;

namespace {

constexpr uint64_t unit = unit_of(Arithmetic::integer_sum);

std::set<uint64_t> three_of(uint64_t count) { return {0, count * 5 / 13, count - 1}; }

}  // namespace

SampledData::SampledData(int ranks, const Case& chosen)
    : ranks_(ranks),
      case_(chosen),
      block_(chosen.kind == METHANE_BARRIER ? 0 : chosen.count * unit),
      trace_(ranks),
      calls_(ranks),
      expected_(ranks) {
    const Kind kind = chosen.kind;
    const int in_blocks = among(kind, alltoalls | reduce_scatters | scatters) ? ranks : 1;
    const int out_blocks = among(kind, alltoalls | allgathers | gathers) ? ranks : 1;
    in_.resize(kind == METHANE_BCAST ? 0 : in_blocks * block_);
    out_.resize(out_blocks * block_);
    const std::set<uint64_t> few_ranks = three_of(ranks);
    std::map<std::tuple<int, int, uint64_t>, uint64_t> sums;
    for (int rank = 0; rank < ranks; ++rank) {
        Call& call = calls_[rank];
        call.kind = kind;
        call.root = chosen.root;
        call.reduction = {METHANE_SUM, METHANE_UINT64, unit, true, nullptr, 0, 0};
        if (rank == chosen.root || !among(kind, scatters)) {
            call.in = {buffer_over(in_), block_, nullptr, in_blocks};
        }
        if (rank == chosen.root || !among(kind, gathers | kinds_of(METHANE_REDUCE))) {
            call.out = {buffer_over(out_), block_, nullptr, out_blocks};
        }
        if (call.out.whole.size == 0 ||
            (among(kind, reduce_scatters | scans) && !few_ranks.contains(rank))) {
            continue;
        }
        for (const uint64_t index : three_of(out_.size() / unit)) {
            const Origin origin = origin_of(rank, index * unit);
            const auto [sum, is_new] =
                sums.try_emplace({origin.ranks.first, origin.ranks.size, origin.offset});
            sum->second = is_new ? sow(origin) : sum->second;
            expected_[rank].push_back({index * unit, sum->second});
        }
    }
}

SampledData::Origin SampledData::origin_of(int rank, uint64_t offset) const {
    const Kind kind = case_.kind;
    const Group sources = among(kind, scans)        ? Group{0, rank + 1}
                          : among(kind, reductions) ? Group{0, ranks_}
                          : among(kind, alltoalls | allgathers | gathers)
                              ? Group{static_cast<int>(offset / block_), 1}
                              : Group{case_.root, 1};
    const bool own_block = among(kind, alltoalls | reduce_scatters | scatters);
    return {sources, (own_block ? rank * block_ : 0) + offset % block_};
}

// Gives each term a number of its own, and returns their sum.
uint64_t SampledData::sow(const Origin& origin) {
    const std::byte* address = &(case_.kind == METHANE_BCAST ? out_ : in_)[origin.offset];
    uint64_t sum = 0;
    for (int rank = origin.ranks.first; rank < origin.ranks.end(); ++rank) {
        trace_.set(rank, address, mix(rank, origin.offset));
        sum += mix(rank, origin.offset);
    }
    return sum;
}

bool SampledData::is_right(int rank) const {
    return std::ranges::all_of(expected_[rank], [&](const Trace::Sample& expected) {
        const Trace::Samples found = trace_.read(rank, buffer_at(&out_[expected.offset], 1));
        return found.size() == 1 && found.front().value == expected.value;
    });
}

}  // namespace methane::simulator
