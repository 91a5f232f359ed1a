// The receiver's side: checking packets, and bringing eager messages and their receives together.
#include "base/log.hpp"
#include "ch4/p2p/messenger.hpp"

namespace methane {

// Each `handle` returns whether its packet made sense.
template <class Packet>
bool Messenger::decode(Connection& from, ConstBytes packet) {
    Packet fields;
    if (!take(packet, fields) || fields.header.margin > packet.size()) {
        return false;
    }
    if constexpr (requires { fields.envelope; }) {
        if (!fields.envelope.of_a_message()) {
            return false;
        }
    }
    return handle(from, fields, packet.subspan(fields.header.margin));
}

template <class... Packets>
bool Messenger::decode_one_of(Connection& from, ConstBytes packet) {
    const auto kind = static_cast<packet::Kind>(packet.front());
    return ((kind == Packets{}.header.kind && decode<Packets>(from, packet)) || ...);
}

[[gnu::flatten]] bool Messenger::deliver_quietly(PeerId sender, ConstBytes packet) noexcept {
    Connection* from = connections_.find(sender);
    const uint64_t cost = cost_of(packet.size() - sizeof(packet::Short));
    if (from == nullptr || from->owed + cost > from->account.max_owed ||
        !receive_short(*from, packet)) {
        return false;
    }
    from->owed += cost;
    return true;
}

bool Messenger::deliver_other(Connection& from, ConstBytes packet) {
    using namespace packet;
    const uint64_t completions = completions_.read();
    if (packet.empty() || from.lost ||
        !decode_one_of<Short, Eager, More, Rts, Cts, Data, Cancel, Cancelled, Credit, Borrow,
                       Control, Surplus>(from, packet)) {
        METHANE_LOG(p2p, warn, "drops a packet of %zu bytes from peer %u, which %s", packet.size(),
                    from.peer, from.lost ? "is lost" : "breaks the protocol");
        ++dropped_packets_;
    }
    return completions_.read() == completions || !posted_.empty();
}

bool Messenger::handle(Connection& from, const packet::Short& packet, ConstBytes payload) {
    return handle(from, packet::Eager{.envelope = packet.envelope, .size = payload.size()},
                  payload);
}

bool Messenger::handle(Connection& from, const packet::Eager& packet, ConstBytes piece) {
    if (piece.size() > packet.size || packet.size > max_eager_size || from.filling != nullptr ||
        from.storing != nullptr) {
        return false;
    }
    if (Request* request = posted_.find(packet.envelope)) {
        posted_.remove(*request);
        bind(*request, from.peer, packet.envelope, packet.size);
        repay(from, cost_of(packet.size));
        from.filling = request;
    } else {
        from.storing = &keep(from, packet.envelope, packet.size, packet.size);
    }
    return handle(from, packet::More{}, piece);
}

bool Messenger::handle(Connection& from, const packet::More& /*packet*/, ConstBytes piece) {
    if (Request* request = from.filling) {
        if (piece.size() > request->outcome.size - request->cursor.offset()) {
            return false;
        }
        from.filling = fill(*request, piece) ? nullptr : request;
    } else if (Message* message = from.storing) {
        if (piece.size() > message->size - message->arrived) {
            return false;
        }
        copy_bytes(message->data() + message->arrived, piece);
        message->arrived += piece.size();
        from.storing = message->arrived == message->size ? nullptr : message;
    }
    return true;
}

bool Messenger::handle(Connection& from, const packet::Credit& packet, ConstBytes /*rest*/) {
    if (packet.header.with_data != 0) {
        const bool due = packet.bytes <= from.streamed;
        from.streamed -= due ? packet.bytes : 0;
        return due;
    }
    // Ranks may differ in their limits, but none has a higher one than this.
    constexpr uint64_t max_credit = uint64_t{1} << 41;
    if (packet.bytes > max_credit ||
        from.credit + static_cast<int64_t>(packet.bytes) > int64_t{max_credit}) {
        return false;
    }
    from.credit += static_cast<int64_t>(packet.bytes);
    const auto initial = static_cast<int64_t>(ledger_.budget().initial);
    throttled_ = throttled_ && from.credit <= initial / 4;
    if (!from.Link<SurplusTag>::linked()) {
        with_surplus_.push_back(from);
    }
    return true;
}

Message& Messenger::keep(Connection& from, const Envelope& envelope, uint64_t size, size_t room) {
    Message& message = messages_.make(room);
    message.envelope = envelope;
    message.sender = from.peer;
    message.size = size;
    unexpected_.push(message);
    news_ |= news::arrival;
    return message;
}

Message* Messenger::probe_if(const std::function<bool(const Message&)>& wanted) {
    for (Message& message : unexpected_.messages()) {
        if (wanted(message)) {
            return &message;
        }
    }
    return nullptr;
}

void Messenger::claim(Message& message) {
    unexpected_.remove(message);
    claimed_.push_back(message);
}

void Messenger::receive(Request& request, Message& claimed) {
    List<Message>::remove(claimed);
    try {
        prepare_answer();
    } catch (const std::bad_alloc&) {
        // The receive fails, so the message goes back to where another can find it.
        unexpected_.push(claimed);
        throw;
    }
    hand_over(claimed, request);
}

// Gives a receive all that has arrived of a message, and lets the rest go straight to it.
void Messenger::hand_over(Message& message, Request& request) {
    Connection& from = connection(message.sender);
    const bool whole = message.with_data && message.arrived == message.size;
    bind(request, message.sender, message.envelope, message.size);
    if (message.fetch != nullptr) [[unlikely]] {
        message.fetch->receive = &request;
    } else if (from.lost && !whole) {
        fail(request, METHANE_PEER_LOST);
    } else if (!message.with_data) {
        send_cts(from, request, message.send_id, take_source(message));
    } else {
        acknowledge(from, message.send_id);
        repay(from, cost_of(message.size));
        if (!fill(request, {message.data(), message.arrived})) {
            from.storing = nullptr;
            from.filling = &request;
        }
    }
    destroy(from, message);
}

void Messenger::destroy(Connection& from, Message& message) {
    if (message.throttled()) [[unlikely]] {
        forget_throttled(from, message);
    } else if (message.fetch != nullptr) [[unlikely]] {
        message.fetch->message = nullptr;
    }
    messages_.destroy(message);
}

// Stores the next piece of a receive's message. Returns whether that completed it.
bool Messenger::fill(Request& request, ConstBytes piece) {
    request.cursor.write(request.buffer, piece);
    if (request.cursor.offset() < request.outcome.size) {
        return false;
    }
    request.note(request.cursor.inside_element(request.buffer) ? METHANE_TYPE_MISMATCH
                                                               : METHANE_OK);
    finish(request);
    return true;
}

}  // namespace methane
