// The members of a communicator, in an order that they all share.
#pragma once

#include "ch4/comm/communicator.hpp"
#include "ch4/directory.hpp"

namespace methane::ft {

// In an intercommunicator, one whole group comes before the other. It may outlive its communicator.
class Members {
public:
    explicit Members(const Communicator& comm)
        : local_(comm.local),
          remote_(comm.local != comm.remote ? comm.remote : nullptr),
          rank_(comm.rank),
          in_(comm.in.context),
          out_(comm.out.context) {}

    // Before any of the others.
    void order_groups(const Directory& directory) {
        const auto first_of = [&](const Group& group) {
            const Name name = directory.name_of(group[0]);
            return std::pair(name.world, name.rank);
        };
        local_start_ = remote_ && first_of(*remote_) < first_of(*local_) ? remote_->size() : 0;
    }

    [[nodiscard]] int size() const { return local_->size() + (remote_ ? remote_->size() : 0); }
    [[nodiscard]] int self() const { return local_start_ + rank_; }

    // Counts the local group first, and the remote one on from there.
    [[nodiscard]] int rank_of(int member) const {
        return (member - local_start_ + size()) % size();
    }
    [[nodiscard]] PeerId peer_of(int member) const {
        const int rank = rank_of(member);
        return rank < local_->size() ? (*local_)[rank] : (*remote_)[rank - local_->size()];
    }
    // Negative if it is none.
    [[nodiscard]] int member_of(PeerId peer) const {
        int rank = local_->rank_of(peer);
        if (rank < 0 && remote_ && (rank = remote_->rank_of(peer)) >= 0) {
            rank += local_->size();
        }
        return rank < 0 ? rank : (rank + local_start_) % size();
    }
    // By which that member knows the communicator.
    [[nodiscard]] uint32_t context_at(int member) const {
        return rank_of(member) < local_->size() ? in_ : out_;
    }
    [[nodiscard]] uint32_t context() const { return in_; }

private:
    std::shared_ptr<const Group> local_;
    std::shared_ptr<const Group> remote_;  // Null in an intracommunicator.
    int rank_;
    int local_start_ = 0;
    uint32_t in_;
    uint32_t out_;
};

}  // namespace methane::ft
