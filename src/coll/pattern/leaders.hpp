// Divides the other nodes among a node's ranks, so that an allgather or a reduce-scatter needs only
// one step over the network.
#pragma once

#include "coll/pattern/block_run.hpp"

namespace methane::coll {

// A node has a leader for each node, or as many as it has ranks. Each leader swaps with a range of
// nodes, and acts for a group of its own node's ranks. The ranges and the groups are in order.
//
// A section is the part of the run that has one node's blocks.
class Leaders {
public:
    // The run is in the order of the nodes.
    Leaders(const Place& place, const BlockRun& run)
        : topology_(place.topology()),
          run_(run),
          here_(place.node()),
          node_(place.on_node()),
          count_(count_on(here_)),
          stride_(node_.size / count_) {}

    [[nodiscard]] const Members& node() const { return node_; }
    [[nodiscard]] bool leads() const { return node_.self % stride_ == 0 && index() < count_; }
    [[nodiscard]] Members all() const { return node_.every(0, stride_, count_); }
    // The rank that acts for this one.
    [[nodiscard]] int own() const { return all()[part_with(node_.self, node_.size, count_)]; }

    [[nodiscard]] Range section(int node) const {
        return run_.range(topology_.start_of(node), topology_.size_of(node));
    }
    [[nodiscard]] Range own_section() const { return section(here_); }

    // These two are for `Cuts`. Where the sections begin that each rank of this node swaps.
    [[nodiscard]] auto swapped_by_rank() const {
        return [this](uint64_t member) {
            const int leader = std::min(static_cast<int>(divide_up(member, stride_)), count_);
            return run_.range(topology_.start_of(first_node_of(leader)), 0).start;
        };
    }
    // Where each leader's group begins in this node's section.
    [[nodiscard]] auto groups() const {
        return [this](uint64_t leader) {
            return run_.range(node_.offset, first_member_of(static_cast<int>(leader))).size;
        };
    }

    // The rest is for a leader.
    [[nodiscard]] int first_node() const { return first_node_of(index()); }
    [[nodiscard]] int nodes() const { return first_node_of(index() + 1) - first_node(); }

    // Calls `visit(node, its leader for this node)`. Not all nodes begin with the same.
    void each_node(auto&& visit) const {
        for (int turn = 0; turn < nodes(); ++turn) {
            const int node = first_node() + (here_ + turn) % nodes();
            const int leader = part_with(here_, topology_.nodes(), count_on(node));
            const int stride = topology_.size_of(node) / count_on(node);
            visit(node, topology_.rank_at(topology_.start_of(node) + leader * stride));
        }
    }
    // Calls `visit(rank, its block)` for each of the group that has any bytes.
    void each_in_group(auto&& visit) const {
        for (int member = first_member_of(index()); member < first_member_of(index() + 1);
             ++member) {
            if (const Range block = run_.range(node_.offset + member); block.size != 0) {
                visit(node_[member], block);
            }
        }
    }

private:
    // Of so many items that are cut into parts.
    static int start_of_part(int64_t part, int items, int parts) {
        return static_cast<int>(divide_up(part * items, parts));
    }
    static int part_with(int64_t item, int items, int parts) {
        return static_cast<int>(item * parts / items);
    }

    [[nodiscard]] int count_on(int node) const {
        return std::min(topology_.size_of(node), topology_.nodes());
    }
    [[nodiscard]] int index() const { return node_.self / stride_; }
    [[nodiscard]] int first_node_of(int leader) const {
        return start_of_part(leader, topology_.nodes(), count_);
    }
    [[nodiscard]] int first_member_of(int leader) const {
        return start_of_part(leader, node_.size, count_);
    }

    const Topology& topology_;
    const BlockRun& run_;
    int here_;
    Members node_;
    int count_;
    int stride_;
};

}  // namespace methane::coll
