#include "base/datatype/layout.hpp"

#include <algorithm>

namespace methane {
namespace {

// A `Fixed` length other than zero lets the compiler move each block in one instruction.
template <size_t Fixed>
void copy_blocks(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                 uint64_t length, uint64_t count) {
#pragma GCC unroll 4
    for (; count > 0; --count, to += to_step, from += from_step) {
        if constexpr (Fixed != 0) {
            std::memcpy(to, from, Fixed);
        } else {
            copy_bytes(to, {from, length});
        }
    }
}

auto copier(uint64_t length) {
    switch (length) {
        case 1:
            return copy_blocks<1>;
        case 2:
            return copy_blocks<2>;
        case 4:
            return copy_blocks<4>;
        case 8:
            return copy_blocks<8>;
        case 16:
            return copy_blocks<16>;
        default:
            return copy_blocks<0>;
    }
}

// An irregular datatype has strides of a block or two, which are not worth a call.
[[gnu::always_inline]] inline void copy_stride(std::byte* to, int64_t to_step,
                                               const std::byte* from, int64_t from_step,
                                               const Stride& shape) {
    if (shape.count > 2) {
        copier(shape.length)(to, to_step, from, from_step, shape.length, shape.count);
        return;
    }
    if (shape.count != 0) {
        copy_bytes(to, {from, shape.length});
    }
    if (shape.count == 2) {
        copy_bytes(to + to_step, {from + from_step, shape.length});
    }
}

Walk walk_from(const methane_buffer& buffer, uint64_t offset) {
    Walk walk(static_cast<const Layout*>(buffer.packer));
    walk.skip(offset);
    return walk;
}

}  // namespace

void gather(std::byte* to, const std::byte* base, const Stride& from) {
    copy_stride(to, static_cast<int64_t>(from.length), base + from.offset, from.step, from);
}

void scatter(std::byte* base, const Stride& to, const std::byte* from) {
    copy_stride(base + to.offset, to.step, from, static_cast<int64_t>(to.length), to);
}

Layout::Layout(int64_t extent)
    : methane_packer{
          [](const methane_buffer* from, uint64_t offset, void* to, uint64_t room) {
              walk_from(*from, offset)
                  .pack(static_cast<const std::byte*>(from->base),
                        {static_cast<std::byte*>(to), room});
              return static_cast<int64_t>(room);
          },
          [](const methane_buffer* to, uint64_t offset, const void* from, uint64_t size) {
              walk_from(*to, offset)
                  .unpack(static_cast<std::byte*>(to->base),
                          {static_cast<const std::byte*>(from), size});
              return static_cast<int64_t>(size);
          }},
      extent_(extent) {}

void Layout::add(int64_t offset, uint64_t length) {
    if (length == 0) {
        return;
    }
    size_ += length;
    low_ = std::min(low_, offset);
    high_ = std::max(high_, offset + static_cast<int64_t>(length));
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

Stride Walk::next_in_layout(uint64_t limit) {
    const std::span<const Stride> strides = layout_->strides();
    const Stride& current = strides[stride_];
    Stride part{instance_ + current.block(block_) + static_cast<int64_t>(passed_),
                std::min(current.length - passed_, limit), 1, current.step};
    if (part.length < current.length) {
        passed_ += part.length;
        if (passed_ < current.length) {
            return part;
        }
        passed_ = 0;
    } else if (layout_->blocks() == 1) {
        // The instances themselves make a stride.
        part.count = limit / part.length;
        part.step = layout_->extent();
        instance_ = instance_ + static_cast<int64_t>(part.count) * part.step;
        return part;
    } else {
        const uint64_t left = current.count - block_;
        part.count = left * part.length <= limit ? left : limit / part.length;
    }
    block_ += part.count;
    if (block_ == current.count) {
        block_ = 0;
        if (++stride_ == strides.size()) {
            stride_ = 0;
            instance_ += layout_->extent();
        }
    }
    return part;
}

void Walk::skip(uint64_t size) {
    if (layout_ == nullptr || size == 0) {
        instance_ += static_cast<int64_t>(size);
        return;
    }
    const std::span<const uint64_t> starts = layout_->starts();
    uint64_t place = starts[stride_] + block_ * layout_->strides()[stride_].length + passed_ + size;
    instance_ += static_cast<int64_t>(place / layout_->size()) * layout_->extent();
    place %= layout_->size();
    stride_ = std::ranges::upper_bound(starts, place) - starts.begin() - 1;
    place -= starts[stride_];
    block_ = place / layout_->strides()[stride_].length;
    passed_ = place % layout_->strides()[stride_].length;
}

// `copy` takes each part, the offset of its instance, and its place among the `size` bytes.
[[gnu::always_inline]] inline void Walk::in_parts(uint64_t size, auto&& copy) {
    for (uint64_t done = 0; done != size;) {
        const Stride part = next(size - done);
        copy(part, 0, done);
        done += part.size();
        if (layout_ == nullptr || layout_->blocks() == 1 || block_ != 0 || passed_ != 0) {
            continue;
        }
        // Whole strides, with the place in registers.
        const std::span<const Stride> strides = layout_->strides();
        size_t index = stride_;
        int64_t instance = instance_;
        while (strides[index].size() <= size - done) {
            const Stride whole = strides[index];
            copy(whole, instance, done);
            done += whole.size();
            if (++index == strides.size()) {
                index = 0;
                instance += layout_->extent();
            }
        }
        stride_ = index;
        instance_ = instance;
    }
}

[[gnu::flatten]] void Walk::pack(const std::byte* base, Bytes to) {
    in_parts(to.size(), [&](const Stride& part, int64_t instance, uint64_t done) {
        gather(to.data() + done, base + instance, part);
    });
}

[[gnu::flatten]] void Walk::unpack(std::byte* base, ConstBytes from) {
    in_parts(from.size(), [&](const Stride& part, int64_t instance, uint64_t done) {
        scatter(base + instance, part, from.data() + done);
    });
}

}  // namespace methane
