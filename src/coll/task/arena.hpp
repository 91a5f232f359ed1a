// Memory for the frames of coroutines and for their scratch space, taken and given back as a stack.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace methane::coll {

// Keeps blocks for the next collective, up to a bound. All communicators of a VCI share one.
class BlockPool {
public:
    static constexpr size_t alignment = 64;

    BlockPool() = default;
    BlockPool(const BlockPool&) = delete;
    BlockPool& operator=(const BlockPool&) = delete;
    ~BlockPool();

    std::byte* take(size_t size);
    void give_back(std::byte* block, size_t size);

    // The most bytes that have been out at once.
    [[nodiscard]] size_t peak() const { return peak_; }

private:
    struct Spare {
        Spare* next;
    };
    static constexpr size_t max_pooled = size_t{1} << 20;  // Up to this, sizes are powers of two.
    static constexpr size_t max_spare = size_t{8} << 20;

    std::array<Spare*, 21> spares_{};  // By the logarithm of their size.
    size_t spare_ = 0;
    size_t out_ = 0;
    size_t peak_ = 0;
};

// It runs no destructors.
class Arena {
    struct Held {
        Held* previous;
        std::byte* block;
        size_t size;
    };

public:
    // All that was allocated after a mark goes when the arena is rewound to it.
    struct Mark {
        Held* held = nullptr;
        std::byte* next = nullptr;
        std::byte* end = nullptr;
    };

    [[nodiscard]] const Mark& mark() const { return top_; }

    // What fills a cache line starts on one.
    std::byte* allocate(BlockPool& pool, size_t size) {
        const size_t alignment = size < BlockPool::alignment ? 16 : BlockPool::alignment;
        const size_t gap = -reinterpret_cast<uintptr_t>(top_.next) & (alignment - 1);
        if (size > max_small || gap + size >= static_cast<size_t>(top_.end - top_.next))
            [[unlikely]] {
            return allocate_block(pool, size);
        }
        top_.next += gap + size;
        return top_.next - size;
    }

    void rewind(BlockPool& pool, const Mark& mark) {
        while (top_.held != mark.held) {
            const Held held = *top_.held;
            top_.held = held.previous;
            pool.give_back(held.block, held.size);
        }
        top_ = mark;
    }

private:
    static constexpr size_t block_size = 8192;
    static constexpr size_t max_small = block_size / 4;  // Anything larger has a block of its own.

    std::byte* allocate_block(BlockPool& pool, size_t size);

    Mark top_;
};

}  // namespace methane::coll
