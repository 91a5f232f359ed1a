// Maps the ranks of a communicator to peers.
#pragma once

#include <vector>

#include "base/peer.hpp"

namespace methane {

// Evenly spaced peers, the usual case, need no table.
class Group final : public PeerSet {
public:
    explicit Group(int size) : size_(size) {}  // The first peers.
    explicit Group(std::vector<PeerId> peers);

    [[nodiscard]] int size() const { return size_; }

    [[nodiscard]] PeerId operator[](int rank) const {
        return table_.empty() ? first_ + stride_ * static_cast<PeerId>(rank) : table_[rank];
    }

    // Negative if the peer is no member. Searches the table, if there is one.
    [[nodiscard]] int rank_of(PeerId peer) const;
    [[nodiscard]] bool contains(PeerId peer) const override { return rank_of(peer) >= 0; }

private:
    PeerId first_ = 0;
    PeerId stride_ = 1;  // Wraps around for a descending group.
    int size_;
    std::vector<PeerId> table_;
};

}  // namespace methane
