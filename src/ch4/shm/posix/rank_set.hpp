// A set of ranks in shared memory, by their numbers within the node. Zeroes are an empty one.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace methane::shm {

inline constexpr uint32_t max_ranks = 4096;

class RankSet {
public:
    void insert(uint32_t rank) { words_[rank / 64].fetch_or(bit(rank)); }
    // Returns whether it was there.
    bool erase(uint32_t rank) {
        std::atomic<uint64_t>& word = words_[rank / 64];
        return (word.load() & bit(rank)) != 0 && (word.fetch_and(~bit(rank)) & bit(rank)) != 0;
    }
    // The node has `ranks` ranks. `visit` may erase the one that it is given.
    void each(size_t ranks, const auto& visit) const {
        for (uint32_t first = 0; first < ranks; first += 64) {
            for (uint64_t bits = words_[first / 64].load(); bits != 0; bits &= bits - 1) {
                visit(first + std::countr_zero(bits));
            }
        }
    }

private:
    static uint64_t bit(uint32_t rank) { return uint64_t{1} << rank % 64; }

    std::array<std::atomic<uint64_t>, max_ranks / 64> words_;
};

}  // namespace methane::shm
