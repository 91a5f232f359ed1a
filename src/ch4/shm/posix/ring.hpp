// A queue of variable-sized records in shared memory, with one reader and one or many writers.
//
// A record starts on a cache line with a stamp, which its writer stores last. The reader polls the
// stamp, so a short record arrives in the very line that announces it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/assert.hpp"
#include "base/bytes.hpp"
#include "base/platform/cache_line.hpp"
#include "base/platform/relax.hpp"

namespace methane::shm {

// The unit of records and blocks. A longer cache line holds several, which only costs time.
inline constexpr size_t line_size = 64;
using methane::apart;

// Zeroed memory is an empty ring. Positions count lines, and never wrap.
struct Ring {
    struct Header {
        std::atomic<uint32_t> stamp;
        uint16_t size;
        uint16_t label;  // The writer's to choose.
    };
    struct alignas(line_size) Line {
        Header header;
        std::array<std::byte, line_size - sizeof(Header)> rest;
    };

    static constexpr uint64_t capacity = 2048;
    static constexpr uint64_t max_lines = 258;  // Lines in one record.
    static constexpr size_t max_size = max_lines * line_size - sizeof(Header);

    static uint64_t lines_for(size_t size) {
        return (sizeof(Header) + size + line_size - 1) / line_size;
    }
    static uint32_t stamp_for(uint64_t position) { return static_cast<uint32_t>(position + 1); }
    static std::byte* body_of(Header& header) { return reinterpret_cast<std::byte*>(&header + 1); }
    // The gap after a record's first `header_size` bytes that aligns a payload as its source is.
    // Otherwise the string move loses a fifth of its speed between cores that share no cache.
    static size_t margin(size_t header_size, ConstBytes payload) {
        return (reinterpret_cast<uintptr_t>(payload.data()) - sizeof(Header) - header_size) %
               line_size;
    }
    Line& line_at(uint64_t position) { return lines[position % capacity]; }
    Header& header_at(uint64_t position) { return line_at(position).header; }

    // Old payload must not pass for the stamp that the reader awaits at `position`.
    void disarm(uint64_t position) {
        std::atomic<uint32_t>& word = header_at(position).stamp;
        if (word.load(std::memory_order_relaxed) == stamp_for(position)) [[unlikely]] {
            word.store(~stamp_for(position), std::memory_order_relaxed);
        }
    }

    alignas(apart) std::atomic<uint64_t> reserved;  // Only where there are many writers.
    alignas(apart) std::atomic<uint64_t> released;  // The reader is done with all before this.
    // A record is never split: at the end it runs on into spare lines, and those that it would
    // have wrapped onto go unused for a lap.
    alignas(apart) std::array<Line, capacity + max_lines> lines;
};

// A writer's word that says what it is about to reserve on a shared ring, in case it dies before
// the commit. Zero is no claim.
struct Claim {
    // `ring` is the writer's number for the ring, of 12 bits.
    static uint64_t word(uint64_t ring, uint64_t position, uint64_t lines) {
        return (position << 12 | ring) << 9 | lines;
    }
    static_assert(Ring::max_lines < 1 << 9);

    // How many lines the word claims at that place.
    static uint64_t lines_at(uint64_t claim, uint64_t ring, uint64_t position) {
        const uint64_t lines = claim ^ word(ring, position, 0);
        return lines <= Ring::max_lines ? lines : 0;
    }

    std::atomic<uint64_t>* place = nullptr;
    uint32_t ring = 0;
};

class RingWriter {
public:
    // The ring is shared if there is a place for claims.
    explicit RingWriter(Ring& ring, Claim claim = {}, uint64_t position = 0)
        : ring_(&ring), position_(position), claim_(claim) {}

    [[nodiscard]] bool shared() const { return claim_.place != nullptr; }

    // Null if the ring is full. Until the commit, the reader sees no later record either.
    [[gnu::always_inline]] std::byte* reserve(size_t size) {
        METHANE_ASSERT(size <= Ring::max_size, "the spare lines must cover a record");
        const uint64_t lines = Ring::lines_for(size);
        if (!(shared() ? claim(lines) : has_room(lines))) [[unlikely]] {
            return nullptr;
        }
        size_ = static_cast<uint16_t>(size);
        if (lines != 1) {
            __builtin_prefetch(&ring_->header_at(position_ + lines));  // For `clear_way`.
        } else {
            prefetch_to_write(&ring_->line_at(position_) + lines_ahead);
        }
        return Ring::body_of(ring_->header_at(position_));
    }

