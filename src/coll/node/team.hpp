// One member's side of a communicator within a node, as a series of steps that all members count.
//
// In a step, a member publishes a part or passes, and then reads any others' parts. It may run
// ahead of the slowest by as many steps as it has slots or buffers, so even a root can block.
#pragma once

#include <memory>
#include <vector>

#include "ch4/shm/posix/node.hpp"
#include "coll/node/segment.hpp"

namespace methane::shm {

// One thread at a time, as MPI demands of a communicator's collectives.
class Team {
public:
    // A pipeline buffer must hold a line for each.
    static constexpr uint32_t max_members = CollectiveSegment::buffer_size / line_size;

    // Is true once a member's word has reached a step, or never will.
    struct Condition {
        bool operator()() {
            // Looking at how far the member has come takes a cache line away from it.
            constexpr uint32_t looks_before_checking = 24;
            const Member& other = team.members_[member];
            return met() || other.gone() ||
                   (++looks > looks_before_checking && other.has_finished(step));
        }
        // Pairs with the stores in `publish` and `finish`.
        [[nodiscard]] bool met() const { return word.load(std::memory_order_acquire) >= step; }

        const Team& team;
        const std::atomic<uint64_t>& word;
        uint64_t step;
        uint32_t member;
        uint32_t looks = 0;
    };

    class Host {
    public:
        // Keeps all else moving until `condition()`, and sleeps on the node's doorbell.
        virtual void wait(Condition& condition) = 0;
        [[nodiscard]] virtual std::string describe_loss(PeerId peer) const = 0;

    protected:
        ~Host() = default;
    };

    // Empties fresh segments, and returns the count of their users. That is one, for the caller.
    static std::atomic<uint32_t>& prepare(std::span<CollectiveSegment> segments);

    // `node_ranks` has one for each segment.
    Team(const Node& node, Host& host, std::shared_ptr<std::byte> segments,
         const std::vector<uint32_t>& node_ranks, uint32_t self, bool single_copy);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    [[nodiscard]] const Node& node() const { return node_; }
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(members_.size()); }
    [[nodiscard]] uint32_t self() const { return self_; }
    [[nodiscard]] uint32_t node_rank(uint32_t member) const { return members_[member].node_rank; }
    // Where ranks share cores, a step costs each a turn, which is more than reading every slot
    // does. All members agree.
    [[nodiscard]] bool steps_are_slow() const { return steps_are_slow_; }
    [[nodiscard]] PartCopier copier(size_t whole_size) const {
        return {node_.machine().processor, whole_size};
    }
    // All members agree.
    [[nodiscard]] bool prefers_pipeline() const { return node_.prefers_pipeline(single_copy_); }
    // This member's own view.
    [[nodiscard]] bool copies_singly() const { return single_copy_; }
    void stop_copying_singly() { single_copy_ = false; }

    // These enclose the steps of a collective. `end` adds the flags of the parts that were read.
    void begin(const Call& call, uint8_t errflags) {
        if (own_.head.culprit.load(std::memory_order_relaxed) != 0) [[unlikely]] {
            throw_failure(self_);
        }
        call_ = call;
        errflags_ = errflags;
    }
    uint8_t end() {
        finish(step_);
        return errflags_;
    }
    // Ends this and every later collective with an error, for all who would wait for this member.
    void give_up() { give_up(self_); }
    // The same for this member alone. The others go on waiting for it.
    void withdraw() { own_.head.withdrawn.store(true); }
    // After either, its program may reuse its buffers. Ask after reading those.
    [[nodiscard]] bool has_left(uint32_t member) const {
        std::atomic_thread_fence(std::memory_order_seq_cst);
        return members_[member].gone() || members_[member].segment->head.withdrawn.load();
    }
    [[nodiscard]] uint64_t step() const { return step_; }

