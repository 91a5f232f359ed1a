// The sender's side: choosing a protocol, and emitting a message's next packet.
#include <algorithm>
#include <bit>

#include "ch4/p2p/messenger.hpp"

namespace methane {
namespace {

// A few pieces let the receiver copy one while the sender copies the next; more cost more headers.
size_t piece_size(const Transport::Limits& limits, const Buffer& message) {
    constexpr size_t line = 64;
    const size_t min = contiguous(message) ? limits.whole : limits.whole_packed;
    return std::clamp(round_up(message.size / 4, line), min, limits.piece);
}

}  // namespace

bool Messenger::short_of_credit(const Request& request) {
    const Connection& to = connection(request.peer);
    return request.buffer.size <= to.route.transport->limits().eager &&
           to.credit < static_cast<int64_t>(cost_of(request.buffer.size));
}

bool Messenger::send(Request& request, bool synchronous) {
    METHANE_ASSERT(request.step == Step::idle && request.id == 0, "a request is started once");
    Connection& to = connection(request.peer);
    if (to.lost) {
        fail(request, METHANE_PEER_LOST);
        return false;
    }
    const Transport::Limits& limits = to.route.transport->limits();
    const uint64_t size = request.buffer.size;
    const auto cost = static_cast<int64_t>(cost_of(size));
    const bool fits =
        synchronous ? size <= limits.whole && contiguous(request.buffer) : size <= limits.eager;
    const bool eager = fits && cost <= to.credit;
    if (synchronous || !eager) {
        request.id = in_rendezvous_.add(request);
        const bool borrows = fits && !synchronous && ledger_.budget().max_lent != 0;
        request.step = eager     ? Step::send_rts_with_data
                       : borrows ? Step::send_throttled_rts
                                 : Step::send_rts;
        throttled_ |= borrows;
    } else {
        request.step = Step::send_eager;
    }
    to.credit -= eager ? cost : 0;
    methane_traffic& traffic = to.route.transport->traffic;
    count_message(eager ? traffic.eager : traffic.rendezvous, size);
    traffic.throttled += fits && !eager ? 1 : 0;
    to.sends.push_back(request);
    flush(to);
    return !eager;
}

// Emits the request's next packet if there is room, and unlinks the request after its last.
bool Messenger::send_next(Connection& to, Request& request) {
    const Buffer& buffer = request.buffer;
    switch (request.step) {
        case Step::send_eager:
            return send_piece(to, request,
                              packet::Eager{.envelope = request.envelope, .size = buffer.size});
        case Step::send_more:
            return send_piece(to, request, packet::More{});
        case Step::send_stream:
            return to.streamed < to.route.transport->limits().stream_window &&
                   send_piece(to, request, packet::Data{.receive_id = request.partner_id});
        default:
            break;
    }
    const bool with_data = request.step == Step::send_rts_with_data;
    Transport& transport = *to.route.transport;
    const BulkSource source =
        !with_data && contiguous(buffer)
            ? transport.bulk_prepare(to.route.address, contents(buffer), request.id)
            : BulkSource();
    packet::Rts rts{.envelope = request.envelope,
                    .size = buffer.size,
                    .send_id = request.id,
                    .address = source.address};
    rts.header.with_data = with_data ? 1 : 0;
    rts.header.throttled =
        request.step == Step::send_throttled_rts ? std::countr_zero(ledger_.budget().initial) : 0;
    if (!transmit(to, bytes_of(rts), with_data ? ConstBytes(contents(buffer)) : source.key)) {
        return false;
    }
    if (source.address != 0) {
        transport.bulk_announced(request.id);
    }
    List<Request>::remove(request);
    request.step = Step::awaiting_cts;
    return true;
}

template <class Packet>
bool Messenger::send_piece(Connection& to, Request& request, Packet packet) {
    Transport& transport = *to.route.transport;
    const size_t size = std::min<uint64_t>(piece_size(transport.limits(), request.buffer),
                                           request.buffer.size - request.cursor.offset());
    if (contiguous(request.buffer)) {
        const Bytes piece = contents(request.buffer).subspan(request.cursor.offset(), size);
        packet.header.margin = transport.margin(sizeof packet, piece);
    }
    const size_t start = sizeof packet + packet.header.margin;
    std::byte* room = transport.reserve(to.route.address, start + size);
    if (room == nullptr) {
        ++transport.traffic.retries;
        return false;
    }
    request.cursor.read(request.buffer, {room + start, size});
    std::memcpy(room, &packet, sizeof packet);
    transport.commit(to.route.address);
    to.streamed += request.step == Step::send_stream ? size : 0;

    if (request.cursor.offset() < request.buffer.size) {
        request.step = request.step == Step::send_eager ? Step::send_more : request.step;
        return true;
    }
    if (request.buffer.size >= Transport::min_anticipated) {
        transport.anticipate(to.route.address, request.buffer.size);
    }
    List<Request>::remove(request);
    finish(request);
    return true;
}

}  // namespace methane
