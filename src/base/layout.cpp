#include "base/layout.hpp"

#include <algorithm>

namespace methane {
namespace {

// A `Fixed` length other than zero lets the compiler move each block in one instruction.
template <size_t Fixed>
void copy_blocks(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                 uint64_t length, uint64_t count) {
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

}  // namespace

void gather(std::byte* to, const std::byte* base, const Stride& from) {
    copier(from.length)(to, static_cast<int64_t>(from.length), base + from.offset, from.step,
                        from.length, from.count);
}

void scatter(std::byte* base, const Stride& to, const std::byte* from) {
    copier(to.length)(base + to.offset, to.step, from, static_cast<int64_t>(to.length), to.length,
                      to.count);
}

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
}

Stride Walk::next_in_layout(uint64_t most) {
    const std::span<const Stride> strides = layout_->strides();
    const Stride& current = strides[stride_];
    Stride part{instance_ + current.block(block_) + static_cast<int64_t>(passed_),
                std::min(current.length - passed_, most), 1, current.step};
    if (part.length < current.length) {
        passed_ += part.length;
        if (passed_ < current.length) {
            return part;
        }
        passed_ = 0;
    } else if (layout_->blocks() == 1) {
        // The instances themselves make a stride.
        part.count = most / part.length;
        part.step = layout_->extent();
        instance_ = instance_ + static_cast<int64_t>(part.count) * part.step;
        return part;
    } else {
        const uint64_t left = current.count - block_;
        part.count = left * part.length <= most ? left : most / part.length;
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
    while (size != 0) {
        size -= next(size).size();
    }
}

void Walk::pack(const std::byte* base, Bytes to) {
    while (!to.empty()) {
        const Stride part = next(to.size());
        gather(to.data(), base, part);
        to = to.subspan(part.size());
    }
}

void Walk::unpack(std::byte* base, ConstBytes from) {
    while (!from.empty()) {
        const Stride part = next(from.size());
        scatter(base, part, from.data());
        from = from.subspan(part.size());
    }
}

}  // namespace methane
