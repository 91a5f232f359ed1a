#include "coll/pattern/block_run.hpp"

namespace methane::coll {

BlockRun::BlockRun(Stream& stream, const Blocks& blocks, const int* order)
    : methane_packer{[](const Buffer* from, uint64_t offset, void* to, uint64_t room) {
                         of(*from).move(offset, {static_cast<std::byte*>(to), room}, true);
                     },
                     [](const Buffer* to, uint64_t offset, const void* from, uint64_t size) {
                         of(*to).move(
                             offset, contents(buffer_at(static_cast<const std::byte*>(from), size)),
                             false);
                     },
                     1},
      blocks_(blocks),
      order_(order) {
    if (blocks.list == nullptr) {
        whole_ = order == nullptr ? blocks.whole : Buffer{};
        return;
    }
    starts_ = stream.array<uint64_t>(blocks.count + 1).data();
    starts_[0] = 0;
    std::byte* base = nullptr;
    bool adjacent = true;
    for (int position = 0; position < blocks.count; ++position) {
        const methane_block& one = blocks.list[index_at(position)];
        base = starts_[position] == 0 ? static_cast<std::byte*>(one.base) : base;
        adjacent &=
            one.size == 0 || (one.packer == nullptr && one.base == base + starts_[position]);
        starts_[position + 1] = starts_[position] + one.size;
    }
    whole_ = adjacent ? buffer_at(base, all().size) : Buffer{};
}

int BlockRun::position_at(uint64_t offset) const {
    if (starts_ == nullptr) {
        return static_cast<int>(offset / blocks_.each);
    }
    return static_cast<int>(std::upper_bound(starts_, starts_ + blocks_.count, offset) - starts_) -
           1;
}

Buffer BlockRun::operator[](Range bytes) const {
    if (bytes.size == 0) {
        return {};
    }
    if (whole_.size != 0) {
        return slice(whole_, bytes);
    }
    const int position = position_at(bytes.start);
    if (const Range own = range(position); bytes.end() <= own.end()) {
        return slice(block(blocks_, index_at(position)), bytes.within(own));
    }
    return {nullptr, bytes.size, this, bytes.start};
}

void BlockRun::move(uint64_t offset, Bytes packed, bool packing) const {
    const Range bytes{offset, packed.size()};
    each_block_in(bytes, [&](int /*index*/, Range part) {
        const Buffer here = (*this)[part];
        const Buffer there = buffer_at(packed.data(), part.within(bytes));
        packing ? copy(there, here) : copy(here, there);
    });
}

}  // namespace methane::coll
