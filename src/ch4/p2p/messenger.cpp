// Connections, and the packets without payload that every protocol sends.
#include "ch4/p2p/messenger.hpp"

#include <algorithm>

namespace methane {

Messenger::~Messenger() {
    for (Fetch& unfinished : fetches_) {
        delete &unfinished;
    }
    for (Connection& to : backlog_) {
        drop_notices(to);
    }
    for (List<Message>* waiting : {&unexpected_.messages(), &claimed_}) {
        for (Message& message : *waiting) {
            messages_.destroy(message);
        }
    }
}

Connection& Messenger::connect(PeerId peer) {
    auto connection = std::make_unique<Connection>();
    connection->peer = peer;
    connection->route = router_.route_to(peer);
    connection->credit = static_cast<int64_t>(ledger_.budget().initial);
    connection->account = ledger_.open();
    return connections_.insert(peer, std::move(connection));
}

void Messenger::fail(Request& request, ErrorCode error) {
    // Whoever words the error wants to name the peer.
    if (request.peer == no_peer) {
        request.peer = lost_among(no_peer, request.senders);
    }
    request.outcome.error = error;
    request.outcome.size = 0;
    request.outcome.lost_peer = request.peer;
    news_ |= news::failure;
    finish(request);
}

void Messenger::each_pending(const std::function<void(const Request&)>& visit) {
    for (const Request& receive : posted_.receives()) {
        visit(receive);
    }
    in_rendezvous_.for_each(visit);
    for (Connection& to : backlog_) {
        for (const Request& send : to.sends) {
            if (send.id == 0) {
                visit(send);
            }
        }
    }
}

bool Messenger::run_all_deferred() {
    while (!deferred_.empty()) {
        Continuation& work = deferred_.front();
        work.unlink();
        work.resume();
    }
    return true;
}

// Allocates all that answering one packet can need, while it is still safe to throw.
void Messenger::prepare_answer() {
    notices_.reserve();
    in_rendezvous_.reserve();
}

bool Messenger::transmit(Connection& to, ConstBytes header, ConstBytes payload) {
    std::byte* room = to.route.transport->reserve(to.route.address, header.size() + payload.size());
    if (room == nullptr) {
        ++to.route.transport->traffic.retries;
        return false;
    }
    copy_bytes(room + header.size(), payload);
    copy_bytes(room, header);
    to.route.transport->commit(to.route.address);
    return true;
}

void Messenger::notify_bytes(Connection& to, ConstBytes packet, ConstBytes payload) {
    if (to.lost || (to.notices.empty() && transmit(to, packet, payload))) {
        return;
    }
    METHANE_ASSERT(packet.size() <= Transport::header_room, "it is only a header");
    std::vector<std::byte> kept(payload.begin(), payload.end());
    Notice& notice = notices_.make();
    notice.payload = std::move(kept);
    notice.size = packet.size();
    copy_bytes(notice.packet.data(), packet);
    to.notices.push_back(notice);
    flush(to);
}

void Messenger::drop_notices(Connection& to) {
    for (Notice& notice : to.notices) {
        notice.unlink();
        notices_.destroy(notice);
    }
}

// Without room the debt stands, and is tried again at the sender's next message of any kind.
void Messenger::return_credit(Connection& to) {
    const uint64_t repaid = std::min(to.owed, ledger_.excess(to.account));
    pay_back(to, repaid);
    to.owed -= repaid;
    const uint64_t loan = ledger_.growth(to.account);
    if (to.owed == 0 || to.lost) {
        to.owed = 0;
    } else if (transmit(to, bytes_of(packet::Credit{.bytes = to.owed + loan}))) {
        to.owed = 0;
        ledger_.lend(to.account, loan);
    }
}

}  // namespace methane
