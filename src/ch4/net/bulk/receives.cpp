#include "ch4/net/bulk/receives.hpp"

namespace methane::net {

using Kind = Posting::Kind;
using netmod::prepost_tags;

bool BulkReceives::pull(PeerLink& link, const BulkSource& from, Bytes to, uint64_t token) noexcept {
    const bool reads = context_.channel.remote_reads() != nullptr;
    Posting* posting = nullptr;
    bool begun = false;
    try {
        posting = &context_.postings.take(reads ? Kind::read : Kind::bulk_receive, link, token);
        posting->bytes = to;
        begun = reads ? read(*posting, from) : receive(*posting, from);
    } catch (const std::bad_alloc&) {
        decline(link, from);
    }
    if (begun) {
        watch_.transfer_began();
        return true;
    }
    METHANE_LOG(net, trace, "%zu bytes from peer %u fall back to frames", to.size(), link.peer);
    if (posting != nullptr) {
        context_.postings.recycle(*posting);
    }
    return false;
}

bool BulkReceives::read(Posting& posting, const BulkSource& from) {
    PeerLink& link = *posting.link;
    // After the goodbye, the sender may close at any time.
    if (from.key.empty() || link.outgoing == Stream::closed) {
        return false;
    }
    batcher_.open(link);  // A first contact then has its time limit.
    posting.key.assign(from.key.begin(), from.key.end());
    posting.tag = from.address;
    posting.offset = 0;
    ++link.transfers;
    queue_.send_bulk(posting, posting.bytes);
    // The sender had better hear of that now than at this rank's next call.
    if (posting.cannot_register) {
        posting.unlink();
        --link.transfers;
        return false;
    }
    ++link.reads;
    return true;
}

bool BulkReceives::receive(Posting& posting, const BulkSource& from) {
    PeerLink& link = *posting.link;
    const size_t size = posting.bytes.size();
    batcher_.prepare_reply(link);
    const uint64_t tag =
        preposted_.accept(link, from.key, size).value_or(next_tag_++ % prepost_tags);
    // After the goodbye, the sender would never hear that it is to begin.
    const bool in_vain = link.outgoing == Stream::closed && tag < prepost_tags;
    const Post post = in_vain || size > context_.setup.limits.bulk
                          ? Post::failed
                          : context_.channel.bulk_receive(posting.bytes, tag, &posting);
    if (post != Post::pending) {
        if (post != Post::done && tag >= prepost_tags) {
            context_.channel.decline(tag);
        }
        return false;
    }
    queue_.add_pending(posting);
    batcher_.add_reply(link, {from.address, size, tag});
    return true;
}

void BulkReceives::decline(const PeerLink& link, const BulkSource& from) {
    if (context_.channel.remote_reads() == nullptr) {
        preposted_.accept(link, from.key, 0);
    }
}

void BulkReceives::cancel(const PeerLink& link) {
    for (Posting& posting : queue_.pending()) {
        if (posting.link == &link &&
            (posting.kind == Kind::bulk_receive || posting.kind == Kind::read)) {
            context_.channel.cancel_receive(&posting);
        }
    }
}

void BulkReceives::end_reads() noexcept try {
    for (Posting& posting : queue_.ended_reads()) {
        PeerLink& link = *posting.link;
        if (!posting.cannot_register) {
            batcher_.prepare_reply(link);
            batcher_.add_reply(link, {posting.tag, posting.bytes.size(), BulkReply::has_read});
        }
        posting.unlink();
        queue_.report(posting);
        if (--link.reads == 0 && link.goodbye_waits) {
            batcher_.say_goodbye(link);
        }
    }
} catch (const std::bad_alloc&) {
    // They are still in their list. A peer waits only so long for a goodbye.
}

}  // namespace methane::net
