#include "base/datatype/layout.hpp"

#include <algorithm>

#include "base/datatype/walk.hpp"

namespace methane {
namespace {

Walk walk_from(const methane_buffer& buffer, uint64_t offset) {
    Walk walk(static_cast<const Layout*>(buffer.packer));
    walk.skip(offset);
    return walk;
}

void pack_instances(const methane_buffer* from, uint64_t offset, void* to, uint64_t size) {
    walk_from(*from, offset)
        .pack(static_cast<const std::byte*>(from->base), {static_cast<std::byte*>(to), size});
}

void unpack_instances(const methane_buffer* to, uint64_t offset, const void* from, uint64_t size) {
    walk_from(*to, offset)
        .unpack(static_cast<std::byte*>(to->base), {static_cast<const std::byte*>(from), size});
}

}  // namespace

Layout::Layout(int64_t extent, uint32_t element_size, std::vector<Part> parts)
    : methane_packer{pack_instances, unpack_instances, element_size},
      extent_(extent),
      parts_(std::move(parts)) {
    starts_.reserve(parts_.size());
    for (const auto& [inner, offset, count, step] : parts_) {
        starts_.push_back(size_);
        size_ += count * inner->size();
        blocks_ += count * inner->blocks();
        for (const int64_t start : {offset, offset + static_cast<int64_t>(count - 1) * step}) {
            cover(start + inner->low(), start + inner->high());
        }
    }
}

void Layout::cover(int64_t low, int64_t high) {
    low_ = std::min(low_, low);
    high_ = std::max(high_, high);
}

void Layout::add(int64_t offset, uint64_t length) {
    if (length == 0) {
        return;
    }
    size_ += length;
    cover(offset, offset + static_cast<int64_t>(length));
    if (!strides_.empty()) {
        Stride& last = strides_.back();
        const int64_t previous = last.block(last.count - 1);
        if (previous + static_cast<int64_t>(last.length) == offset) {
            // It continues the last block, which leaves its stride and comes back longer.
            offset = previous;
            length += last.length;
            --blocks_;
            if (--last.count == 0) {
                strides_.pop_back();
                starts_.pop_back();
            }
        }
    }
    ++blocks_;
    if (!strides_.empty() && strides_.back().length == length) {
        Stride& last = strides_.back();
        last.step = last.count == 1 ? offset - last.offset : last.step;
        if (last.block(last.count) == offset) {
            ++last.count;
            return;
        }
    }
    strides_.push_back({offset, length, 1, 0});
    starts_.push_back(size_ - length);
}

void Layout::add(const Stride& blocks) {
    if (blocks.count <= 1 || blocks.length == 0 ||
        blocks.step == static_cast<int64_t>(blocks.length)) {
        return add(blocks.offset, blocks.size());
    }
    // The first may join the block before it, and the second the stride.
    add(blocks.offset, blocks.length);
    add(blocks.block(1), blocks.length);
    const Stride rest{blocks.block(2), blocks.length, blocks.count - 2, blocks.step};
    if (rest.count == 0) {
        return;
    }
    if (Stride& last = strides_.back(); last.count == 1 || last.step == rest.step) {
        last.count += rest.count;
        last.step = rest.step;
    } else {
        strides_.push_back(rest);
        starts_.push_back(size_);
    }
    size_ += rest.size();
    blocks_ += rest.count;
    cover(rest.block(rest.count - 1),
          rest.block(rest.count - 1) + static_cast<int64_t>(rest.length));
}

}  // namespace methane
