// The shared state of one payload that sender and receiver move together, in numbered units.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "ch4/shm/posix/ring.hpp"

namespace methane::shm {

// Each word starts with the generation of the transfer, so a sender that comes late cannot touch
// the next one.
class CopySlot {
public:
    static constexpr uint64_t max_units = 0xffff;

    struct Units {
        uint64_t first;
        uint64_t count;
    };
    struct Balance {
        uint32_t generation;
        uint64_t failed;
        uint64_t unsettled;
    };

    // Returns the new transfer's generation.
    uint32_t open(uint64_t units) {
        const uint32_t generation = generation_of(balance_.load(std::memory_order_relaxed)) + 1;
        const uint64_t fresh = uint64_t{generation} << 32 | units;
        // The previous sender may take the new generation as its sign that the copy is over.
        balance_.store(fresh, std::memory_order_release);
        unclaimed_.store(fresh, std::memory_order_release);
        return generation;
    }

    // The first unit that is unclaimed.
    [[nodiscard]] std::optional<uint64_t> front(uint32_t generation) const {
        const uint64_t word = unclaimed_.load(std::memory_order_relaxed);
        return left_in(word, generation) != 0 ? std::optional(high_of(word)) : std::nullopt;
    }

    std::optional<Units> claim(uint32_t generation, bool from_front, uint64_t max_count) {
        uint64_t word = unclaimed_.load(std::memory_order_relaxed);
        while (const uint64_t count = std::min(max_count, left_in(word, generation))) {
            if (unclaimed_.compare_exchange_weak(
                    word, from_front ? word + count * one_high : word - count)) {
                return Units{from_front ? high_of(word) : low_of(word) - count, count};
            }
        }
        return std::nullopt;
    }

    // The kernel has copied these units, or refused to.
    void settle(uint64_t count, bool copied) {
        balance_.fetch_add((copied ? 0 : count * one_high) - count);
    }

    [[nodiscard]] Balance balance() const {
        const uint64_t word = balance_.load(std::memory_order_acquire);
        return {generation_of(word), high_of(word), low_of(word)};
    }

private:
    static constexpr uint64_t one_high = max_units + 1;
    static uint32_t generation_of(uint64_t word) { return static_cast<uint32_t>(word >> 32); }
    static uint64_t high_of(uint64_t word) { return word >> 16 & max_units; }
    static uint64_t low_of(uint64_t word) { return word & max_units; }
    static uint64_t left_in(uint64_t word, uint32_t generation) {
        return generation_of(word) == generation ? low_of(word) - high_of(word) : 0;
    }

    // Generation, first unit, end of units: 32, 16 and 16 bits.
    alignas(max_line_size) std::atomic<uint64_t> unclaimed_;
    // As `Balance`, likewise. One side polls it while the other claims.
    alignas(max_line_size) std::atomic<uint64_t> balance_;
};

}  // namespace methane::shm
