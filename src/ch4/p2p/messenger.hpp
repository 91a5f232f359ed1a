// The two-sided protocols of one VCI: matching, eager delivery, rendezvous and flow control.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "base/id_table.hpp"
#include "base/pool.hpp"
#include "base/sparse_table.hpp"
#include "ch4/match/message_store.hpp"
#include "ch4/match/posted_queue.hpp"
#include "ch4/match/unexpected_queue.hpp"
#include "ch4/p2p/connection.hpp"
#include "ch4/p2p/packet.hpp"
#include "request/completion_count.hpp"
#include "request/news.hpp"

namespace methane {

// Work that a completion leads to, but may not do itself, because it would call the messenger.
struct Continuation : Link<> {
    virtual void resume() = 0;

    bool hostless = false;  // It may run unattended.

protected:
    ~Continuation() = default;
};

// Knows no threads: its VCI's lock guards it. A function that runs out of memory throws before it
// has changed anything, so the caller may try again.
class Messenger final : public TransportSink {
public:
    Messenger(Router& router, CreditBudget budget) : router_(router), ledger_(std::move(budget)) {}
    ~Messenger();

    // Sending: send.cpp. A request comes with its envelope, peer and buffer.

    // Sends a contiguous message now or not at all. Calls on a `Likely` transport are inlined.
    template <class Likely>
    bool try_send(Likely& likely, PeerId peer, const Envelope& envelope, ConstBytes payload);
    // Returns whether the payload has to wait for its receive.
    bool send(Request& request, bool synchronous);
    // Whether the message would go eagerly but for credit, which a poll may find.
    bool short_of_credit(const Request& request);

    // What found no room: retry.cpp.

    // Returns whether anything left.
    bool flush() { return has_backlog() && flush_backlog(); }
    // The part of that which completes what has ended unattended.
    bool finish_ended();
    [[nodiscard]] bool has_backlog() const { return !backlog_.empty() || !ended_.empty(); }
    [[nodiscard]] bool has_unsent() const { return !backlog_.empty(); }
    void wake_on_room();
    // Whether any send or answer is still under way to a peer that `matters`.
    bool sending_to(const std::function<bool(PeerId)>& matters);

    // Receiving: receive.cpp. A request comes with its envelope, buffer, and peer or senders.

    void receive(Request& request);
    Message* probe(const Envelope& envelope) { return unexpected_.find(envelope); }
    // Takes time linear in the number of waiting messages.
    Message* probe_if(const std::function<bool(const Message&)>& wanted);
    // Takes a probed message out of matching, for the `receive` below.
    void claim(Message& message);
    void receive(Request& request, Message& claimed);
    bool deliver(PeerId sender, ConstBytes packet) override;
    bool deliver_quietly(PeerId sender, ConstBytes packet) noexcept override;

    // Work in a thread that may not call the host: unattended.cpp.

    // What would call the host is left to the next `flush` or `run_deferred` outside of one.
    class Unattended;
    [[nodiscard]] bool unattended() const { return unattended_; }
    // Counts a request until only its completion is left, unless it has completed already.
    void move_to_background(Request& request);
    [[nodiscard]] bool has_background() const { return background_ != 0; }

    // Rendezvous: rendezvous.cpp.

    void bulk_finished(uint64_t token, bool succeeded) override;

    // Loans: loans.cpp.

    // Both are to be called now and then while the process waits or tests.
    void lend_to_starved(Clock::time_point now);
    void give_back_unused(Clock::time_point now);
    // Lets the receivers of the `wanted` sends, whatever their size, take them in ahead of time.
    void ask_for_loans(const std::function<bool(const Request&)>& wanted);

    // Operations that end early: cancel.cpp.

    // The request completes either way, and its outcome says whether this came in time.
    void cancel(Request& request);
    // Takes back a request that no peer knows of, without completing it. Returns whether it could.
    bool withdraw(Request& request);
    // Forgets a waiting message, without answering its sender.
    void drop(Message& message);
    // Drops the waiting messages that no receive will ever take.
    void discard(const std::function<bool(const Message&)>& unwanted);
    // Once no receive can come any more: ends what senders have begun for the waiting messages,
    // and completes the sends that wait for one.
    void decline_rendezvous();
    void abandon_rendezvous();
    // Fails the `concerned` requests. A send that its receiver knows of ends once that has
    // answered, since it may be reading the buffer. What is already on its way runs its course.
    void revoke(const std::function<bool(const Request&)>& concerned);

