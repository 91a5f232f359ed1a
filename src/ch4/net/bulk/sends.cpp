#include "ch4/net/bulk/sends.hpp"

namespace methane::net {

BulkSource BulkSends::add(PeerLink& link, ConstBytes payload, uint64_t token) noexcept try {
    const auto [entry, fresh] = sends_.try_emplace(token);
    Send& send = entry->second;
    send.payload = payload;
    if (fresh && !prepare(send, link, token)) {
        sends_.erase(entry);
        return {};
    }
    if (send.region) {
        return {token, send.region->key()};
    }
    return {token, send.prepost ? bytes_of(*send.prepost) : ConstBytes()};
} catch (const std::bad_alloc&) {
    sends_.erase(token);
    return {};
}

bool BulkSends::prepare(Send& send, PeerLink& link, uint64_t token) {
    const size_t size = send.payload.size();
    if (netmod::RemoteReads* reads = context_.channel.remote_reads()) {
        // Copying a frame or two is cheaper than registering them.
        if (size <= context_.setup.limits.frame) {
            return false;
        }
        send.region.reset(reads->expose_payload(send.payload));
        if (!send.region) {
            METHANE_LOG(net, debug, "%zu bytes for peer %u go in frames: %s", size, link.peer,
                        context_.channel.last_error().data());
            return false;
        }
    } else {
        send.prepost = preposted_.key_for(link, size);
    }
    send.posting = &context_.postings.take(Posting::Kind::bulk_send, link, token);
    return true;
}

void BulkSends::announced(uint64_t token) {
    if (const auto entry = sends_.find(token); entry != sends_.end()) {
        prepost(entry->second);
        watch_.payload_announced();
    }
}

void BulkSends::prepost(Send& send) {
    if (const auto key = std::exchange(send.prepost, std::nullopt)) {
        preposted_.post(*send.posting->link, *key, send.payload, send.posting->token);
    }
}

void BulkSends::forget(uint64_t token) {
    if (const auto entry = sends_.extract(token)) {
        Send& send = entry.mapped();
        if (send.linked()) {
            send.unlink();
        }
        preposted_.answered(*send.posting->link, token);
        context_.postings.recycle(*send.posting);
    }
}

void BulkSends::forget_all(const PeerLink* link) {
    for (auto next = sends_.begin(); next != sends_.end();) {
        const auto& [token, send] = *next++;
        if (link == nullptr || send.posting->link == link) {
            forget(token);
        }
    }
}

bool BulkSends::take_reply(const PeerLink& link, const BulkReply& reply) noexcept {
    const auto entry = sends_.find(reply.address);
    if (entry == sends_.end()) {
        return false;
    }
    Send& send = entry->second;
    const bool read = reply.tag == BulkReply::has_read;
    if (send.linked() || send.posting->link != &link || reply.size - 1 >= send.payload.size() ||
        read != (send.region != nullptr) || (!read && reply.size > context_.setup.limits.bulk)) {
        return false;
    }
    send.reply = reply;
    replied_.push_back(send);
    return true;
}

void BulkSends::answer_replies() noexcept {
    for (Send& send : replied_) {
        send.unlink();
        prepost(send);  // The progress thread may be here before the program is in `announced`.
        Posting& posting = *send.posting;
        posting.tag = send.reply.tag;
        const bool read = send.region != nullptr;
        const ConstBytes payload = send.payload.first(send.reply.size);
        sends_.erase(posting.token);
        ++posting.link->transfers;
        read ? queue_.finish(posting, true) : post(posting, payload);
    }
}

void BulkSends::post(Posting& posting, ConstBytes payload) {
    watch_.transfer_began();
    Posting* preposted = preposted_.answered(*posting.link, posting.token);
    if (preposted == nullptr || preposted->tag != posting.tag) {
        queue_.send_bulk(posting, payload);
    } else if (preposted->linked()) {
        preposted->follower = &posting;
    } else {
        queue_.finish(posting, !posting.link->broken());
    }
}

}  // namespace methane::net
