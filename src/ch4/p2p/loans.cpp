// Lends credit to the senders that need more than they start with.
//
// A sender without credit sends a throttled RTS, and waits. The receiver lends by fetching the
// throttled payloads, and passing the rest of the loan on. It does so at once within its budget,
// and the sender gives such a loan back bit by bit while it has no use for it.
//
// Beyond the budget or the sender's limit, it lends only if it goes on waiting and takes none of
// the sender's messages, since the two may then be deadlocked. The credit of the next messages that
// it receives pays that back.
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
constexpr Duration give_back_period = 1s;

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

// Should memory run out here, the sender gets its loan once it is seen to be stuck.
void Messenger::lend_promptly(Connection& to, const packet::Rts& throttled) noexcept try {
    ledger_.learn_initial(to.account, uint64_t{1} << throttled.header.throttled % 64);
    if (to.owed != 0) {
        return_credit(to);
    }
    // Many may be on their way before the sender hears of the first loan, so each gets a small one.
    constexpr uint64_t min_loan = 4096;
    if (const uint64_t room = ledger_.prompt_room(to.account); throttled.size < room) {
        lend(to, std::clamp(4 * cost_of(throttled.size), std::min(min_loan, room), room), room);
    }
} catch (const std::bad_alloc&) {
}

void Messenger::lend_to_starved(Clock::time_point now) {
    throttled_ = throttled_ && (starved_.empty() || sending_to([](PeerId) { return true; }));
    const Duration pause = throttled_ ? pause_in_cycle : pause_otherwise;
    uint64_t starved = 0;
    for (Connection& from : starved_) {
        if (from.throttled.empty() || from.lost) {
            List<Connection, StarvedTag>::remove(from);
        } else {
            ++starved;
        }
    }
    // In each pause it lends this much: to each sender in a cycle, and else to all together.
    const uint64_t quota = ledger_.budget().limit / 2;
    const uint64_t share = throttled_ || starved == 0 ? quota : quota / starved;
    // Each goes to the back in its turn, so those that find the quota used come first next time.
    for (; starved != 0 && (throttled_ || now > next_loan_); --starved) {
        Connection& from = starved_.front();
        List<Connection, StarvedTag>::remove(from);
        starved_.push_back(from);
        if (!from.starved_since || from.owed != from.owed_when_starved) {
            from.starved_since = now;
            from.owed_when_starved = from.owed;
        } else if (now - *from.starved_since >= pause) {
            METHANE_LOG(p2p, debug, "lends credit to peer %u, which is stuck", from.peer);
            const uint64_t before = from.account.borrowed;
            const uint64_t wanted = std::min(share, from.account.window()) + 1;
            lend(from, std::min(wanted, ledger_.room_when_stuck(from.account, starved)),
                 ledger_.room_when_stuck(from.account));
            from.starved_since.reset();
            const uint64_t used = throttled_ ? 0 : std::min(from.account.borrowed - before, quota);
            next_loan_ = std::max(next_loan_, now - pause) + Duration(pause.count() * used / quota);
        }
    }
}

// The last message that it fetches may take it past `loan`, but not past `room`.
void Messenger::lend(Connection& to, uint64_t loan, uint64_t room) {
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
        ledger_.lend(to.account, loan - waiting);
    }
    uint64_t fetched = 0;
    for (Message& message : to.throttled) {
        const uint64_t cost = cost_of(message.size);
        if (fetched >= loan || cost > room - fetched) {
            break;
        }
        fetch(to, message);
        ledger_.lend(to.account, cost);
        fetched += cost;
    }
}

void Messenger::pay_back(Connection& borrower, uint64_t amount) {
    ledger_.take_back(borrower.account, amount);
    borrower.starved_since.reset();
}

// Half goes back each time, so a sender that does need it is seldom held up for it.
void Messenger::give_back_unused(Clock::time_point now) {
    if (now < give_back_due_) {
        return;
    }
    give_back_due_ = now + give_back_period;
    messages_.trim();
    constexpr int64_t min_halved = 4096;
    for (Connection& to : with_surplus_) {
        const int64_t surplus = to.credit - static_cast<int64_t>(ledger_.budget().initial);
        const int64_t given = surplus < min_halved ? surplus : surplus / 2;
        if (given <= 0) {
            List<Connection, SurplusTag>::remove(to);
        } else if (transmit(to, bytes_of(packet::Surplus{.bytes = static_cast<uint64_t>(given)}))) {
            to.credit -= given;
        }
    }
}

// What is owed to the sender pays off the rest.
bool Messenger::handle(Connection& from, const packet::Surplus& packet, ConstBytes /*rest*/) {
    if (packet.bytes > from.account.borrowed) {
        return false;
    }
    const uint64_t settled = std::min(from.owed, from.account.borrowed - packet.bytes);
    from.owed -= settled;
    ledger_.take_back(from.account, packet.bytes + settled);
    return true;
}

void Messenger::note_throttled(Connection& from, Message& message) {
    // No loan could cover a larger one.
    if (message.throttled() ||
        message.size >= std::max(ledger_.budget().max_lent, max_eager_size + 1)) {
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
    messages_.charge(message, message.size);
    fetch.hostless = true;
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
