#include "base/datatype/walk.hpp"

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

// Leaves `place` to count from the start of the stride or part that it returns.
size_t find_start(const Layout& layout, uint64_t& place) {
    const std::span<const uint64_t> starts = layout.starts();
    const size_t index = std::ranges::upper_bound(starts, place) - starts.begin() - 1;
    place -= starts[index];
    return index;
}

}  // namespace

void gather(std::byte* to, const std::byte* base, const Stride& from) {
    copy_stride(to, static_cast<int64_t>(from.length), base + from.offset, from.step, from);
}

void scatter(std::byte* base, const Stride& to, const std::byte* from) {
    copy_stride(base + to.offset, to.step, from, static_cast<int64_t>(to.length), to);
}

uint64_t Walk::left_in_run(uint64_t limit) {
    if (nesting_.root == nullptr) [[likely]] {
        return limit;
    }
    if (nesting_.place >= nesting_.run_end) {
        enter_run();
    }
    return std::min(limit, nesting_.run_end - nesting_.place);
}

[[gnu::noinline]] void Walk::enter_run() {
    layout_ = nesting_.root;
    instance_ = nesting_.start;
    step_ = layout_->extent();
    uint64_t within = nesting_.place;
    while (!layout_->parts().empty()) {
        instance_ += static_cast<int64_t>(within / layout_->size()) * step_;
        within %= layout_->size();
        const Layout::Part& part = layout_->parts()[find_start(*layout_, within)];
        layout_ = part.inner.get();
        instance_ += part.offset;
        step_ = part.step;
        nesting_.run_end = nesting_.place - within + part.count * layout_->size();
    }
    stride_ = block_ = passed_ = 0;
    skip_in_run(within);
}

Stride Walk::next_in_layout(uint64_t limit) {
    const Stride blocks = next_in_run(left_in_run(limit));
    nesting_.place += blocks.size();
    return blocks;
}

Stride Walk::next_in_run(uint64_t limit) {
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
        part.step = step_;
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
            instance_ += step_;
        }
    }
    return part;
}

void Walk::skip(uint64_t size) {
    nesting_.place += size;
    if (layout_ == nullptr) {
        instance_ += static_cast<int64_t>(size);
    } else if (nesting_.root == nullptr || nesting_.place < nesting_.run_end) {
        skip_in_run(size);
    }
}

void Walk::skip_in_run(uint64_t size) {
    if (size == 0) {
        return;
    }
    const std::span<const Stride> strides = layout_->strides();
    uint64_t place = layout_->starts()[stride_] + block_ * strides[stride_].length + passed_ + size;
    instance_ += static_cast<int64_t>(place / layout_->size()) * step_;
    place %= layout_->size();
    stride_ = find_start(*layout_, place);
    block_ = place / strides[stride_].length;
    passed_ = place % strides[stride_].length;
}

// `copy` takes some blocks, the offset of their instance, and their place among the `size` bytes.
[[gnu::always_inline]] inline void Walk::in_strides(uint64_t size, auto&& copy) {
    for (uint64_t done = 0; done != size;) {
        const Stride first = next(size - done);
        copy(first, 0, done);
        done += first.size();
        if (layout_ == nullptr || layout_->blocks() == 1 || block_ != 0 || passed_ != 0) {
            continue;
        }
        // Whole strides, with the place in registers.
        const uint64_t begin = done;
        const uint64_t end = done + left_in_run(size - done);
        const std::span<const Stride> strides = layout_->strides();
        const int64_t step = step_;
        size_t index = stride_;
        int64_t instance = instance_;
        while (strides[index].size() <= end - done) {
            const Stride whole = strides[index];
            copy(whole, instance, done);
            done += whole.size();
            if (++index == strides.size()) {
                index = 0;
                instance += step;
            }
        }
        stride_ = index;
        instance_ = instance;
        nesting_.place += done - begin;
    }
}

[[gnu::flatten]] void Walk::pack(const std::byte* base, Bytes to) {
    in_strides(to.size(), [&](const Stride& blocks, int64_t instance, uint64_t done) {
        gather(to.data() + done, base + instance, blocks);
    });
}

[[gnu::flatten]] void Walk::unpack(std::byte* base, ConstBytes from) {
    in_strides(from.size(), [&](const Stride& blocks, int64_t instance, uint64_t done) {
        scatter(base + instance, blocks, from.data() + done);
    });
}

}  // namespace methane