    [[gnu::always_inline]] void commit(uint16_t label) {
        Ring::Header& header = ring_->header_at(position_);
        const uint64_t next = position_ + Ring::lines_for(size_);
        if (next != position_ + 1 || next < payload_until_) {
            clear_way(next);
        }
        header.size = size_;
        header.label = label;
        // Pairs with the reader's load in `peek`.
        header.stamp.store(Ring::stamp_for(position_), std::memory_order_release);
        position_ = next;
    }

    // Takes the lines of the next `size` bytes away from the reader's cache now, so that writing
    // them need not wait for that. The first pair stays, since the reader polls it.
    void warm(size_t size) {
        const uint64_t lines = Ring::lines_for(size);
        if (!shared() && has_room(lines)) {
            for (uint64_t line = 2; line < lines; ++line) {
                prefetch_to_write(&ring_->header_at(position_ + line));
            }
        }
    }

private:
    // Stores leave a core in order, so a stream of short records would otherwise wait for each line
    // in turn to come back from the reader's cache. This nearly doubles its rate between cores that
    // share no cache. A nearer line would slow a ping-pong.
    static constexpr uint64_t lines_ahead = 10;
    static_assert(lines_ahead <= Ring::max_lines, "the spare lines must cover it");

    // A sole writer disarms just the line that the reader will poll next. If the ring is full, that
    // one still holds the stamp of an unread record, which is left alone.
    [[gnu::always_inline]] void clear_way(uint64_t next) {
        if (!shared()) {
            payload_until_ = next != position_ + 1 ? next + Ring::capacity : payload_until_;
            ring_->disarm(next);
        }
    }

    bool has_room(uint64_t lines) {
        if (position_ + lines > limit_) [[unlikely]] {
            // Pairs with the store in `release`: the reader has finished with those lines.
            limit_ = ring_->released.load(std::memory_order_acquire) + Ring::capacity;
        }
        return position_ + lines <= limit_;
    }

    bool claim(uint64_t lines) {
        position_ = ring_->reserved.load(std::memory_order_relaxed);
        while (has_room(lines)) {
            // Whoever sees the reservation sees this claim or a later one, and whoever sees a later
            // one sees the commit.
            claim_.place->store(Claim::word(claim_.ring, position_, lines),
                                std::memory_order_release);
            if (ring_->reserved.compare_exchange_weak(position_, position_ + lines,
                                                      std::memory_order_release,
                                                      std::memory_order_relaxed)) {
                return true;
            }
        }
        claim_.place->store(0, std::memory_order_release);
        return false;
    }

    Ring* ring_;
    uint64_t position_;
    uint64_t limit_ = 0;
    uint64_t payload_until_ = 0;  // The lines of later positions hold old stamps.
    uint16_t size_ = 0;
    Claim claim_;
};

class RingReader {
public:
    RingReader(Ring& ring, bool shared, uint64_t position = 0)
        : ring_(&ring), position_(position), released_(position), shared_(shared) {}

    [[nodiscard]] uint64_t position() const { return position_; }

    // The next record, if it is there.
    [[nodiscard]] Ring::Header* peek() const {
        Ring::Header& header = ring_->header_at(position_);
        const bool there =
            header.stamp.load(std::memory_order_acquire) == Ring::stamp_for(position_);
        return there ? &header : nullptr;
    }

    // Passes a record of `size` bytes. Both functions return whether they gave room back to the
    // writers, which is work better done when there is nothing to read. A writer lacks room only if
    // far more is unread.
    [[gnu::always_inline]] bool pop(size_t size) {
        position_ += Ring::lines_for(size);
        return release_if(Ring::capacity / 4);
    }
    [[gnu::always_inline]] bool tidy() { return release_if(Ring::capacity / 8); }

private:
    [[gnu::always_inline]] bool release_if(uint64_t min_lines) {
        if (position_ - released_ < min_lines) [[likely]] {
            return false;
        }
        release();
        return true;
    }

    [[gnu::noinline]] void release() {
        // Where writers race, none can disarm a line for the next, so the reader does them all.
        Ring& ring = *ring_;
        for (uint64_t line = released_, end = shared_ ? position_ : 0; line < end; ++line) {
            ring.disarm(line + Ring::capacity);
        }
        released_ = position_;
        ring.released.store(position_, std::memory_order_release);
    }

    Ring* ring_;
    uint64_t position_;
    uint64_t released_;
    bool shared_;
};

}  // namespace methane::shm
