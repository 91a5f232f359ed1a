// What one VCI keeps about a peer that it has exchanged packets with.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/platform/clock.hpp"
#include "ch4/match/message.hpp"
#include "ch4/p2p/credit.hpp"
#include "ch4/transport.hpp"
#include "request/request.hpp"

namespace methane {

// A packet that belongs to no request, and found no room.
struct Notice : Link<> {
    size_t size;
    std::array<std::byte, Transport::header_room> packet;
    std::vector<std::byte> payload;  // Only a control message has any.
};

struct StarvedTag;
struct SurplusTag;

// Linked into its messenger's backlog while it has anything to send, among the starved while the
// peer may be waiting for a loan, and among those with a surplus while it may have one to return.
struct Connection : Link<>, Link<StarvedTag>, Link<SurplusTag> {
    using Link<>::linked;
    using Link<>::unlink;

    [[nodiscard]] bool idle() const { return sends.empty() && streams.empty() && notices.empty(); }

    Route route;
    PeerId peer;
    bool lost = false;
    bool finalized = false;  // Why it is lost.

    // Flow control, in bytes.
    int64_t credit;         // What may still be sent without a CTS.
    uint64_t owed = 0;      // What has been received, and not yet credited back.
    CreditAccount account;  // The peer's.
    // The same for Data packets, within the transport's stream window.
    uint64_t streamed = 0;
    uint64_t stream_owed = 0;

    // Waiting for room.
    List<Request> sends;    // In MPI's order.
    List<Request> streams;  // Payloads after their CTS, which nothing has to wait for.
    List<Notice> notices;

    // Where the More packets of an eager message go. With neither, they are dropped.
    Request* filling = nullptr;
    Message* storing = nullptr;

    std::vector<std::byte> control;  // What has come of a control message.

    // Loans to the peer: see loans.cpp.
    List<Message, ThrottledTag> throttled;
    std::optional<Clock::time_point> starved_since;  // With none of its messages received.
    uint64_t owed_when_starved = 0;
};

}  // namespace methane
