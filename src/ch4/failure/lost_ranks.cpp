#include "ch4/failure/lost_ranks.hpp"

#include "base/log.hpp"
#include "ch4/shm/posix/node.hpp"

namespace methane::failure {

bool LostRanks::on_node(PeerId peer) const { return node_ != nullptr && node_->rank_of(peer); }

void LostRanks::declare_lost(Loss loss) {
    std::unique_lock lock(mutex_);
    const Loss*& known = by_peer_[loss.peer];
    if (known == nullptr) {
        known = &losses_.emplace_back(std::move(loss));
        // Sequentially consistent, so that `wake_` cannot look for sleepers first.
        count_.store(static_cast<uint32_t>(losses_.size()));
        const Loss& added = *known;
        lock.unlock();
        if (added.finalized) {
            METHANE_LOG(failure, debug, "peer %u %s", added.peer, added.cause.c_str());
        } else {
            METHANE_LOG(failure, warn, "peer %u is lost: it %s", added.peer, added.cause.c_str());
        }
        wake_();
    }
}

void LostRanks::check_node(bool suspicion) {
    if (suspicion && node_ != nullptr) {
        node_->suspect_death();
    }
    const uint32_t deaths = node_ == nullptr ? 0 : node_->check_liveness();
    if (deaths != deaths_reported_.load()) {
        for (const PeerId peer : node_->dead_peers()) {
            declare_lost({peer, false, host_name(), "ended without finalizing"});
        }
        deaths_reported_.store(deaths);
    }
}

const Loss& LostRanks::loss(uint32_t index) const {
    const std::lock_guard lock(mutex_);
    return losses_[index];
}

std::string LostRanks::describe(PeerId peer) {
    check_node();
    std::unique_lock lock(mutex_);
    const auto known = by_peer_.find(peer);
    // A window's other members may bring word of a loss before the notice has come here.
    Loss loss = known != by_peer_.end() && known->second != nullptr
                    ? *known->second
                    : Loss{peer, false, "", "has died or is cut off"};
    lock.unlock();
    if (loss.host.empty()) {
        loss.host =
            on_node(peer) ? host_name() : directory_.card_of(peer).value_or(BusinessCard()).host;
    }
    return directory_.describe(peer) + (loss.host.empty() ? "" : " on host " + loss.host) + " " +
           loss.cause;
}

}  // namespace methane::failure
