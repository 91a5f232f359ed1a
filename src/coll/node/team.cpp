#include "coll/node/team.hpp"

#include <algorithm>
#include <new>

#include "base/log.hpp"
#include "coll/call/call.hpp"

namespace methane::shm {
namespace {

std::string describe(const Call& call) {
    const auto kind = static_cast<coll::Kind>(call.kind);
    return coll::describe(kind, coll::among(kind, coll::scatters) ? 0 : call.size, call.root);
}

}  // namespace

std::atomic<uint32_t>& Team::prepare(std::span<CollectiveSegment> segments) {
    for (CollectiveSegment& segment : segments) {
        new (&segment.head) CollectiveSegment::Head{};
    }
    segments.front().head.users.store(1);
    return segments.front().head.users;
}

Team::Team(const Node& node, Host& host, std::shared_ptr<std::byte> segments,
           const std::vector<uint32_t>& node_ranks, uint32_t self, bool single_copy)
    : node_(node),
      host_(host),
      segments_(std::move(segments)),
      defined_({segments_.get(), node_ranks.size() * sizeof(CollectiveSegment)}),
      own_(reinterpret_cast<CollectiveSegment*>(segments_.get())[self]),
      self_(self),
      single_copy_(single_copy),
      steps_are_slow_(!node.has_core_each()),
      demotes_(node.demotes()) {
    METHANE_ASSERT(self < node_ranks.size() && node_ranks.size() > 1, "a lone rank needs no team");
    auto* segment = reinterpret_cast<CollectiveSegment*>(segments_.get());
    members_.reserve(node_ranks.size());
    for (const uint32_t rank : node_ranks) {
        members_.push_back({segment++, &node.rank(rank), rank});
    }
    members_.front().segment->head.users.fetch_add(1);
}

// The others may still be reading this member's last parts, so segments stay until all have gone.
Team::~Team() { members_.front().segment->head.users.fetch_sub(1); }

void Team::spin_for_all() const {
    auto missing = members_.begin();
    spin_briefly([&] {
        missing = std::find_if(missing, members_.end(), [&](const Member& member) {
            return slot_of(*member.segment, step_).step.load(std::memory_order_relaxed) < step_;
        });
        return missing == members_.end();
    });
}

void Team::await(Condition& condition) {
    own_.head.awaited.store(condition.member, std::memory_order_relaxed);
    host_.wait(condition);
    if (!condition.met()) [[unlikely]] {
        throw_failure(condition.member);
    }
}

void Team::await_slowest(uint64_t step) {
    uint64_t slowest = UINT64_MAX;
    for (uint32_t member = 0; member < size(); ++member) {
        Condition finished{*this, members_[member].segment->head.finished, step, member};
        if (!finished.met()) {
            await(finished);
        }
        slowest = std::min(slowest, finished.word.load(std::memory_order_acquire));
    }
    slowest_ = slowest;
}

// Waking every sleeper for every part would cost a crowded node the square of its ranks. One fence
// serves for all, and each member's own count of them ends its drowsiness.
void Team::wake_waiting() const {
    members_[self_].state->sleep.pass_fence();
    for (const Member& member : members_) {
        if (member.state->sleep.is_armed() && member.segment != &own_ &&
            member.segment->head.awaited.load(std::memory_order_relaxed) == self_) {
            node_.wake(*member.state);
        }
    }
}

void Team::give_up(uint32_t culprit) {
    if (own_.head.culprit.load() == 0) {
        METHANE_LOG(coll, warn, "member %u gives up its team because of member %u", self_, culprit);
        own_.head.culprit.store(culprit + 1);
        finish(own_.head.finished.load());
    }
}

void Team::throw_failure(uint32_t member) {
    const uint32_t accused = members_[member].segment->head.culprit.load();
    const uint32_t culprit = accused != 0 && accused <= size() ? accused - 1 : member;
    give_up(culprit);
    if (members_[culprit].state->life.load() == Life::dead) {
        throw_error(METHANE_PEER_LOST, host_.describe_loss(node_.peers()[node_rank(culprit)]));
    }
    const std::string who = "rank " + std::to_string(culprit) + " of those on this node";
    throw_error(METHANE_SYSTEM,
                accused != 0
                    ? "this communicator's collectives have failed, because of " + who
                    : "this rank is in " + describe(call_) + ", which " + who + " has not called");
}

void Team::throw_mismatch(uint32_t member) {
    const Call theirs = slot_of(*members_[member].segment, step_).call;
    const std::string ours = describe(call_);
    const char* hidden = call_.kind == static_cast<Call::Kind>(METHANE_ALLGATHERV)
                             ? ", with other counts"
                             : ", with another operation or datatype";
    give_up(member);
    throw_error(
        theirs.kind == call_.kind && theirs.size > call_.size ? METHANE_TRUNCATED : METHANE_SYSTEM,
        "this rank is in " + ours + ", but rank " + std::to_string(member) +
            " of those on this node is in " + describe(theirs) +
            (describe(theirs) == ours ? hidden : ""));
}

}  // namespace methane::shm
