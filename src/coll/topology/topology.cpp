#include "coll/topology/topology.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace methane::coll {

Topology::Topology(std::span<const int> node_numbers)
    : size_(static_cast<int>(node_numbers.size())), starts_{0} {
    std::unordered_map<int, int> nodes;
    std::vector<int> node_of_rank(size_);
    for (int rank = 0; rank < size_; ++rank) {
        const bool as_before = rank > 0 && node_numbers[rank] == node_numbers[rank - 1];
        const int node = as_before ? node_of_rank[rank - 1]
                                   : nodes.try_emplace(node_numbers[rank], nodes_).first->second;
        if (node == nodes_) {
            ++nodes_;
            starts_.push_back(0);
        }
        ++starts_[node + 1];
        node_of_rank[rank] = node;
    }
    smallest_node_ = *std::min_element(starts_.begin() + 1, starts_.end());
    largest_node_ = *std::max_element(starts_.begin() + 1, starts_.end());
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    if (!std::ranges::is_sorted(node_of_rank)) {
        std::vector<int> next = starts_;
        order_.resize(size_);
        positions_.resize(size_);
        for (int rank = 0; rank < size_; ++rank) {
            positions_[rank] = next[node_of_rank[rank]]++;
            order_[positions_[rank]] = rank;
        }
    }
}

int Topology::node_of(int rank) const {
    if (starts_.empty()) {
        return rank;
    }
    const auto next = std::ranges::upper_bound(starts_, position_of(rank));
    return static_cast<int>(next - starts_.begin()) - 1;
}

}  // namespace methane::coll
