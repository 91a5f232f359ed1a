// The job's nodes, and who exchanges data with whom. A rank's work grows at most with the logarithm
// of the number of nodes.
#pragma once

#include <functional>
#include <map>

#include "link.hpp"

namespace methane::tools::check {

// A node's *leader* is its first rank. Leaders make the measurements, and other ranks sleep.
class Cluster {
public:
    // All ranks call it.
    explicit Cluster(Findings& findings);

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] bool leads() const { return place_ == 0; }
    [[nodiscard]] size_t nodes() const { return members_.size(); }
    [[nodiscard]] const std::vector<std::string>& hosts() const { return hosts_; }
    [[nodiscard]] size_t node_of(int rank) const { return node_of_.at(rank); }
    // As in "rank 4 on beta".
    [[nodiscard]] std::string name_of(int rank) const;

    // The nodes form a ring. Each rank has a target on the node that is `distance` ahead of its
    // own, and any number of origins, whose target it is. A leader's first origin is a leader.
    [[nodiscard]] int target(size_t distance = 1) const;
    [[nodiscard]] std::vector<int> origins(size_t distance = 1) const;
    Link& link(int partner);

    // The nodes also form pairs, which all work at the same time. A leader runs `exchange` with its
    // partner, and the first one also with the odd one out. One side of a pair is `first`.
    using Exchange = std::function<void(Link& link, bool first)>;
    void in_pairs(const Exchange& exchange);
    // Twice for each pair, so that each side is the first once.
    void both_ways(const Exchange& exchange);

    Findings& findings() { return findings_; }
    void record(Figure figure, uint64_t value) {
        findings_.samples.push_back({figure, value, rank_, -1});
    }
    // To be called while buffers are registered.
    void note_pinned();

    // All ranks call it. Rank 0 gets all parts in the order of their ranks.
    [[nodiscard]] std::string gather(std::string part) const;

private:
    Findings& findings_;
    int rank_ = 0;
    size_t place_ = 0;  // Of this rank on its node.
    std::vector<size_t> node_of_;
    std::vector<std::vector<int>> members_;  // Of each node.
    std::vector<std::string> hosts_;         // Of each node.
    std::map<int, Link> links_;
};

}  // namespace methane::tools::check