    // Control messages, which match no receive and need no credit: control.cpp.

    struct ControlMessage {
        PeerId sender;
        std::vector<std::byte> bytes;
    };
    // Without a listener they are dropped. It may not call the messenger.
    void listen_for_control(std::function<void()> listener) { on_control_ = std::move(listener); }
    void send_control(PeerId peer, ConstBytes message);
    std::vector<ControlMessage> take_control() { return std::exchange(control_, {}); }

    // Peers that are gone: peer_loss.cpp.

    // Fails whatever needs a peer that is gone, now and from now on.
    void lose(PeerId peer) override;
    // The same, but wildcard receives go on waiting for the others, and receives that the program
    // may yet cancel are only stranded.
    void peer_finalized(PeerId peer) override;
    [[nodiscard]] bool has_finalized(PeerId peer) const;
    [[nodiscard]] bool stranded(const Request& request) const;
    // For a wait that cannot end without it.
    void fail_if_stranded(Request& request);
    // Also fails those that have a lost sender.
    void fail_stranded_in(uint32_t context);
    // A wildcard receive that the program may cancel stays posted when one who could match it is
    // lost. The first returns that peer, if any.
    [[nodiscard]] PeerId lost_sender(const Request& request) const;
    void fail_for_lost_sender(Request& request);
    // The lost peer, if any, that a receive from `peer`, or else from any of `senders`, could need.
    [[nodiscard]] PeerId lost_among(PeerId peer, const PeerSet* senders) const;
    [[nodiscard]] bool has_lost_any() const { return !lost_.empty(); }

    void defer(Continuation& work) { deferred_.push_back(work); }
    // Follows each poll. Returns whether there were any.
    bool run_deferred() { return !deferred_.empty() && run_all_deferred(); }

    void count_completion() {
        completions_.advance_locked();
        news_ |= news::completion;
    }
    [[nodiscard]] const CompletionCount& completions() const { return completions_; }
    [[nodiscard]] uint64_t dropped_packets() const { return dropped_packets_; }
    [[nodiscard]] const PostedQueue& posted() const { return posted_; }
    UnexpectedQueue& unexpected() { return unexpected_; }
    // Posted receives, and whatever waits for a peer's answer or for room.
    void each_pending(const std::function<void(const Request&)>& visit);

    // What has happened since the last call that a sleeping thread should see.
    News take_news() { return std::exchange(news_, 0); }
    Wakeups& wakeups() { return wakeups_; }

private:
    using Step = Request::Step;

    // Flow control counts a message as its payload and what it takes to keep one.
    static uint64_t cost_of(uint64_t size) { return size + sizeof(Message); }

    // messenger_short.hpp, which also has `try_send`, and the common cases of `receive` and
    // `deliver`.
    Connection& connection(PeerId peer);
    template <class Via>
    bool send_short(Via& via, Connection& to, const Envelope& envelope, ConstBytes payload);
    static void bind(Request& request, PeerId sender, const Envelope& envelope, uint64_t size);
    bool receive_short(Connection& from, ConstBytes packet);
    void repay(Connection& to, uint64_t cost);
    void finish(Request& request);
    void finish_now(Request& request);

    // messenger.cpp
    Connection& connect(PeerId peer);
    void fail(Request& request, ErrorCode error);
    void prepare_answer();
    bool run_all_deferred();
    void notify(Connection& to, const auto& packet) { notify_bytes(to, bytes_of(packet)); }
    void notify_bytes(Connection& to, ConstBytes packet, ConstBytes payload = {});
    void drop_notices(Connection& to);
    static bool transmit(Connection& to, ConstBytes header, ConstBytes payload = {});
    void return_credit(Connection& to);

    // retry.cpp
    bool flush_backlog();
    bool flush(Connection& to);

    // unattended.cpp
    void finish_later(Request& request);
    void leave_background(Request& request) {
        if (request.in_background) [[unlikely]] {
            request.in_background = false;
            --background_;
        }
    }

    // send.cpp
    bool send_next(Connection& to, Request& request);
    template <class Packet>
    bool send_piece(Connection& to, Request& request, Packet packet);

