// Where a datatype's bytes lie, in a form that any thread can follow without the host.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/types.h"

namespace methane {

// `count` blocks of `length` bytes, each `step` after the last.
struct Stride {
    [[nodiscard]] uint64_t size() const { return length * count; }
    [[nodiscard]] int64_t block(uint64_t index) const {
        return offset + static_cast<int64_t>(index) * step;
    }

    int64_t offset;
    uint64_t length;
    uint64_t count;
    int64_t step;
};

// One instance of a datatype, and the packer of a buffer of them. It never changes once it is in
// use. A flat one is a list of strides. A nested one is a list of parts, which keeps it small
// however often they repeat.
class Layout : public methane_packer, public std::enable_shared_from_this<Layout> {
public:
    // `count` instances, each `step` after the last. None is empty.
    struct Part {
        std::shared_ptr<const Layout> inner;
        int64_t offset;
        uint64_t count;
        int64_t step;
    };

    explicit Layout(int64_t extent, uint32_t element_size = 1, std::vector<Part> parts = {});

    // Add the next blocks to a flat one, in the order of the packed bytes.
    void add(int64_t offset, uint64_t length);
    void add(const Stride& blocks);

    [[nodiscard]] int64_t extent() const { return extent_; }
    [[nodiscard]] uint64_t size() const { return size_; }
    [[nodiscard]] uint64_t blocks() const { return blocks_; }
    // The first byte that it touches, and the end of the last.
    [[nodiscard]] int64_t low() const { return low_; }
    [[nodiscard]] int64_t high() const { return high_; }
    [[nodiscard]] std::span<const Stride> strides() const { return strides_; }
    [[nodiscard]] std::span<const Part> parts() const { return parts_; }
    // Where each of either begins among the packed bytes.
    [[nodiscard]] std::span<const uint64_t> starts() const { return starts_; }

private:
    void cover(int64_t low, int64_t high);

    int64_t extent_;
    uint64_t size_ = 0;
    uint64_t blocks_ = 0;
    int64_t low_ = INT64_MAX;
    int64_t high_ = INT64_MIN;
    std::vector<Stride> strides_;
    std::vector<Part> parts_;
    std::vector<uint64_t> starts_;
};

}  // namespace methane

struct methane_layout {
    std::shared_ptr<methane::Layout> shape;
};