    // Begins a step whose parts have `size` bytes, at most a buffer's, and returns room for one.
    // The parts of the step before can be read until `publish`.
    std::byte* open(size_t size) {
        METHANE_ASSERT(size <= CollectiveSegment::buffer_size, "algorithms cut longer data up");
        const uint64_t lead =
            size <= sizeof(InlineSlot::bytes) ? own_.head.slots.size() : own_.buffers.size();
        if (++step_ > slowest_ + lead) [[unlikely]] {
            await_slowest(step_ - lead);
        }
        part_ = {part_of(self_, step_, size), size};
        return part_.data();
    }
    void publish() {
        InlineSlot& slot = slot_of(own_, step_);
        slot.call = call_;
        slot.errflags = errflags_;
        slot.step.store(step_, std::memory_order_release);
        if (part_.size() > line_size && part_.size() <= max_demoted && demotes_) {
            demote(part_);
        }
        finish(step_ - 1);
    }
    // The same, in a step in which every member reads every other's part.
    void exchange() {
        publish();
        if (steps_are_slow_ && node_.arrives_last_on_core(members_.size(), step_)) [[unlikely]] {
            spin_for_all();
        }
    }
    // Begins a step without a part.
    void pass() {
        if (own_.head.finished.load(std::memory_order_relaxed) != step_) {
            finish(step_);
        }
        ++step_;
    }

    // Waits for a member's part in this step.
    const std::byte* read(uint32_t member, size_t size) {
        if (await_slot(member) != call_) [[unlikely]] {
            throw_mismatch(member);
        }
        return part_of(member, step_, size);
    }
    // A part of the step before this one, which `read` has waited for.
    [[nodiscard]] const std::byte* reread(uint32_t member, size_t size) const {
        return part_of(member, step_ - 1, size);
    }
    // For a root whose parts have a size that the others cannot know. They `follow` it.
    void announce(uint64_t size) { call_.size = size; }
    // Waits as `read` does, and takes on the size of that member's call.
    uint64_t follow(uint32_t member) { return call_.size = await_slot(member).size; }

private:
    struct Member {
        [[nodiscard]] bool gone() const {
            return segment->head.culprit.load() != 0 || state->life.load() != Life::running;
        }
        // If it has not published in that step, it was in another collective.
        [[nodiscard]] bool has_finished(uint64_t step) const {
            return segment->head.finished.load() >= step;
        }

        CollectiveSegment* segment;
        RankState* state;
        uint32_t node_rank;
    };

    static InlineSlot& slot_of(CollectiveSegment& segment, uint64_t step) {
        return segment.head.slots[step % segment.head.slots.size()];
    }
    // Neighbours swap buffers at each lap, so that each writes where it has read: see
    // `BounceBuffer`.
    [[nodiscard]] std::byte* part_of(uint32_t member, uint64_t step, size_t size) const {
        if (size <= sizeof(InlineSlot::bytes)) {
            return slot_of(*members_[member].segment, step).bytes.data();
        }
        const uint32_t other = member ^ (step / own_.buffers.size() % 2);
        const uint32_t owner = other < members_.size() ? other : member;
        return members_[owner].segment->buffers[step % own_.buffers.size()].data();
    }

    const Call& await_slot(uint32_t member) {
        const InlineSlot& slot = slot_of(*members_[member].segment, step_);
        if (Condition published{*this, slot.step, step_, member}; !published.met()) {
            await(published);
        }
        errflags_ |= slot.errflags;
        return slot.call;
    }

    void finish(uint64_t step) {
        own_.head.finished.store(step, std::memory_order_release);
        for (const Member& member : members_) {
            if (!member.state->sleep.is_awake()) [[unlikely]] {
                return wake_waiting();
            }
        }
    }

    void spin_for_all() const;
    void await(Condition& condition);
    void await_slowest(uint64_t step);
    void wake_waiting() const;
    void give_up(uint32_t culprit);
    [[noreturn]] void throw_failure(uint32_t member);
    [[noreturn]] void throw_mismatch(uint32_t member);

    const Node& node_;
    Host& host_;
    const std::shared_ptr<std::byte> segments_;
    memcheck::AlwaysDefined defined_;
    std::vector<Member> members_;
    CollectiveSegment& own_;
    const uint32_t self_;
    uint64_t step_ = 0;
    uint64_t slowest_ = 0;  // All others have finished this step.
    Bytes part_;            // The one opened last.
    Call call_;
    uint8_t errflags_ = 0;
    bool single_copy_;
    const bool steps_are_slow_;
    const bool demotes_;
};

// Each member starts with its right-hand neighbour, so that not all read one segment at once.
void for_others(const Team& team, auto&& visit) {
    for (uint32_t distance = 1; distance < team.size(); ++distance) {
        const uint32_t member = team.self() + distance;
        visit(member < team.size() ? member : member - team.size());
    }
}

}  // namespace methane::shm
