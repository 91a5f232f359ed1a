// Declares processes lost, and is the one record of which are, and why.
//
// It hears from three sources: the node's kernel, the networks when a link breaks, and the
// heartbeat protocol. A process that is only stopped is not lost.
#pragma once

#include <atomic>
#include <deque>

#include "ch4/directory.hpp"

namespace methane::shm {
class Node;
}

namespace methane::failure {

struct Loss {
    PeerId peer;
    bool finalized;    // Which is no failure in itself.
    std::string host;  // Empty if the peer's business card has to tell.
    std::string cause;
};

// Any thread may use it, with any lock held.
class LostRanks {
public:
    // `wake` follows each new loss, in any thread. `node` may be null.
    LostRanks(Directory& directory, const shm::Node* node, std::function<void()> wake)
        : directory_(directory), node_(node), wake_(std::move(wake)) {}

    // The first cause for a peer stands.
    void declare_lost(Loss loss);
    // Asks the kernel about this node's ranks. Unless there is a `suspicion`, it does not if one of
    // them has just done so.
    void check_node(bool suspicion = false);
    // Such a peer is lost only by that word, since it shares memory with this process.
    [[nodiscard]] bool on_node(PeerId peer) const;

    [[nodiscard]] uint32_t losses() const { return count_.load(std::memory_order_acquire); }
    // In the order of their finding.
    [[nodiscard]] const Loss& loss(uint32_t index) const;
    // Names the peer's rank and host, and the cause.
    [[nodiscard]] std::string describe(PeerId peer);

protected:
    Directory& directory_;

private:
    const shm::Node* const node_;
    const std::function<void()> wake_;

    mutable std::mutex mutex_;  // Guards the next two. No other lock is taken under it.
    std::deque<Loss> losses_;
    std::map<PeerId, const Loss*> by_peer_;
    std::atomic<uint32_t> count_{0};
    std::atomic<uint32_t> deaths_reported_{0};  // Of the node's.
};

// One reader's place among the losses. Each reader takes them under its own lock, when it is ready.
class Subscription {
public:
    explicit Subscription(const LostRanks& lost) : lost_(lost) {}

    [[nodiscard]] bool pending() const { return taken_ != lost_.losses(); }
    // If `take(const Loss&)` throws, it gets the same loss again.
    void deliver(auto&& take) {
        for (; pending(); ++taken_) {
            take(lost_.loss(taken_));
        }
    }
    void rewind() { taken_ = 0; }

private:
    const LostRanks& lost_;
    uint32_t taken_ = 0;
};

}  // namespace methane::failure