    // receive.cpp
    template <class Packet>
    bool decode(Connection& from, ConstBytes packet);
    template <class... Packets>
    bool decode_one_of(Connection& from, ConstBytes packet);
    bool deliver_other(Connection& from, ConstBytes packet);
    bool handle(Connection& from, const packet::Short& packet, ConstBytes payload);
    bool handle(Connection& from, const packet::Eager& packet, ConstBytes piece);
    bool handle(Connection& from, const packet::More& packet, ConstBytes piece);
    bool handle(Connection& from, const packet::Credit& packet, ConstBytes rest);
    Message& keep(Connection& from, const Envelope& envelope, uint64_t size, size_t room);
    void hand_over(Message& message, Request& request);
    void destroy(Connection& from, Message& message);
    bool fill(Request& request, ConstBytes piece);

    // rendezvous.cpp
    bool handle(Connection& from, const packet::Rts& packet, ConstBytes payload);
    bool handle(Connection& from, const packet::Cts& packet, ConstBytes rest);
    bool handle(Connection& from, const packet::Data& packet, ConstBytes piece);
    void acknowledge(Connection& to, uint64_t send_id);
    void send_cts(Connection& from, Request& request, uint64_t send_id, const BulkSource& source);
    static BulkSource take_source(Message& message);
    void repay_stream(Connection& to, uint64_t size);
    Request* awaiting(const Connection& from, uint64_t id) const;

    // loans.cpp
    bool handle(Connection& from, const packet::Borrow& packet, ConstBytes rest);
    bool handle(Connection& from, const packet::Surplus& packet, ConstBytes rest);
    void lend_promptly(Connection& to, const packet::Rts& throttled) noexcept;
    void lend(Connection& to, uint64_t loan, uint64_t room);
    void pay_back(Connection& borrower, uint64_t amount);
    void note_throttled(Connection& from, Message& message);
    static void forget_throttled(Connection& from, Message& message);
    void fetch(Connection& from, Message& message);
    static methane_completion end_fetch;

    // control.cpp
    bool handle(Connection& from, const packet::Control& packet, ConstBytes piece);

    // peer_loss.cpp
    [[nodiscard]] bool doomed(const Request& receive) const;

    // cancel.cpp
    static void decline(Connection& from, Message& message);
    bool handle(Connection& from, const packet::Cancel& packet, ConstBytes rest);
    bool handle(Connection& from, const packet::Cancelled& packet, ConstBytes rest);

    SparseTable<Connection> connections_;  // By peer.
    PostedQueue posted_;
    UnexpectedQueue unexpected_;
    List<Message> claimed_;  // Out of matching, and not yet received.
    List<Connection> backlog_;
    List<Request> ended_;  // But not yet completed.
    List<Continuation> deferred_;
    bool unattended_ = false;
    uint32_t background_ = 0;
    CompletionCount completions_;
    News news_ = 0;
    Wakeups wakeups_;
    Router& router_;
    IdTable<Request> in_rendezvous_;
    MessageStore messages_;
    Pool<Notice> notices_;
    std::vector<PeerId> lost_;
    uint64_t dropped_packets_ = 0;

    CreditLedger ledger_;
    bool throttled_ = false;  // A send of its own has been, and little credit has come since.
    List<Connection, StarvedTag> starved_;
    List<Connection, SurplusTag> with_surplus_;
    Clock::time_point next_loan_;
    Clock::time_point give_back_due_;
    List<Fetch, Fetch> fetches_;

    std::function<void()> on_control_;
    std::vector<ControlMessage> control_;
};

// While it lives, the messenger calls nothing of the host's but `look_up`.
class Messenger::Unattended final : public TransportSink {
public:
    explicit Unattended(Messenger& messenger) : messenger_(messenger) {
        messenger.unattended_ = true;
    }
    Unattended(const Unattended&) = delete;
    Unattended& operator=(const Unattended&) = delete;
    ~Unattended();

    bool deliver(PeerId sender, ConstBytes packet) override {
        return messenger_.deliver_other(messenger_.connection(sender), packet);
    }
    bool deliver_quietly(PeerId /*sender*/, ConstBytes /*packet*/) noexcept override {
        return false;
    }
    void bulk_finished(uint64_t token, bool succeeded) override {
        messenger_.bulk_finished(token, succeeded);
    }
    void lose(PeerId peer) override { messenger_.lose(peer); }
    void peer_finalized(PeerId peer) override { messenger_.peer_finalized(peer); }

    // Returns whether there were any that are hostless.
    bool run_deferred();

private:
    Messenger& messenger_;
};

}  // namespace methane

#include "ch4/p2p/messenger_short.hpp"
