// Rendezvous: a message waits at its sender, behind a request to send (RTS), until a receive
// has its transport pull the payload, or answers with a clear to send (CTS).
#include <algorithm>

#include "base/log.hpp"
#include "ch4/p2p/messenger.hpp"

namespace methane {

using packet::Delivery;

bool Messenger::handle(Connection& from, const packet::Rts& packet, ConstBytes payload) {
    const bool with_data = packet.header.with_data != 0;
    const bool throttled = packet.header.throttled != 0 && !with_data;
    const size_t max_key = packet.address != 0 ? Transport::max_bulk_key : 0;
    if (packet.send_id == 0 ||
        (with_data ? payload.size() != packet.size : payload.size() > max_key)) {
        return false;
    }
    prepare_answer();
    Request* request = posted_.find(packet.envelope);
    if (request == nullptr) {
        Message& message = keep(from, packet.envelope, packet.size, payload.size());
        message.with_data = with_data;
        message.send_id = packet.send_id;
        message.address = with_data ? 0 : packet.address;
        message.arrived = with_data ? payload.size() : 0;
        message.key_size = with_data ? 0 : static_cast<uint16_t>(payload.size());
        copy_bytes(message.data(), payload);
        if (throttled) {
            note_throttled(from, message);
        }
    } else {
        posted_.remove(*request);
        bind(*request, from.peer, packet.envelope, packet.size);
        if (with_data) {
            acknowledge(from, packet.send_id);
            fill(*request, payload);
        } else {
            send_cts(from, *request, packet.send_id, {packet.address, payload});
        }
    }
    repay(from, request != nullptr && with_data ? cost_of(packet.size) : 0);
    if (throttled) {
        lend_promptly(from, packet);
    }
    return true;
}

// Lets a sender complete, if it waits for that, without sending any more.
void Messenger::acknowledge(Connection& to, uint64_t send_id) {
    if (send_id != 0) {
        notify(to, packet::Cts{.delivery = Delivery::none_needed, .send_id = send_id});
    }
}

// A source is used or declined only once. Its key lies in the message.
BulkSource Messenger::take_source(Message& message) {
    return {std::exchange(message.address, 0),
            {message.data(), std::exchange(message.key_size, 0)}};
}

void Messenger::send_cts(Connection& from, Request& request, uint64_t send_id,
                         const BulkSource& source) {
    Transport& transport = *from.route.transport;
    const uint64_t wanted = std::min(request.outcome.size, request.buffer.size);
    const bool bulk = source.address != 0 && wanted != 0 && contiguous(request.buffer);
    if (!bulk) {
        transport.bulk_decline(from.route.address, source);
    }
    if (wanted == 0) {
        acknowledge(from, send_id);
        finish(request);
        return;
    }
    request.id = request.id != 0 ? request.id : in_rendezvous_.add(request);
    request.partner_id = send_id;
    packet::Cts answer{.delivery = Delivery::stream, .send_id = send_id, .receive_id = request.id};
    if (bulk) {
        const Bytes to = contents(request.buffer).first(wanted);
        if (transport.bulk_pull(from.route.address, source, to, request.id)) {
            METHANE_LOG(p2p, trace, "pulls %" PRIu64 " bytes with tag %d from peer %u", wanted,
                        request.outcome.tag, from.peer);
            news_ |= news::work;
            return;
        }
        if (const auto ticket =
                transport.bulk_receive(from.route.address, source.address, to, request.id)) {
            answer.delivery = Delivery::bulk;
            answer.bulk_size = wanted;
            answer.ticket = *ticket;
            news_ |= news::work;
        }
    }
    METHANE_LOG(p2p, trace, "takes %" PRIu64 " bytes with tag %d from peer %u %s", wanted,
                request.outcome.tag, from.peer,
                answer.delivery == Delivery::bulk ? "in a bulk transfer" : "in packets");
    notify(from, answer);
}

// The send that waits under this id for an answer from this peer, if any.
Request* Messenger::awaiting(const Connection& from, uint64_t id) const {
    Request* request = in_rendezvous_.find(id);
    const bool waits =
        request != nullptr && request->step == Step::awaiting_cts && request->peer == from.peer;
    return waits ? request : nullptr;
}

bool Messenger::handle(Connection& from, const packet::Cts& packet, ConstBytes /*rest*/) {
    Request* request = awaiting(from, packet.send_id);
    if (request == nullptr) {
        return false;
    }
    if (packet.delivery != Delivery::bulk) {
        from.route.transport->bulk_forget(request->id);
    }
    switch (packet.delivery) {
        case Delivery::none_needed:
            finish(*request);
            return true;
        case Delivery::stream:
            request->step = Step::send_stream;
            request->partner_id = packet.receive_id;
            count_message(from.route.transport->traffic.streamed, request->buffer.size);
            from.streams.push_back(*request);
            flush(from);
            return true;
        case Delivery::bulk:
            if (!contiguous(request->buffer) || packet.bulk_size - 1 >= request->buffer.size) {
                return false;
            }
            // Its step stays: should the transfer fail, the receiver sends another CTS.
            from.route.transport->bulk_send(from.route.address, packet.ticket,
                                            contents(request->buffer).first(packet.bulk_size),
                                            request->id);
            news_ |= news::work;
            return true;
    }
    return false;
}

bool Messenger::handle(Connection& from, const packet::Data& packet, ConstBytes piece) {
    Request* request = in_rendezvous_.find(packet.receive_id);
    if (request == nullptr || request->step != Step::receiving || request->peer != from.peer ||
        piece.size() > request->outcome.size - request->cursor.offset()) {
        return false;
    }
    repay_stream(from, piece.size());
    fill(*request, piece);
    return true;
}

void Messenger::repay_stream(Connection& to, uint64_t size) {
    if (to.stream_owed + size <= to.route.transport->limits().stream_window / 4) {
        to.stream_owed += size;
        return;
    }
    prepare_answer();
    packet::Credit credit{.bytes = std::exchange(to.stream_owed, 0) + size};
    credit.header.with_data = 1;
    notify(to, credit);
}

void Messenger::bulk_finished(uint64_t token, bool succeeded) {
    Request* request = in_rendezvous_.find(token);
    if (request == nullptr) {
        return;
    }
    if (succeeded && (request->step == Step::receiving || request->step == Step::awaiting_cts)) {
        finish(*request);
    } else if (request->step == Step::receiving) {
        METHANE_LOG(p2p, warn,
                    "a bulk transfer from peer %u has failed, and is repeated in packets",
                    request->peer);
        prepare_answer();
        send_cts(connection(request->peer), *request, request->partner_id, {});
    }
}

}  // namespace methane
