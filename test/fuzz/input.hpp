// What every fuzz target needs: to cut up its input, and to stop when a promise is broken.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "base/bytes.hpp"

namespace methane::fuzz {

// Reads as zeroes once it has run out.
class Input {
public:
    Input(const uint8_t* data, size_t size) : rest_(std::as_bytes(std::span(data, size))) {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }

    uint8_t byte() {
        uint8_t value = 0;
        return take(rest_, value) ? value : 0;
    }

    // A block of its own, so that a sanitizer sees a read past its end.
    std::vector<std::byte> bytes(size_t size) {
        std::vector<std::byte> block(size);
        const size_t given = std::min(size, rest_.size());
        copy_bytes(block.data(), rest_.first(given));
        rest_ = rest_.subspan(given);
        return block;
    }

    // Mostly small, since nearly all large values are refused alike. Now and then any at all.
    int64_t number() {
        const uint8_t first = byte();
        if (first < 240) {
            return first < 224 ? first : 223 - first;
        }
        int64_t value = 0;
        return take(rest_, value) ? value : INT64_MAX;
    }

private:
    ConstBytes rest_;
};

inline void insist(bool holds, const char* promise) {
    if (!holds) {
        std::fprintf(stderr, "broken promise: %s\n", promise);
        std::abort();
    }
}

inline void append(std::vector<std::byte>& to, ConstBytes bytes) {
    to.insert(to.end(), bytes.begin(), bytes.end());
}

}  // namespace methane::fuzz
