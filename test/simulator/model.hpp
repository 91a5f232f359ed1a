// A machine that does not exist: where its ranks are, and what each step costs on it.
#pragma once

#include <cstdint>
#include <vector>

namespace methane::simulator {

// Times are in nanoseconds, and bandwidths in bytes per nanosecond, which are GB/s.
// docs/simulation.md says who pays what.
struct Model {
    double latency = 1000;
    double node_latency = 200;
    double overhead = 100;      // Of a core, for sending a message and for receiving one.
    double nic_bandwidth = 25;  // Of a node, in each direction.
    double copy_bandwidth = 5;  // Of a core, while all the others copy too.
    double combine_bandwidth = 5;
    int64_t eager_limit = 8192;  // If it is negative, every send waits for its receive.
};

struct Group {
    [[nodiscard]] int end() const { return first + size; }
    [[nodiscard]] bool has(int rank) const { return rank >= first && rank < end(); }

    int first;
    int size;
};

struct Machine {
    // Consecutive ranks fill each node, and each of its domains.
    static Machine regular(int nodes, int node_size, int domains_per_node = 1) {
        Machine machine;
        for (int rank = 0; rank < nodes * node_size; ++rank) {
            machine.nodes.push_back(rank / node_size);
            machine.domains.push_back(rank % node_size * domains_per_node / node_size);
        }
        return machine;
    }

    [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
    [[nodiscard]] Group group_of(int rank) const {
        return rank < split ? Group{0, split} : Group{split, size() - split};
    }
    // The other group of an intercommunicator, or else the rank's own.
    [[nodiscard]] Group peers_of(int rank) const { return group_of(rank < split ? split : 0); }

    std::vector<int> nodes;    // Of each rank, from 0 up.
    std::vector<int> domains;  // The NUMA domain of each rank.
    int split = 0;             // In an intercommunicator, the first rank of the second group.
};

}  // namespace methane::simulator
