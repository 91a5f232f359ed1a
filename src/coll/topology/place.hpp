// One rank's view of its communicator's levels: its NUMA domain, its node and the network.
#pragma once

#include <memory>
#include <optional>

#include "coll/call/call.h"
#include "coll/topology/members.hpp"
#include "coll/topology/topology.hpp"

namespace methane::coll {

// Wherever a function takes a root, that rank leads the groups that it is in, and stands for them
// at the level above. Any other group is led by its lowest rank.
class Place {
public:
    // No rank reads more than about this many others' data in a step.
    static constexpr int max_fan_in = 16;

    // `domain_numbers` has one for each rank of this node, in their order, or is empty.
    Place(std::shared_ptr<const Topology> topology, int rank,
          std::span<const int> domain_numbers = {});

    [[nodiscard]] const Topology& topology() const { return *topology_; }
    [[nodiscard]] int size() const { return topology_->size(); }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int node() const { return node_; }

    [[nodiscard]] Members everyone() const { return {.size = size(), .self = rank_}; }
    [[nodiscard]] Members on_node(int root = METHANE_NO_RANK) const;
    // The rank with this index on each node.
    [[nodiscard]] Members across_nodes(int index, int root = METHANE_NO_RANK) const;

    // A node that one step can cover is not divided.
    [[nodiscard]] bool has_domains() const { return domains_.has_value(); }
    [[nodiscard]] Members in_domain(int root) const;
    [[nodiscard]] Members across_domains(int root) const;

private:
    // Its index among this node's ranks, or a negative number.
    [[nodiscard]] int index_on_node(int rank) const;

    std::shared_ptr<const Topology> topology_;
    int rank_;
    int node_;
    Members on_node_;
    std::optional<Topology> domains_;  // Takes this node for a job, and its domains for nodes.
    std::vector<int> by_domain_;       // This node's ranks, in the order of that.
};

}  // namespace methane::coll
