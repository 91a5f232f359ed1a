// Memory that processes can share, and that leaves nothing behind however they end.
#pragma once

#include <cstddef>

#include "base/descriptor.hpp"
#include "base/status.hpp"

namespace methane::shm {

class Segment {
public:
    Segment() = default;
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    ~Segment();

    // Makes a nameless file of `size` zeroes, all of which can be written without a fault.
    static Status create_file(size_t size, Descriptor& file);

    // Maps the whole file, which may then be closed.
    Status map(const Descriptor& file);

    [[nodiscard]] std::byte* base() const { return base_; }
    [[nodiscard]] size_t size() const { return size_; }

private:
    std::byte* base_ = nullptr;
    size_t size_ = 0;
};

}  // namespace methane::shm
