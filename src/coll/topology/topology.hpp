// Which of a communicator's ranks share a node. It is the same on all of them.
#pragma once

#include <span>
#include <vector>

namespace methane::coll {

// Nodes are numbered in the order of their lowest ranks. A rank's position is its place in the list
// that has the ranks of node 0 in ascending order, then those of node 1, and so on.
class Topology {
public:
    // Each rank is a node of its own.
    explicit Topology(int size) : size_(size), nodes_(size) {}
    // Takes any number for each rank's node.
    explicit Topology(std::span<const int> node_numbers);

    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] int nodes() const { return nodes_; }
    [[nodiscard]] int smallest_node() const { return smallest_node_; }
    [[nodiscard]] int largest_node() const { return largest_node_; }
    // Whether each rank's position is that rank.
    [[nodiscard]] bool in_rank_order() const { return order_.empty(); }

    // The position of a node's first rank. That of the node after the last is the size.
    [[nodiscard]] int start_of(int node) const { return starts_.empty() ? node : starts_[node]; }
    [[nodiscard]] int size_of(int node) const { return start_of(node + 1) - start_of(node); }
    [[nodiscard]] int rank_at(int position) const {
        return order_.empty() ? position : order_[position];
    }
    [[nodiscard]] int position_of(int rank) const {
        return order_.empty() ? rank : positions_[rank];
    }
    [[nodiscard]] int node_of(int rank) const;

    // For `Members`. Each is null if it would only count up from zero.
    [[nodiscard]] const int* order() const { return order_.empty() ? nullptr : order_.data(); }
    [[nodiscard]] const int* starts() const { return starts_.empty() ? nullptr : starts_.data(); }

private:
    int size_;
    int nodes_ = 0;
    int smallest_node_ = 1;
    int largest_node_ = 1;
    std::vector<int> starts_;
    std::vector<int> order_;
    std::vector<int> positions_;
};

}  // namespace methane::coll
