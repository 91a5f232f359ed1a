// Owns objects by index, where most indices go unused and cost next to nothing.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace methane {

template <class Item>
class SparseTable {
public:
    [[nodiscard]] Item* find(size_t index) const {
        const size_t page = index / page_size;
        if (page >= pages_.size() || !pages_[page]) [[unlikely]] {
            return nullptr;
        }
        return (*pages_[page])[index % page_size].get();
    }

    Item& insert(size_t index, std::unique_ptr<Item> item) {
        pages_.resize(std::max(pages_.size(), index / page_size + 1));
        std::unique_ptr<Page>& page = pages_[index / page_size];
        if (!page) {
            page = std::make_unique<Page>();
        }
        return *((*page)[index % page_size] = std::move(item));
    }

private:
    static constexpr size_t page_size = 128;
    using Page = std::array<std::unique_ptr<Item>, page_size>;

    std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace methane
