// Objects of one type, recycled so that a steady stream of them allocates nothing.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace methane {

// Its owner destroys every object that needs it before the pool goes.
template <class Item>
class Pool {
public:
    // Makes sure that the next `make` cannot fail.
    void reserve() {
        if (free_ == nullptr) [[unlikely]] {
            grow();
        }
    }

    Item& make() {
        reserve();
        Cell* cell = free_;
        free_ = cell->next;
        return *new (cell) Item;
    }

    void destroy(Item& item) {
        item.~Item();
        release(*new (&item) Cell);
    }

private:
    union Cell {
        Cell* next;
        alignas(Item) std::array<std::byte, sizeof(Item)> storage;
    };
    using Block = std::array<Cell, 64>;

    void release(Cell& cell) {
        cell.next = free_;
        free_ = &cell;
    }

    [[gnu::noinline]] void grow() {
        for (Cell& cell : *blocks_.emplace_back(std::make_unique_for_overwrite<Block>())) {
            release(cell);
        }
    }

    Cell* free_ = nullptr;
    std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace methane
