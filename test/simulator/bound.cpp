#include "simulator/bound.hpp"

#include <algorithm>
#include <cmath>

namespace methane::simulator {

using namespace coll;

namespace {

// The least time in which news from one rank can reach all. Gathering news from all to one is the
// same with time reversed.
//
// reached[t][k] is the most ranks that can know after t ticks, if one knows at the start and may
// tell at most k - 1 others of its node, directly or not. Its first message goes either to another
// node, or to a rank of its own, with which it then shares k. Each message between nodes is taken
// to find a node where none knows yet, and costs are rounded down. Both can only lower the result.
double time_to_reach_all(const Model& model, int nodes, int node_size) {
    const double tick = model.overhead / 2;
    const auto ticks = [&](double time) { return static_cast<int>(std::floor(time / tick)); };
    const int overhead = 2;
    const int near = 2 * overhead + ticks(model.node_latency);
    const int far = 2 * overhead + ticks(model.latency);
    std::vector<std::vector<int64_t>> reached;
    for (int time = 0;; ++time) {
        std::vector<int64_t> now(node_size + 1, 1);
        for (int room = 1; room <= node_size; ++room) {
            if (nodes > 1 && time >= far) {
                now[room] = reached[time - overhead][room] + reached[time - far][node_size];
            }
            for (int given = 1; given < room && time >= near; ++given) {
                now[room] = std::max(now[room], reached[time - overhead][room - given] +
                                                    reached[time - near][given]);
            }
        }
        if (now[node_size] >= int64_t{nodes} * node_size) {
            return time * tick;
        }
        reached.push_back(std::move(now));
    }
}

// What any algorithm must do, in bytes.
struct Needs {
    double through_nic;  // The busiest node's, in one direction.
    double moved;        // From rank to rank, in all.
    double combined;
};

Needs needs_of(Kind kind, double block, double nodes, double node_size) {
    const double ranks = nodes * node_size;
    const double others = (ranks - 1) * block;
    const double elsewhere = (ranks - node_size) * block;
    switch (kind) {
        case METHANE_BCAST:
            return {block, others, 0};
        case METHANE_REDUCE:
        case METHANE_SCAN:
            return {block, others, others};
        case METHANE_ALLREDUCE:
            return {2 * block * (nodes - 1) / nodes, 2 * others, others};
        case METHANE_GATHER:
        case METHANE_SCATTER:
            return {elsewhere, others, 0};
        case METHANE_ALLGATHER:
            return {elsewhere, ranks * others, 0};
        case METHANE_REDUCE_SCATTER_BLOCK:
            return {elsewhere, ranks * others, ranks * others};
        case METHANE_ALLTOALL:
            return {node_size * elsewhere, ranks * others, 0};
        default:
            return {};
    }
}

}  // namespace

Bounds::Bounds(const Model& model, int nodes, int node_size)
    : model_(model),
      nodes_(nodes),
      node_size_(node_size),
      latency_bound_(time_to_reach_all(model, nodes, node_size)) {}

// In a time T the NICs can deliver no more than their bandwidth allows. The cores must copy all
// other bytes that move, and combine, within T each.
Bound Bounds::of(Kind kind, uint64_t block) const {
    const Needs needs = needs_of(kind, static_cast<double>(block), nodes_, node_size_);
    const double ranks = nodes_ * node_size_;
    const double all_nics = nodes_ > 1 ? nodes_ * model_.nic_bandwidth : 0;
    const double combining = needs.combined / model_.combine_bandwidth;
    const double cores =
        std::max(combining / ranks, (combining + needs.moved / model_.copy_bandwidth) /
                                        (ranks + all_nics / model_.copy_bandwidth));
    const double nic =
        nodes_ > 1 ? 2 * model_.overhead + model_.latency + needs.through_nic / model_.nic_bandwidth
                   : 0;
    return std::max({Bound{latency_bound_, "latency"}, Bound{nic, "nic"}, Bound{cores, "cores"}},
                    [](const Bound& left, const Bound& right) { return left.time < right.time; });
}

}  // namespace methane::simulator
