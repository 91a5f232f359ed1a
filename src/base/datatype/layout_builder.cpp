#include "base/datatype/layout_builder.hpp"

#include <utility>

namespace methane {
namespace {

// So many blocks are copied, since a walk takes about as long to enter a part as to pass them.
constexpr uint64_t max_unrolled = 16;

class LayoutBuilder {
public:
    explicit LayoutBuilder(const methane_level& level) : level_(level) {}

    void add(const Stride& blocks) { flat().add(blocks); }

    void add(const Layout::Part& part) {
        const std::span<const Stride> strides = part.inner->strides();
        if (part.count == 0 || part.inner->size() == 0) {
            return;
        }
        if (strides.size() == 1 && strides[0].count == 1) {
            add(Stride{part.offset + strides[0].offset, strides[0].length, part.count, part.step});
        } else if (strides.size() == 1 &&
                   strides[0].block(strides[0].count) == strides[0].offset + part.step) {
            add(Stride{part.offset + strides[0].offset, strides[0].length,
                       part.count * strides[0].count, strides[0].step});
        } else if (!strides.empty() && part.count <= max_unrolled / part.inner->blocks()) {
            unroll(part);
        } else {
            end_flat();
            parts_.push_back(part);
        }
    }

    // A block of `length` of the level's instances.
    void add_block(int64_t offset, uint64_t length) {
        if (level_.inner == nullptr) {
            flat().add(offset, length * level_.unit);
        } else {
            add(Layout::Part{level_.inner->shape, offset, length, level_.inner->shape->extent()});
        }
    }

    std::shared_ptr<Layout> finish() {
        if (parts_.empty()) {
            flat();
            return std::move(flat_);
        }
        end_flat();
        return std::make_shared<Layout>(level_.extent, level_.element, std::move(parts_));
    }

private:
    Layout& flat() {
        if (!flat_) {
            flat_ = std::make_shared<Layout>(level_.extent, level_.element);
        }
        return *flat_;
    }

    void end_flat() {
        if (flat_ && flat_->size() != 0) {
            parts_.push_back({std::exchange(flat_, nullptr), 0, 1, 0});
        }
    }

    void unroll(const Layout::Part& part) {
        for (int64_t instance = 0; instance < static_cast<int64_t>(part.count); ++instance) {
            for (Stride blocks : part.inner->strides()) {
                blocks.offset += part.offset + instance * part.step;
                add(blocks);
            }
        }
    }

    const methane_level& level_;
    std::shared_ptr<Layout> flat_;  // What has come since the last of the parts.
    std::vector<Layout::Part> parts_;
};

}  // namespace

std::shared_ptr<Layout> make_layout(const methane_level& level) {
    LayoutBuilder whole(level);
    if (level.offsets != nullptr) {
        for (uint64_t block = 0; block < level.count; ++block) {
            whole.add_block(level.offsets[block],
                            level.lengths != nullptr ? level.lengths[block] : level.length);
        }
    } else if (level.inner == nullptr) {
        whole.add(Stride{0, level.length * level.unit, level.count, level.step});
    } else if (level.length == 1) {
        whole.add(Layout::Part{level.inner->shape, 0, level.count, level.step});
    } else {
        LayoutBuilder block(level);
        block.add_block(0, level.length);
        whole.add(Layout::Part{block.finish(), 0, level.count, level.step});
    }
    return whole.finish();
}

}  // namespace methane
