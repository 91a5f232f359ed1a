#include "ch4/shm/posix/node.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "ch4/shm/posix/payload_path.hpp"

namespace methane::shm {

std::optional<uint32_t> Node::rank_of(PeerId peer) const {
    const auto found = std::ranges::lower_bound(peers_, peer);
    if (found == peers_.end() || *found != peer) {
        return std::nullopt;
    }
    return found - peers_.begin();
}

void Node::leave() {
    rank(self_).life.store(Life::left);
    state().resting.fetch_add(1, std::memory_order_relaxed);
}

// In another namespace the peer's process id would name a stranger. Memcheck would not see a peer's
// writes, and would report a copy of bytes that have no value.
bool Node::can_copy_with(uint32_t index) const {
    const Identity& ours = rank(self_).identity;
    const Identity& theirs = rank(index).identity;
    return index == self_ ||
           (ours.pid_namespace != 0 && ours.pid_namespace == theirs.pid_namespace &&
            (ours.under_memcheck | theirs.under_memcheck) == 0);
}

bool Node::copy_with(uint32_t index, Bytes here, uint64_t there, bool reading) const {
    auto* const theirs = reinterpret_cast<std::byte*>(there);
    if (index == self_) {
        std::memmove(reading ? here.data() : theirs, reading ? theirs : here.data(), here.size());
    } else if (!machine_.single_copy(rank(index).identity.pid, here, theirs, reading)) {
        METHANE_LOG(shm, warn, "single copy with peer %u failed: errno %d", peers_[index], errno);
        return false;
    }
    return true;
}

bool Node::prefers_pipeline(bool single_copy) const {
    std::atomic<BulkPreference>& preference = state().bulk_preference;
    if (BulkPreference open = BulkPreference::automatic; preference.load() == open) {
        preference.compare_exchange_strong(
            open, single_copy ? weigh_copies(machine_) : BulkPreference::pipeline);
    }
    return preference.load() == BulkPreference::pipeline;
}

bool Node::crowded() const {
    const NodeState& node = state();
    const auto excess = static_cast<int32_t>(node.geometry.ranks - node.cores);
    return excess > 0 && excess > node.resting.load(std::memory_order_relaxed);
}

uint32_t Node::awake_per_core() const {
    const int64_t awake =
        int64_t{geometry().ranks} - state().resting.load(std::memory_order_relaxed);
    return static_cast<uint32_t>(std::max<int64_t>(awake / cores(), 1));
}

void Node::arm() const {
    state().resting.fetch_add(1, std::memory_order_relaxed);
    rank(self_).sleep.arm();
}

void Node::disarm(bool readable) const {
    clear(rank(self_));
    if (readable && !socket_.drain() && socket_.watched_has_ended()) {
        if (rank((self_ + 1) % peers_.size()).life.load() != Life::left) {
            suspect_death();
        }
        watch_next();
    }
}

// A sleeper thus notices its neighbour's death at once. Once ranks leave, the job is about to end.
void Node::watch_next() const {
    const Identity& ours = rank(self_).identity;
    for (uint32_t distance = 1; distance < peers_.size(); ++distance) {
        const RankState& next = rank((self_ + distance) % peers_.size());
        if (next.life.load() == Life::left) {
            break;
        }
        if (next.life.load() == Life::running && Socket::exists(next.identity.socket)) {
            // Valgrind does not know the system call.
            const bool visible = ours.pid_namespace != 0 && ours.under_memcheck == 0 &&
                                 ours.pid_namespace == next.identity.pid_namespace;
            return socket_.watch(visible ? next.identity.pid : 0);
        }
    }
    socket_.watch(0);
}

// A rank counts as awake from the moment that it is rung, since it wants a core from then on.
bool Node::clear(RankState& sleeper) const {
    const bool was_armed = sleeper.sleep.disarm();
    if (was_armed) {
        state().resting.fetch_sub(1, std::memory_order_relaxed);
    }
    return was_armed;
}

void Node::ring(RankState& sleeper) const {
    sleeper.sleep.pass_fence();
    if (sleeper.sleep.is_armed() && clear(sleeper)) {
        socket_.ring(sleeper.identity.socket);
    }
}

void Node::ring_progress_thread(RankState& owner) const {
    SleepFlag& flag = owner.progress_thread_sleep;
    flag.pass_fence();
    if (flag.is_armed() && flag.disarm()) {
        socket_.ring(owner.progress_thread_socket);
    }
}

uint32_t Node::check_liveness() const {
    constexpr Duration interval = std::chrono::milliseconds(500);
    NodeState& node = state();
    const Duration now = machine_.now().time_since_epoch();
    int64_t due = node.next_liveness_check.load(std::memory_order_relaxed);
    if (now.count() >= due &&
        node.next_liveness_check.compare_exchange_strong(due, (now + interval).count())) {
        bool found = false;
        for (uint32_t index = 0; index < peers_.size(); ++index) {
            // A rank leaves before it closes its socket, so the exchange fails for one that left.
            RankState& other = rank(index);
            Life expected = Life::running;
            if (other.life.load() == expected && !Socket::exists(other.identity.socket) &&
                other.life.compare_exchange_strong(expected, Life::dead)) {
                node.deaths.fetch_add(1);
                METHANE_LOG(shm, warn, "peer %u has ended without finalizing", peers_[index]);
                found = true;
            }
        }
        for (uint32_t index = 0; found && index < peers_.size(); ++index) {
            ring(rank(index));
        }
    }
    return node.deaths.load();
}

std::vector<PeerId> Node::dead_peers() const {
    std::vector<PeerId> dead;
    for (uint32_t index = 0; index < peers_.size(); ++index) {
        if (rank(index).life.load() == Life::dead) {
            dead.push_back(peers_[index]);
        }
    }
    return dead;
}

}  // namespace methane::shm
