// The memory of the messages that wait for their receives, which goes back to the system after a
// flood.
#pragma once

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "base/pool.hpp"
#include "ch4/match/message.hpp"

namespace methane {

class MessageStore {
public:
    static constexpr uint64_t min_flood = uint64_t{8} << 20;
    static constexpr uint32_t max_pooled = 4096;  // A pool never shrinks.

    // With `room` for so many bytes of data.
    Message& make(size_t room) {
        Message::Storage large;
        if (room > sizeof Message::small) {
            large = Message::allocate(room);
        }
        const bool pooled = pooled_ < max_pooled;
        Message& message = pooled ? pool_.make() : *new Message;
        pooled_ += pooled ? 1 : 0;
        message.pooled = pooled;
        message.large = std::move(large);
        charge(message, sizeof message + room);
        return message;
    }
    // For data that it gets later.
    void charge(Message& message, uint64_t bytes) {
        message.charged += static_cast<uint32_t>(bytes);
        held_ += static_cast<uint32_t>(bytes);
        recent_peak_ = std::max(recent_peak_, held_);
    }
    void destroy(Message& message) {
        held_ -= message.charged;
        pooled_ -= message.pooled ? 1 : 0;
        message.pooled ? pool_.destroy(message) : delete &message;
    }

    // Does so once far less has been held since the last call than before, and returns whether it
    // has. The C library keeps the pages of small blocks unless it is asked for them.
    bool trim() {
        const uint64_t recent = std::exchange(recent_peak_, held_);
        const bool due = peak_ >= 2 * recent + min_flood;
        peak_ = due ? recent : std::max(peak_, recent);
        if (due) {
            malloc_trim(0);
        }
        return due;
    }

private:
    Pool<Message> pool_;
    uint32_t pooled_ = 0;
    uint64_t held_ = 0;
    uint64_t recent_peak_ = 0;
    uint64_t peak_ = 0;  // Since it has last trimmed.
};

}  // namespace methane
