// Follows a few sampled bytes through a job whose buffers would not fit in memory.
#pragma once

#include <map>
#include <vector>

#include "coll/call/call.hpp"

namespace methane::simulator {

// A sampled byte carries a number, which moves as the byte would, and adds up in a reduction. No
// data is touched, so the ranks may all use the same addresses. Every packer must be a `BlockRun`
// of contiguous blocks.
class Trace {
public:
    struct Sample {
        uint64_t offset;
        uint64_t value;
    };
    using Samples = std::vector<Sample>;

    explicit Trace(int ranks) : values_(ranks) {}

    void set(int rank, const std::byte* address, uint64_t value) { values_[rank][address] = value; }

    [[nodiscard]] Samples read(int rank, const Buffer& from) const;
    void write(int rank, const Buffer& to, const Samples& samples);
    void combine(int rank, std::byte* to, const std::byte* left, const std::byte* right,
                 size_t size);

private:
    std::vector<std::map<const std::byte*, uint64_t>> values_;
};

}  // namespace methane::simulator
