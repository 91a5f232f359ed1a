// One member's recovery of one communicator: who has failed, its agreements, and the spreading of
// its revocation.
#pragma once

#include <map>

#include "ft/packet.hpp"

namespace methane::ft {

// It knows no threads and no network, and only the members' numbers. Whatever changes it is
// followed by `advance`.
class CommRecovery {
public:
    // Is given a packet without its contexts.
    using Send = std::function<void(Packet)>;

    CommRecovery(int self, int size, Send send)
        : self_(self), size_(size), send_(std::move(send)) {}

    // One that has finalized takes no part any more, but has not `failed`.
    void lose(int member, bool failed);
    // In the order in which this member has learnt of them.
    [[nodiscard]] const std::vector<int>& failed() const { return failed_; }
    // The first so many of those. The count never falls.
    [[nodiscard]] size_t acknowledged() const { return acknowledged_; }
    void acknowledge(size_t count);

    void revoke() { revoked_ = true; }
    [[nodiscard]] bool revoked() const { return revoked_; }

    // A call is open from the first of these to the last. Each round has a `start`.
    uint64_t begin_call();
    void start(Round round, std::vector<uint32_t> words);
    [[nodiscard]] const std::optional<Ballot>& decision(Round round);
    [[nodiscard]] std::vector<int> awaited(Round round);
    void end_call(uint64_t call) { open_calls_.erase(call); }

    // This member begins no more calls. It goes on answering until all others have come as far.
    void close();
    [[nodiscard]] bool closing() const { return phase_ == Phase::closing; }

    // Returns false if it is malformed.
    bool receive(const Packet& packet);
    void advance();

private:
    enum class Phase : uint8_t { open, closing, closed };

    [[nodiscard]] Tree tree() const { return {size_, gone_}; }
    void tell(int member);
    void spread_revocation();
    void take_decision(const Ballot& decision);

    const int self_;
    const int size_;
    const Send send_;
    Phase phase_ = Phase::open;

    MemberSet gone_;
    std::vector<int> failed_;
    MemberSet failed_set_;
    size_t acknowledged_ = 0;

    bool revoked_ = false;
    MemberSet informed_;  // Of the revocation.

    uint64_t calls_ = 0;
    std::set<uint64_t> open_calls_;
    uint64_t oldest_needed_ = 0;  // By any member.
    std::map<Round, Agreement> agreements_;
};

}  // namespace methane::ft
