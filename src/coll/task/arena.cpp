#include "coll/task/arena.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace methane::coll {

BlockPool::~BlockPool() {
    for (Spare* next : spares_) {
        while (next != nullptr) {
            operator delete (std::exchange(next, next->next), std::align_val_t{alignment});
        }
    }
}

std::byte* BlockPool::take(size_t size) {
    void* block = nullptr;
    if (size <= max_pooled) {
        size = std::bit_ceil(size);
        if (Spare*& first = spares_[std::countr_zero(size)]; first != nullptr) {
            block = std::exchange(first, first->next);
            spare_ -= size;
        }
    }
    block = block != nullptr ? block : operator new (size, std::align_val_t{alignment});
    out_ += size;
    peak_ = std::max(peak_, out_);
    return static_cast<std::byte*>(block);
}

void BlockPool::give_back(std::byte* block, size_t size) {
    size = size <= max_pooled ? std::bit_ceil(size) : size;
    out_ -= size;
    if (size > max_pooled || spare_ + size > max_spare) {
        operator delete (block, std::align_val_t{alignment});
        return;
    }
    Spare*& first = spares_[std::countr_zero(size)];
    first = new (block) Spare{first};
    spare_ += size;
}

std::byte* Arena::allocate_block(BlockPool& pool, size_t size) {
    if (size > max_small) {
        std::byte* record = allocate(pool, sizeof(Held));
        top_.held = new (record) Held{top_.held, pool.take(size), size};
        return top_.held->block;
    }
    std::byte* block = pool.take(block_size);
    std::byte* start = block + BlockPool::alignment;
    top_ = {new (block) Held{top_.held, block, block_size}, start + size, block + block_size};
    return start;
}

}  // namespace methane::coll
