// A sender's buffers for the units of the two-copy pipeline, which it fills in turn.
//
// Writing a line that is still in the reader's own cache is slow. A ring comes round so soon that
// all its lines are, while most of the pool's 1 MiB has moved on to the cache that the cores share.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

namespace methane::shm {

class PipelinePool {
public:
    using Places = uint64_t;  // A bit for each.
    static constexpr uint16_t length = 8 * sizeof(Places);

    // `returned` is in shared memory, and starts as zero.
    PipelinePool(std::atomic<Places>& returned, bool exists)
        : returned_(returned), free_(exists ? ~Places{0} : 0) {}

    // The place that is next in turn, if receivers do not hold them all.
    std::optional<uint16_t> next() {
        if (free_ == 0) {
            rewind();
        }
        return free_ != 0 ? std::optional<uint16_t>(std::countr_zero(free_)) : std::nullopt;
    }
    // Goes on from the first free place, so that short transfers keep to pages that are warm.
    void rewind() {
        if (returned_.load(std::memory_order_relaxed) != 0) {
            free_ |= returned_.exchange(0, std::memory_order_acquire);
        }
    }
    void lend_next(uint32_t receiver) {
        holders_[std::countr_zero(free_)] = static_cast<uint16_t>(receiver + 1);
        free_ &= free_ - 1;
    }
    // From a receiver that has died.
    void reclaim(uint32_t receiver) {
        rewind();
        for (uint16_t place = 0; place < length; ++place) {
            free_ |= holders_[place] == receiver + 1 ? Places{1} << place : 0;
        }
    }

    // For a receiver that has read the place.
    static void give_back(std::atomic<Places>& returned, uint32_t place) {
        returned.fetch_or(Places{1} << place, std::memory_order_release);
    }

private:
    std::atomic<Places>& returned_;
    Places free_;
    std::array<uint16_t, length> holders_{};  // One more than who has had each place last.
};

}  // namespace methane::shm
