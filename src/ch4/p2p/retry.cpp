// Retries the sends and control packets that found no room in their transport, in order.
#include "ch4/p2p/messenger.hpp"

namespace methane {

// A stream gives the other connections, and its own new messages, a turn after this many pieces.
constexpr int pieces_per_turn = 16;

bool Messenger::flush_backlog() {
    bool moved = !unattended_ && finish_ended();
    for (Connection& to : backlog_) {
        moved |= flush(to);
    }
    return moved;
}

bool Messenger::finish_ended() {
    const bool any = !ended_.empty();
    for (Request& request : ended_) {
        List<Request>::remove(request);
        finish_now(request);
    }
    return any;
}

bool Messenger::sending_to(const std::function<bool(PeerId)>& matters) {
    bool sending = false;
    for (const Connection& to : backlog_) {
        sending = sending || matters(to.peer);
    }
    in_rendezvous_.for_each([&](const Request& request) {
        sending = sending || (request.step == Step::awaiting_cts && matters(request.peer));
    });
    return sending;
}

void Messenger::wake_on_room() {
    for (Connection& to : backlog_) {
        to.route.transport->wake_on_room(to.route.address);
    }
}

bool Messenger::flush(Connection& to) {
    int sent = 0;
    for (Notice& notice : to.notices) {
        if (!transmit(to, std::span(notice.packet).first(notice.size), notice.payload)) {
            break;
        }
        notice.unlink();
        notices_.destroy(notice);
        ++sent;
    }
    while (!to.sends.empty() && send_next(to, to.sends.front())) {
        ++sent;
    }
    // A stream that jumped the queue could take all the room that the head of it waits for.
    for (int turn = pieces_per_turn;
         turn > 0 && to.sends.empty() && !to.streams.empty() && send_next(to, to.streams.front());
         --turn) {
        ++sent;
    }
    if (to.idle() && to.linked()) {
        to.unlink();
    } else if (!to.idle() && !to.linked()) {
        backlog_.push_back(to);
        news_ |= news::work;
    }
    return sent != 0;
}

}  // namespace methane
