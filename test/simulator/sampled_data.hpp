// The buffers of one collective in a job too large for real data, and a check of sampled bytes.
#pragma once

#include "simulator/model.hpp"
#include "simulator/real_data.hpp"
#include "simulator/trace.hpp"

namespace methane::simulator {

// For the collectives whose blocks have one size, but not those of a neighbourhood. The samples are
// the first, the last and one other unit of each result. In a reduce-scatter or a scan, where each
// result has terms of its own on all ranks, they are those of three ranks.
class SampledData {
public:
    SampledData(int ranks, const Case& chosen);

    [[nodiscard]] Trace& trace() { return trace_; }
    [[nodiscard]] const coll::Call& call(int rank) const { return calls_[rank]; }
    [[nodiscard]] bool is_right(int rank) const;

private:
    // A unit of a result is the sum of the units at one offset of these ranks' inputs.
    struct Origin {
        Group ranks;
        uint64_t offset;
    };

    [[nodiscard]] Origin origin_of(int rank, uint64_t offset) const;
    [[nodiscard]] uint64_t sow(const Origin& origin);

    const int ranks_;
    const Case case_;
    const uint64_t block_;
    // All ranks have these two.
    std::vector<std::byte> in_;
    std::vector<std::byte> out_;
    Trace trace_;
    std::vector<coll::Call> calls_;
    std::vector<Trace::Samples> expected_;
};

}  // namespace methane::simulator
