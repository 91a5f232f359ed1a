// The path of a short message through the messenger, inline so that it compiles into its callers.
#pragma once

#include "ch4/p2p/messenger.hpp"

namespace methane {

inline Connection& Messenger::connection(PeerId peer) {
    Connection* known = connections_.find(peer);
    return known != nullptr ? *known : connect(peer);
}

inline void Messenger::finish(Request& request) {
    unattended_ && !request.hostless ? finish_later(request) : finish_now(request);
}

inline void Messenger::finish_now(Request& request) {
    if (request.id != 0) [[unlikely]] {
        in_rendezvous_.remove(std::exchange(request.id, 0));
    }
    leave_background(request);
    request.complete(&wakeups_);
    count_completion();
}

inline void Messenger::repay(Connection& to, uint64_t cost) {
    to.owed += cost;
    if (to.owed > to.account.max_owed) [[unlikely]] {
        return_credit(to);
    }
}

template <class Likely>
[[gnu::always_inline]] inline bool Messenger::try_send(Likely& likely, PeerId peer,
                                                       const Envelope& envelope,
                                                       ConstBytes payload) {
    Connection* known = connections_.find(peer);
    if (known == nullptr) [[unlikely]] {
        return false;
    }
    Connection& to = *known;
    // Knowing both, the compiler drops all that longer messages need.
    if (to.route.transport == &likely && payload.size() <= 32) [[likely]] {
        return send_short(likely, to, envelope, payload);
    }
    return send_short(*to.route.transport, to, envelope, payload);
}

template <class Via>
[[gnu::always_inline]] inline bool Messenger::send_short(Via& via, Connection& to,
                                                         const Envelope& envelope,
                                                         ConstBytes payload) {
    const auto cost = static_cast<int64_t>(cost_of(payload.size()));
    if (payload.size() > via.limits().whole || to.credit < cost || !to.sends.empty()) [[unlikely]] {
        return false;
    }
    const packet::Short header{.envelope = envelope};
    std::byte* room = via.reserve(to.route.address, sizeof header + payload.size());
    if (room == nullptr) [[unlikely]] {
        return false;
    }
    // The receiver polls the header's line, so that is written last, and all at once.
    copy_bytes(room + sizeof header, payload);
    std::memcpy(room, &header, sizeof header);
    via.commit(to.route.address);
    to.credit -= cost;
    METHANE_ASSERT(!to.lost, "a lost peer has no credit");
    count_message(via.traffic.eager, payload.size());
    if (payload.size() >= Transport::min_anticipated) {
        via.anticipate(to.route.address, payload.size());
    }
    return true;
}

inline void Messenger::receive(Request& request) {
    if (Message* message = unexpected_.find(request.envelope)) {
        prepare_answer();
        unexpected_.remove(*message);
        hand_over(*message, request);
    } else if (has_lost_any() && doomed(request)) [[unlikely]] {
        fail(request, METHANE_PEER_LOST);
    } else {
        request.step = Step::posted;
        posted_.push(request);
    }
}

inline void Messenger::bind(Request& request, PeerId sender, const Envelope& envelope,
                            uint64_t size) {
    request.step = Step::receiving;
    request.peer = sender;
    request.outcome.size = size;
    request.outcome.source = envelope.source;
    request.outcome.tag = envelope.tag;
    if (size > request.buffer.size) [[unlikely]] {
        request.outcome.error = METHANE_TRUNCATED;
    }
}

// Returns whether the packet was a whole message, and has completed a receive.
[[gnu::always_inline]] inline bool Messenger::receive_short(Connection& from, ConstBytes packet) {
    packet::Short header;
    if (!take(packet, header) || header.header.kind != packet::Kind::short_message ||
        !header.envelope.of_a_message() || from.lost) [[unlikely]] {
        return false;
    }
    Request* request = posted_.find(header.envelope);
    if (request == nullptr || !contiguous(request->buffer) || packet.size() > request->buffer.size)
        [[unlikely]] {
        return false;
    }
    posted_.remove(*request);
    bind(*request, from.peer, header.envelope, packet.size());
    copy_bytes(contents(request->buffer).data(), packet);
    finish_now(*request);
    return true;
}

[[gnu::always_inline]] inline bool Messenger::deliver(PeerId sender, ConstBytes packet) {
    Connection& from = connection(sender);
    if (!receive_short(from, packet)) [[unlikely]] {
        return deliver_other(from, packet);
    }
    repay(from, cost_of(packet.size() - sizeof(packet::Short)));
    // With no receive left, the next message is better off in the ring than copied aside.
    return !posted_.empty();
}

}  // namespace methane
