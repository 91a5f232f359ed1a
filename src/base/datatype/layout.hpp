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

// Copy between a stride's blocks, counted from `base`, and as many packed bytes.
void gather(std::byte* to, const std::byte* base, const Stride& from);
void scatter(std::byte* base, const Stride& to, const std::byte* from);

// One instance of a datatype. It never changes once it is in use. As the packer of a buffer of such
// instances it knows no elements, so it moves all the bytes that it is asked for.
class Layout : public methane_packer, public std::enable_shared_from_this<Layout> {
public:
    explicit Layout(int64_t extent);

    // Adds the next block, in the order of the packed bytes.
    void add(int64_t offset, uint64_t length);

    [[nodiscard]] int64_t extent() const { return extent_; }
    [[nodiscard]] uint64_t size() const { return size_; }
    [[nodiscard]] uint64_t blocks() const { return blocks_; }
    // The first byte that it touches, and the end of the last.
    [[nodiscard]] int64_t low() const { return low_; }
    [[nodiscard]] int64_t high() const { return high_; }
    [[nodiscard]] std::span<const Stride> strides() const { return strides_; }
    // Where each stride begins among the packed bytes.
    [[nodiscard]] std::span<const uint64_t> starts() const { return starts_; }

private:
    int64_t extent_;
    uint64_t size_ = 0;
    uint64_t blocks_ = 0;
    int64_t low_ = INT64_MAX;
    int64_t high_ = INT64_MIN;
    std::vector<Stride> strides_;
    std::vector<uint64_t> starts_;
};

// Goes through instances of a layout in the order of their packed bytes. Its user knows when to
// stop.
class Walk {
public:
    // Without a layout the bytes are contiguous.
    explicit Walk(const Layout* layout = nullptr, int64_t start = 0)
        : layout_(layout), instance_(start) {}

    // Passes the next blocks: at least one byte, and at most `limit`.
    Stride next(uint64_t limit) {
        if (layout_ != nullptr) {
            return next_in_layout(limit);
        }
        instance_ += static_cast<int64_t>(limit);
        return {instance_ - static_cast<int64_t>(limit), limit, 1, 0};
    }

    // Each passes as many bytes as it is given. Skipping is a binary search.
    void skip(uint64_t size);
    void pack(const std::byte* base, Bytes to);
    void unpack(std::byte* base, ConstBytes from);

private:
    Stride next_in_layout(uint64_t limit);
    void in_parts(uint64_t size, auto&& copy);

    const Layout* layout_;
    int64_t instance_;  // Where the current one begins.
    size_t stride_ = 0;
    uint64_t block_ = 0;
    uint64_t passed_ = 0;  // Of that block.
};

}  // namespace methane

struct methane_layout {
    std::shared_ptr<methane::Layout> shape;
};
