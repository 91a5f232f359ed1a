// The sender's side of bulk transfers: the payloads that it has announced in an RTS.
//
// All that follows the RTS happens here, in whichever thread polls, so the program need not call
// again unless the receiver asks for packets instead. With remote reads, the receiver reads the
// payload and then replies. Without, it posts a receive and replies with the tag, and the payload
// is sent to that.
#pragma once

#include <unordered_map>

#include "ch4/net/bulk/preposted_sends.hpp"
#include "ch4/net/bulk/watch.hpp"

namespace methane::net {

class BulkSends {
public:
    BulkSends(Context& context, RetryQueue& queue, PrepostedSends& preposted, BulkWatch& watch)
        : context_(context), queue_(queue), preposted_(preposted), watch_(watch) {}

    // As those of `Transport`.
    BulkSource add(PeerLink& link, ConstBytes payload, uint64_t token) noexcept;
    void announced(uint64_t token);
    void forget(uint64_t token);
    // With null, for every link.
    void forget_all(const PeerLink* link);
    [[nodiscard]] bool any_open() const { return !sends_.empty(); }

    // Returns whether the reply makes sense. It comes within the channel's poll, so its effect has
    // to wait for `answer_replies`.
    bool take_reply(const PeerLink& link, const BulkReply& reply) noexcept;
    [[nodiscard]] bool has_replies() const { return !replied_.empty(); }
    void answer_replies() noexcept;

private:
    // It is linked from its reply until that is answered.
    struct Send : Link<> {
        Posting* posting = nullptr;  // Taken early, so that answering cannot fail.
        ConstBytes payload;
        std::unique_ptr<netmod::Region> region;
        std::optional<PrepostedSends::Key> prepost;  // Until it is posted.
        BulkReply reply{};
    };

    bool prepare(Send& send, PeerLink& link, uint64_t token);
    void prepost(Send& send);
    void post(Posting& posting, ConstBytes payload);

    Context& context_;
    RetryQueue& queue_;
    PrepostedSends& preposted_;
    BulkWatch& watch_;
    std::unordered_map<uint64_t, Send> sends_;  // By token, which is also their address.
    List<Send> replied_;
};

}  // namespace methane::net
