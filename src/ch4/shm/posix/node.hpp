// One rank's view of those that it shares memory with: who they are, and who sleeps or has died.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/peer.hpp"
#include "base/platform/machine.hpp"
#include "base/platform/memcheck.hpp"
#include "ch4/shm/posix/layout.hpp"
#include "ch4/shm/posix/segment.hpp"

namespace methane::shm {

// Ranks are numbered from zero within the node. After `join`, any thread may use it.
class Node {
public:
    // Copies bytes from the node's first rank to its others.
    using Broadcast = std::function<void(Bytes)>;

    // Set-up: join.cpp. All ranks of the node call it, with `peers` in ascending order. The first
    // rank's `wanted` holds for all, unless memory is too short for it.
    void join(const Machine& machine, std::vector<PeerId> peers, uint32_t self, Geometry wanted,
              const Broadcast& share, const std::string& heap_folder = {});
    // Tells the others that this rank's end is no failure.
    void leave();

    [[nodiscard]] const Machine& machine() const { return machine_; }
    [[nodiscard]] uint32_t self() const { return self_; }
    [[nodiscard]] const Geometry& geometry() const { return state().geometry; }
    [[nodiscard]] uint32_t cores() const { return state().cores; }
    [[nodiscard]] uint32_t numa_domains() const { return state().numa_domains; }
    [[nodiscard]] std::span<const PeerId> peers() const { return peers_; }
    [[nodiscard]] std::optional<uint32_t> rank_of(PeerId peer) const;
    [[nodiscard]] RankState& rank(uint32_t index) const {
        return reinterpret_cast<RankState*>(&state() + 1)[index];
    }
    [[nodiscard]] Inbox& inbox(uint32_t rank, uint32_t vci) const {
        const size_t offset = geometry().inbox_offset(size_t{vci} * geometry().ranks + rank);
        return *reinterpret_cast<Inbox*>(segment_.get() + offset);
    }

    [[nodiscard]] const Descriptor& heap_file() const { return heap_file_; }
    // The offset of `size` bytes of it that no rank has had before.
    [[nodiscard]] uint64_t claim_heap(uint64_t size) const {
        return state().heap_end.fetch_add(size);
    }

    // Whether the kernel can be asked to copy to and from a rank, and whether it has done so.
    [[nodiscard]] bool can_copy_with(uint32_t index) const;
    [[nodiscard]] bool copy_with(uint32_t index, Bytes here, uint64_t there, bool reading) const;
    // Whether two copies beat the kernel's one. All ranks get the same answer, for good. One that
    // may not ask the kernel for a `single_copy` would settle it without a trial.
    [[nodiscard]] bool prefers_pipeline(bool single_copy) const;

    // Whether the ranks that are awake outnumber the cores.
    [[nodiscard]] bool crowded() const;
    [[nodiscard]] uint32_t awake_per_core() const;  // At least one.
    [[nodiscard]] bool has_core_each() const { return geometry().ranks <= cores(); }
    // Demoting pays only for a reader that is running on another core.
    [[nodiscard]] bool demotes() const { return machine_.processor.cldemote && has_core_each(); }
    // For each of `ranks` that all wait for each other, as it comes. See `Arrivals`.
    [[nodiscard]] bool arrives_last_on_core(size_t ranks, uint64_t step) const {
        auto& by_core = state().arrivals;
        return ranks > cores() && ranks == geometry().ranks &&
               by_core[machine_.current_core() % by_core.size()].arrives_last(step);
    }

    // The doorbell. A sleeper arms it, looks for work once more, waits until the descriptor is
    // readable, and disarms it. Whoever has stored work calls `wake`.
    void arm() const;
    void disarm(bool readable) const;
    [[nodiscard]] int doorbell() const { return socket_.descriptor(); }
    void wake(RankState& sleeper) const {
        if (!sleeper.sleep.is_awake()) [[unlikely]] {
            ring(sleeper);
        }
    }

    // The same for a rank's progress thread.
    void wake_progress_thread(RankState& owner) const {
        if (!owner.progress_thread_sleep.is_awake()) [[unlikely]] {
            ring_progress_thread(owner);
        }
    }

    // Looks for ranks that ended without leaving, unless a rank has just done so. Returns how many
    // have been found in all.
    [[nodiscard]] uint32_t check_liveness() const;
    // There is reason to think that one has, so the next call looks in any case.
    void suspect_death() const { state().next_liveness_check.store(0, std::memory_order_relaxed); }
    [[nodiscard]] uint32_t deaths() const { return state().deaths.load(std::memory_order_relaxed); }
    [[nodiscard]] std::vector<PeerId> dead_peers() const;

private:
    struct Hello;

    [[nodiscard]] NodeState& state() const { return *reinterpret_cast<NodeState*>(segment_.get()); }
    Descriptor create_segment(Geometry wanted);
    void lead(const Hello& own, const Geometry& wanted, const std::string& heap_folder);
    void place_inboxes() const;
    void ring(RankState& sleeper) const;
    void ring_progress_thread(RankState& owner) const;
    bool clear(RankState& sleeper) const;
    void watch_next() const;

    Mapping segment_;
    std::optional<memcheck::AlwaysDefined> defined_;
    Descriptor heap_file_;
    mutable Socket socket_;  // Only the thread on the doorbell changes what it watches.
    std::vector<PeerId> peers_;
    uint32_t self_ = 0;
    Machine machine_;
};

}  // namespace methane::shm
