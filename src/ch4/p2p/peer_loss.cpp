// Fails the sends and receives that need a peer which is lost or has finalized.
#include <algorithm>

#include "base/log.hpp"
#include "ch4/p2p/messenger.hpp"

namespace methane {

PeerId Messenger::lost_among(PeerId peer, const PeerSet* senders) const {
    const auto found = std::ranges::find_if(lost_, [&](PeerId lost) {
        return peer != no_peer ? lost == peer
                               : senders != nullptr && !connections_.find(lost)->finalized &&
                                     senders->contains(lost);
    });
    return found == lost_.end() ? no_peer : *found;
}

bool Messenger::has_finalized(PeerId peer) const {
    const Connection* known = peer == no_peer ? nullptr : connections_.find(peer);
    return known != nullptr && known->finalized;
}

bool Messenger::doomed(const Request& receive) const {
    return lost_among(receive.peer, receive.senders) != no_peer &&
           !(receive.cancellable && (receive.peer == no_peer || has_finalized(receive.peer)));
}

bool Messenger::stranded(const Request& request) const {
    return request.step == Step::posted && has_finalized(request.peer);
}

void Messenger::fail_if_stranded(Request& request) {
    if (stranded(request)) {
        posted_.remove(request);
        fail(request, METHANE_PEER_LOST);
    }
}

void Messenger::fail_stranded_in(uint32_t context) {
    for (Request& request : posted_.receives()) {
        if (request.envelope.context == context) {
            request.peer == no_peer ? fail_for_lost_sender(request) : fail_if_stranded(request);
        }
    }
}

PeerId Messenger::lost_sender(const Request& request) const {
    const bool wildcard = request.step == Step::posted && request.peer == no_peer;
    return wildcard ? lost_among(no_peer, request.senders) : no_peer;
}

void Messenger::fail_for_lost_sender(Request& request) {
    if (lost_sender(request) != no_peer) {
        posted_.remove(request);
        fail(request, METHANE_PEER_LOST);
    }
}

void Messenger::peer_finalized(PeerId peer) {
    connection(peer).finalized = true;
    // It has answered every RTS that it matched, so the others can be withdrawn.
    in_rendezvous_.for_each([&](Request& request) {
        if (request.peer == peer && request.cancel_asked && request.step == Step::awaiting_cts) {
            request.outcome.cancelled = true;
            finish(request);
        }
    });
    lose(peer);
}

void Messenger::lose(PeerId peer) {
    Connection& gone = connection(peer);
    if (gone.lost) {
        return;
    }
    METHANE_LOG(p2p, debug, "ends all that needs peer %u, which %s", peer,
                gone.finalized ? "has finalized" : "is lost");
    lost_.push_back(peer);
    gone.lost = true;
    gone.credit = 0;
    pay_back(gone, gone.account.borrowed);
    gone.storing = nullptr;
    gone.route.transport->abandon(gone.route.address);
    news_ |= news::any;

    drop_notices(gone);
    for (List<Request>* queue : {&gone.sends, &gone.streams}) {
        for (Request& request : *queue) {
            List<Request>::remove(request);
            fail(request, METHANE_PEER_LOST);
        }
    }
    if (Request* request = std::exchange(gone.filling, nullptr)) {
        fail(*request, METHANE_PEER_LOST);
    }
    in_rendezvous_.for_each([&](Request& request) {
        if (request.peer == peer) {
            fail(request, METHANE_PEER_LOST);
        }
    });
    for (Request& request : posted_.receives()) {
        if (doomed(request)) {
            posted_.remove(request);
            fail(request, METHANE_PEER_LOST);
        }
    }
}

}  // namespace methane
