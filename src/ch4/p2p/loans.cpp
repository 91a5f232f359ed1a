// Lets the bound on unreceived data give way, for programs that count on more buffering.
//
// A sender without credit sends a throttled RTS, and waits. If its receiver then goes on waiting
// and takes none of its messages, the two may be deadlocked. So the receiver lends credit: it
// fetches the throttled payloads, and passes the rest of the loan on. The credit of the next
// messages that it receives pays the loan back.
#include <algorithm>

#include "base/log.hpp"
#include "ch4/p2p/messenger.hpp"

namespace methane {
namespace {

using namespace std::chrono_literals;

// A receiver whose own sends are throttled is most likely part of a cycle. Any other may only be
// waiting for a third rank, and its memory should grow slowly.
constexpr Duration pause_in_cycle = 100ms;
constexpr Duration pause_otherwise = 500ms;

}  // namespace

void Messenger::ask_for_loans(const std::function<bool(const Request&)>& wanted) {
    in_rendezvous_.for_each([&](const Request& send) {
        if (send.step == Step::awaiting_cts && wanted(send)) {
            notify(connection(send.peer),
                   packet::Borrow{.envelope = send.envelope, .send_id = send.id});
        }
    });
}

bool Messenger::handle(Connection& from, const packet::Borrow& packet, ConstBytes /*rest*/) {
    if (packet.send_id == 0) {
        return false;
    }
    Message* message = unexpected_.find_rts(packet.envelope, from.peer, packet.send_id);
    if (message != nullptr && message->with_data) {
        prepare_answer();
        acknowledge(from, std::exchange(message->send_id, 0));
    } else if (message != nullptr) {
        note_throttled(from, *message);
    }
    return true;
}

void Messenger::lend_to_starved(Clock::time_point now) {
    const Duration pause = throttled_ ? pause_in_cycle : pause_otherwise;
    uint64_t starved = 0;
    for (Connection& from : starved_) {
        if (from.throttled.empty() || from.lost) {
            List<Connection, StarvedTag>::remove(from);
        } else {
            ++starved;
        }
    }
    for (Connection& from : starved_) {
        if (!from.starved_since || from.owed != from.owed_when_starved) {
            from.starved_since = now;
            from.owed_when_starved = from.owed;
        } else if (now - *from.starved_since >= pause) {
            // What the sender already has here is enough to pay back half the limit, even if it
            // never uses the loan.
            const uint64_t share = (max_lent_ - lent_) / std::max<uint64_t>(starved, 1);
            lend(from, std::min(unexpected_limit_ / 2, share));
            from.starved_since.reset();
        }
        --starved;
    }
}

void Messenger::lend(Connection& to, uint64_t loan) {
    METHANE_LOG(p2p, debug, "lends %" PRIu64 " bytes of credit to peer %u, which is stuck", loan,
                to.peer);
    const auto book = [&](uint64_t amount) {
        to.borrowed += amount;
        lent_ += amount;
        METHANE_ASSERT(lent_ <= max_lent_, "loans are bounded in total");
    };
    uint64_t waiting = 0;
    for (const Message& message : to.throttled) {
        if ((waiting += cost_of(message.size)) >= loan) {
            break;
        }
    }
    // This goes first, or the sender's next message could be throttled too.
    if (waiting < loan) {
        prepare_answer();
        notify(to, packet::Credit{.bytes = loan - waiting});
        book(loan - waiting);
    }
    uint64_t fetched = 0;
    for (Message& message : to.throttled) {
        const uint64_t cost = cost_of(message.size);
        if (fetched >= loan || cost > max_lent_ - lent_) {
            break;
        }
        fetch(to, message);
        book(cost);
        fetched += cost;
    }
}

void Messenger::pay_back(Connection& borrower, uint64_t amount) {
    METHANE_ASSERT(amount <= borrower.borrowed && amount <= lent_, "only a loan is paid back");
    borrower.borrowed -= amount;
    lent_ -= amount;
    borrower.starved_since.reset();
}

void Messenger::note_throttled(Connection& from, Message& message) {
    // No loan could cover a larger one.
    if (message.throttled() || message.size >= max_lent_) {
        return;
    }
    from.throttled.push_back(message);
    if (!static_cast<Link<StarvedTag>&>(from).linked()) {
        starved_.push_back(from);
    }
}

void Messenger::forget_throttled(Connection& from, Message& message) {
    List<Message, ThrottledTag>::remove(message);
    from.starved_since.reset();
}

// The message keeps its place in the queue meanwhile.
void Messenger::fetch(Connection& from, Message& message) {
    prepare_answer();
    Message::Storage data = Message::allocate(message.size);
    Fetch& fetch = *new Fetch(end_fetch);
    fetch.messenger = this;
    fetch.message = &message;
    fetch.data = std::move(data);
    fetch.envelope = message.envelope;
    fetch.buffer = buffer_over({fetch.data.get(), message.size});
    fetches_.push_back(fetch);
    forget_throttled(from, message);
    message.fetch = &fetch;
    bind(fetch, from.peer, message.envelope, message.size);
    // In pieces, since a bulk transfer could outlast this memory when the process finalizes.
    decline(from, message);
    send_cts(from, fetch, std::exchange(message.send_id, 0), {});
}

void Messenger::end_fetch(methane_request* request, const Outcome* outcome) {
    const std::unique_ptr<Fetch> fetch(&static_cast<Fetch&>(Request::stored_in(request)));
    List<Fetch, Fetch>::remove(*fetch);
    Messenger& self = *fetch->messenger;
    const bool whole = outcome->error != METHANE_PEER_LOST;
    if (Message* message = fetch->message) {
        message->fetch = nullptr;
        message->with_data = whole;
        message->arrived = outcome->size;
        message->large = std::move(fetch->data);
        return;
    }
    self.repay(self.connection(fetch->peer), cost_of(fetch->buffer.size));
    if (fetch->receive != nullptr && whole) {
        self.fill(*fetch->receive, contents(fetch->buffer));
    } else if (fetch->receive != nullptr) {
        self.fail(*fetch->receive, METHANE_PEER_LOST);
    }
}

}  // namespace methane
