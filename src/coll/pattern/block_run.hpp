// A buffer's blocks as one run of bytes, so that one message can carry those of many ranks.
#pragma once

#include "coll/pattern/cuts.hpp"
#include "coll/task/stream.hpp"

namespace methane::coll {

// It is the packer of the buffers that it gives, so it outlives their use.
class BlockRun : methane_packer {
public:
    // `order` has the index of the block at each position, unless they are the same.
    BlockRun(Stream& stream, const Blocks& blocks, const int* order);
    BlockRun(const BlockRun&) = delete;
    BlockRun& operator=(const BlockRun&) = delete;

    // Of a buffer whose packer is one.
    static const BlockRun& of(const Buffer& buffer) {
        return *static_cast<const BlockRun*>(buffer.packer);
    }

    // The bytes of `count` blocks from a position on.
    [[nodiscard]] Range range(int position, int count = 1) const {
        return {start_of(position), start_of(position + count) - start_of(position)};
    }
    [[nodiscard]] Range all() const { return range(0, blocks_.count); }
    // Contiguous wherever it can be.
    [[nodiscard]] Buffer operator[](Range bytes) const;

    // Calls `visit(index of a block, its bytes among these)` for each block that has any of them.
    void each_block_in(Range bytes, auto&& visit) const {
        for (int position = bytes.size == 0 ? blocks_.count : position_at(bytes.start);
             position < blocks_.count && start_of(position) < bytes.end(); ++position) {
            if (const Range part = range(position) & bytes; part.size != 0) {
                visit(index_at(position), part);
            }
        }
    }

private:
    [[nodiscard]] uint64_t start_of(int position) const {
        return starts_ != nullptr ? starts_[position] : position * blocks_.each;
    }
    [[nodiscard]] int index_at(int position) const {
        return order_ != nullptr ? order_[position] : position;
    }
    [[nodiscard]] int position_at(uint64_t offset) const;
    void move(uint64_t offset, Bytes packed, bool packing) const;

    const Blocks& blocks_;
    const int* order_;
    uint64_t* starts_ = nullptr;  // Unless all blocks have one size.
    Buffer whole_{};              // If the blocks follow each other in one buffer.
};

}  // namespace methane::coll
