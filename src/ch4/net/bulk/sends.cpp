#include "ch4/net/bulk/sends.hpp"

namespace methane::net {

BulkSource BulkSends::offer(PeerLink& link, ConstBytes payload, uint64_t token) noexcept try {
    const auto [entry, fresh] = offers_.try_emplace(token);
    Offer& offer = entry->second;
    offer.payload = payload;
    if (fresh && !prepare(offer, link, token)) {
        offers_.erase(entry);
        return {};
    }
    if (offer.region) {
        return {token, offer.region->key()};
    }
    return {token, offer.prepost ? bytes_of(*offer.prepost) : ConstBytes()};
} catch (const std::bad_alloc&) {
    offers_.erase(token);
    return {};
}

bool BulkSends::prepare(Offer& offer, PeerLink& link, uint64_t token) {
    const size_t size = offer.payload.size();
    if (netmod::RemoteReads* reads = context_.channel.remote_reads()) {
        // Copying a frame or two is cheaper than registering them.
        if (size <= context_.setup.limits.frame) {
            return false;
        }
        offer.region.reset(reads->expose_payload(offer.payload));
        if (!offer.region) {
            METHANE_LOG(net, debug, "%zu bytes for peer %u go in frames: %s", size, link.peer,
                        context_.channel.last_error().data());
            return false;
        }
    } else {
        offer.prepost = preposted_.key_for(link, size);
    }
    offer.posting = &context_.postings.take(Posting::Kind::bulk_send, link, token);
    return true;
}

void BulkSends::announced(uint64_t token) {
    if (const auto entry = offers_.find(token); entry != offers_.end()) {
        prepost(entry->second);
        watch_.payload_offered();
    }
}

void BulkSends::prepost(Offer& offer) {
    if (const auto key = std::exchange(offer.prepost, std::nullopt)) {
        preposted_.post(*offer.posting->link, *key, offer.payload, offer.posting->token);
    }
}

void BulkSends::forget(uint64_t token) {
    if (const auto entry = offers_.extract(token)) {
        Offer& offer = entry.mapped();
        if (offer.linked()) {
            offer.unlink();
        }
        preposted_.answered(*offer.posting->link, token);
        context_.postings.recycle(*offer.posting);
    }
}

void BulkSends::forget_all(const PeerLink* link) {
    for (auto next = offers_.begin(); next != offers_.end();) {
        const auto& [token, offer] = *next++;
        if (link == nullptr || offer.posting->link == link) {
            forget(token);
        }
    }
}

bool BulkSends::take_reply(const PeerLink& link, const BulkReply& reply) noexcept {
    const auto entry = offers_.find(reply.address);
    if (entry == offers_.end()) {
        return false;
    }
    Offer& offer = entry->second;
    const bool read = reply.tag == BulkReply::has_read;
    if (offer.linked() || offer.posting->link != &link || reply.size - 1 >= offer.payload.size() ||
        read != (offer.region != nullptr) || (!read && reply.size > context_.setup.limits.bulk)) {
        return false;
    }
    offer.reply = reply;
    replied_.push_back(offer);
    return true;
}

void BulkSends::answer_replies() noexcept {
    for (Offer& offer : replied_) {
        offer.unlink();
        prepost(offer);  // The progress thread may be here before the program is in `announced`.
        Posting& posting = *offer.posting;
        posting.tag = offer.reply.tag;
        const bool read = offer.region != nullptr;
        const ConstBytes payload = offer.payload.first(offer.reply.size);
        offers_.erase(posting.token);
        ++posting.link->transfers;
        read ? queue_.finish(posting, true) : send(posting, payload);
    }
}

void BulkSends::send(Posting& posting, ConstBytes payload) {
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
