#include "ft/comm_recovery.hpp"

#include <algorithm>

namespace methane::ft {

// A member that the others have given up on learns that from their decisions.
void CommRecovery::lose(int member, bool failed) {
    if (member != self_) {
        gone_.insert(member);
        if (failed && failed_set_.insert(member).second) {
            failed_.push_back(member);
        }
    }
}

void CommRecovery::acknowledge(size_t count) {
    acknowledged_ = std::clamp(count, acknowledged_, failed_.size());
}

uint64_t CommRecovery::begin_call() {
    open_calls_.insert(calls_);
    return calls_++;
}

void CommRecovery::start(Round round, std::vector<uint32_t> words) {
    const auto acknowledged = std::span(failed_).first(acknowledged_);
    agreements_[round].start({.words = std::move(words),
                              .failed = {},
                              .acknowledged = {acknowledged.begin(), acknowledged.end()},
                              .oldest_call = open_calls_.empty() ? 0 : *open_calls_.begin()});
}

const std::optional<Ballot>& CommRecovery::decision(Round round) {
    return agreements_[round].decision();
}

std::vector<int> CommRecovery::awaited(Round round) {
    const auto found = agreements_.find(round);
    return found != agreements_.end() ? found->second.awaited(self_, tree()) : std::vector<int>();
}

void CommRecovery::close() {
    if (phase_ == Phase::open) {
        phase_ = calls_ != 0 ? Phase::closing : Phase::closed;
    }
    if (closing()) {
        start({Round::closing, 0}, {});
    }
}

// From a member that is gone only a revocation counts, since a decision may have been made without
// it.
bool CommRecovery::receive(const Packet& packet) {
    const auto are_members = [&](const MemberSet& set) {
        return set.empty() || (*set.begin() >= 0 && *set.rbegin() < size_);
    };
    if (packet.to != self_ || packet.from == self_ || !are_members({packet.from}) ||
        !are_members(packet.ballot.failed)) {
        return false;
    }
    if (!packet.step) {
        revoked_ = true;
        informed_.insert(packet.from);
    } else if (phase_ == Phase::closed) {
        if (packet.round.call == Round::closing && packet.step != Agreement::Step::decision) {
            send_({.to = packet.from,
                   .from = self_,
                   .step = Agreement::Step::decision,
                   .round = packet.round});
        }
    } else if (!gone_.contains(packet.from) && packet.round.call >= oldest_needed_) {
        agreements_[packet.round].receive(packet.from, *packet.step, packet.ballot);
        for (const int member : packet.ballot.failed) {
            lose(member, packet.round.call != Round::closing);
        }
    }
    return true;
}

void CommRecovery::advance() {
    if (revoked_) {
        spread_revocation();
    }
    for (auto& entry : agreements_) {
        const Round round = entry.first;
        entry.second.advance(
            self_, tree(), [&](int to, Agreement::Step step, const Ballot& ballot) {
                if (!gone_.contains(to)) {
                    send_(
                        {.to = to, .from = self_, .step = step, .round = round, .ballot = ballot});
                }
            });
        if (entry.second.decision() && round.call != Round::closing) {
            take_decision(*entry.second.decision());
        }
    }
    if (closing() && decision({Round::closing, 0})) {
        phase_ = Phase::closed;
        agreements_.clear();
    }
    agreements_.erase(agreements_.begin(), agreements_.lower_bound({oldest_needed_, 0}));
}

// One that was given up on may still be in calls that the others have left behind.
void CommRecovery::take_decision(const Ballot& decision) {
    const uint64_t own = open_calls_.empty() ? calls_ : *open_calls_.begin();
    oldest_needed_ = std::max(oldest_needed_, std::min(decision.oldest_call, own));
    for (const int member : decision.failed) {
        lose(member, true);
    }
}

void CommRecovery::tell(int member) {
    if (member != self_ && !gone_.contains(member) && informed_.insert(member).second) {
        send_({.to = member, .from = self_});
    }
}

// Neighbours at doubling distances make it quick, even while some compute. The next member that is
// left makes it certain.
void CommRecovery::spread_revocation() {
    constexpr int64_t max_in_a_row = 8;
    for (int64_t distance = 1; distance < size_;
         distance += distance < max_in_a_row ? 1 : distance) {
        tell(static_cast<int>((self_ + distance) % size_));
        tell(static_cast<int>((self_ + size_ - distance) % size_));
    }
    int next = (self_ + 1) % size_;
    while (gone_.contains(next)) {
        next = (next + 1) % size_;
    }
    tell(next);
}

}  // namespace methane::ft
