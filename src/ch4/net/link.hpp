// The state of the connection to one peer.
#pragma once

#include <map>

#include "ch4/net/context.hpp"
#include "ch4/transport.hpp"

namespace methane::net {

// How long a peer has owed an answer, counting only the time in which both sides ran.
struct Delay {
    Duration elapsed{};
    Clock::time_point counted = Clock::now();
};

using Busy = Link<class RetryQueue>;      // It has an open batch, or something to post.
using Unsettled = Link<class LinkTable>;  // Its state awaits a review.

struct PeerLink : Busy, Unsettled {
    enum class State : uint8_t {
        up,
        left,    // The sink knows that the peer, of another world, has finalized. Frames still go.
        broken,  // Whatever is posted fails.
        lost,    // Broken, and the sink knows.
    };
    // Each direction is opened by a business card, and closed by a goodbye.
    enum class Stream : uint8_t { unopened, open, closed };

    // What is known of a break.
    struct Failure {
        bool unreachable = false;  // None of the link's packets had left.
        bool finalized = false;    // The peer has, as far as can be told.
        std::string cause;         // Until the failure detector is told,
        Clock::time_point due;     // at this time.
    };

    [[nodiscard]] bool broken() const { return state >= State::broken; }
    // A link that only one-sided operations use has not.
    [[nodiscard]] bool has_talked() const {
        return outgoing != Stream::unopened || incoming != Stream::unopened;
    }

    PeerId peer;
    Address address;
    State state = State::up;
    Stream outgoing = Stream::unopened;
    Stream incoming = Stream::unopened;
    std::optional<BusinessCard> business_card;
    std::optional<Delay> connecting;  // Until a first frame has left.
    std::optional<Delay> closing;     // Since this process began to wait for the goodbyes.
    Failure failure;

    // The batcher's.
    Posting* batch = nullptr;  // The frame that packets are being added to.
    uint32_t next_out = 0;
    uint32_t replies_end = 0;  // In that frame, if it has any.
    bool carried_packets = false;
    // A goodbye lets the peer close, so it waits until the reads from that are acknowledged.
    unsigned reads = 0;
    bool goodbye_waits = false;
    Clock::time_point last_packet;
    Clock::time_point batch_began;
    uint64_t last_poll = 0;

    // The retry queue's.
    std::optional<netmod::Endpoint> endpoint;
    List<Posting> queued;
    unsigned frames = 0;     // Queued or pending.
    unsigned transfers = 0;  // Bulk and one-sided ones, in either direction, that are not over.

    // The frame receiver's.
    uint32_t next_in = 0;
    std::map<uint32_t, std::vector<std::byte>> early;
};

using Stream = PeerLink::Stream;

}  // namespace methane::net
