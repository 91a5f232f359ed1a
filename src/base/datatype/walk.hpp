// Goes through instances of a layout in the order of their packed bytes, and copies them.
#pragma once

#include "base/datatype/layout.hpp"

namespace methane {

// Copy between a stride's blocks, counted from `base`, and as many packed bytes.
void gather(std::byte* to, const std::byte* base, const Stride& from);
void scatter(std::byte* base, const Stride& to, const std::byte* from);

// Its user knows when to stop. It is always in a run of instances of a flat layout. In a nested
// layout it searches for the next run when one ends, and so needs no stack.
class Walk {
public:
    // Without a layout the bytes are contiguous.
    explicit Walk(const Layout* layout = nullptr, int64_t start = 0)
        : layout_(layout), instance_(start) {
        if (layout != nullptr) {
            step_ = layout->extent();
            nesting_ = {layout->parts().empty() ? nullptr : layout, start};
        }
    }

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
    struct Nesting {
        const Layout* root = nullptr;  // Null if the layout is flat, and its one run has no end.
        int64_t start = 0;
        uint64_t place = 0;  // These two count packed bytes.
        uint64_t run_end = 0;
    };

    uint64_t left_in_run(uint64_t limit);
    void enter_run();
    Stride next_in_layout(uint64_t limit);
    Stride next_in_run(uint64_t limit);
    void skip_in_run(uint64_t size);
    void in_strides(uint64_t size, auto&& copy);

    const Layout* layout_;
    int64_t instance_;  // Where the current one begins.
    int64_t step_ = 0;  // To the next.
    size_t stride_ = 0;
    uint64_t block_ = 0;
    uint64_t passed_ = 0;  // Of that block.
    Nesting nesting_;
};

}  // namespace methane
