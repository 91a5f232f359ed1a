// Operations that end early: cancelled, revoked, or left over on a freed communicator or at
// finalize.
#include "base/log.hpp"
#include "ch4/p2p/messenger.hpp"

namespace methane {

bool Messenger::withdraw(Request& request) {
    switch (request.step) {
        case Step::posted:
            posted_.remove(request);
            break;
        case Step::send_eager:
        case Step::send_rts_with_data:
            connection(request.peer).credit += static_cast<int64_t>(cost_of(request.buffer.size));
            [[fallthrough]];
        case Step::send_rts:
        case Step::send_throttled_rts:
            List<Request>::remove(request);
            break;
        default:
            return false;
    }
    if (request.id != 0) {
        connection(request.peer).route.transport->bulk_forget(request.id);
        in_rendezvous_.remove(std::exchange(request.id, 0));
    }
    request.step = Step::idle;
    return true;
}

void Messenger::cancel(Request& request) {
    if (withdraw(request)) {
        request.outcome.cancelled = true;
        finish(request);
    } else if (request.step == Step::awaiting_cts) {
        notify(connection(request.peer),
               packet::Cancel{.envelope = request.envelope, .send_id = request.id});
        request.cancel_asked = true;
    }
}

// Sending may complete any request, so that comes last, and goes by ids.
void Messenger::revoke(const std::function<bool(const Request&)>& concerned) {
    std::vector<Request*> found;
    each_pending([&](const Request& request) {
        if (concerned(request)) {
            found.push_back(const_cast<Request*>(&request));
        }
    });
    std::vector<uint64_t> announced;
    for (Request* request : found) {
        if (withdraw(*request)) {
            fail(*request, METHANE_REVOKED);
        } else if (request->step == Step::awaiting_cts) {
            request->note(METHANE_REVOKED);
            announced.push_back(request->id);
        }
    }
    for (const uint64_t id : announced) {
        if (Request* request = in_rendezvous_.find(id)) {
            cancel(*request);
        }
    }
    news_ |= news::any;
}

bool Messenger::handle(Connection& from, const packet::Cancel& packet, ConstBytes /*rest*/) {
    if (packet.send_id == 0) {
        return false;
    }
    if (Message* message = unexpected_.find_rts(packet.envelope, from.peer, packet.send_id)) {
        notify(from, packet::Cancelled{.send_id = packet.send_id});
        drop(*message);
    }
    return true;
}

bool Messenger::handle(Connection& from, const packet::Cancelled& packet, ConstBytes /*rest*/) {
    Request* request = awaiting(from, packet.send_id);
    if (request == nullptr) {
        return false;
    }
    from.route.transport->bulk_forget(request->id);
    request->outcome.cancelled = request->outcome.error == METHANE_OK;
    finish(*request);
    return true;
}

void Messenger::decline(Connection& from, Message& message) {
    from.route.transport->bulk_decline(from.route.address, take_source(message));
}

void Messenger::drop(Message& message) {
    Connection& from = connection(message.sender);
    from.storing = from.storing == &message ? nullptr : from.storing;
    repay(from, message.with_data ? cost_of(message.size) : 0);
    decline(from, message);
    unexpected_.remove(message);
    destroy(from, message);
}

// A sender that waits completes as if its message had been buffered and never received.
void Messenger::discard(const std::function<bool(const Message&)>& unwanted) {
    for (Message& message : unexpected_.messages()) {
        if (unwanted(message)) {
            METHANE_LOG(p2p, debug, "drops a message from peer %u with tag %d that nobody received",
                        message.sender, message.envelope.tag);
            acknowledge(connection(message.sender), message.send_id);
            drop(message);
        }
    }
}

void Messenger::decline_rendezvous() {
    for (List<Message>* waiting : {&unexpected_.messages(), &claimed_}) {
        for (Message& message : *waiting) {
            decline(connection(message.sender), message);
        }
    }
}

void Messenger::abandon_rendezvous() {
    finish_ended();
    in_rendezvous_.for_each([&](Request& request) {
        if (request.step == Step::awaiting_cts) {
            connection(request.peer).route.transport->bulk_forget(request.id);
            finish(request);
        }
    });
}

}  // namespace methane
