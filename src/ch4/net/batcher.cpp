#include "ch4/net/batcher.hpp"

#include "base/assert.hpp"

namespace methane::net {

Bytes& Batcher::begin_frame(PeerLink& link) {
    METHANE_ASSERT(link.batch == nullptr, "a link's frames are filled one at a time");
    link.batch = &context_.postings.take(Posting::Kind::frame, link);
    link.replies_end = 0;
    queue_.mark_busy(link);
    return link.batch->bytes = {link.batch->frame.get(), sizeof(FrameHeader)};
}

void Batcher::seal(PeerLink& link) {
    Posting* frame = std::exchange(link.batch, nullptr);
    if (frame == nullptr) {
        return;
    }
    if (link.outgoing == Stream::closed || link.broken()) {
        context_.postings.recycle(*frame);
        return;
    }
    // Only a link within this world can lack the peer's business card.
    const BusinessCard& own = context_.business_card;
    const uint64_t key = link.business_card ? link.business_card->key : own.key;
    const FrameHeader header{key, own.name.world, own.name.rank, link.next_out++};
    copy_bytes(frame->bytes.data(), bytes_of(header));
    queue_.add_frame(*frame);
}

[[gnu::flatten]] void Batcher::send_batch(PeerLink& link) {
    seal(link);
    queue_.flush(link);
}

[[gnu::flatten]] bool Batcher::begin_batch(PeerLink& link) try {
    if (link.batch != nullptr) {
        send_batch(link);
    }
    if (link.frames >= context_.setup.frames_per_link && !link.broken()) {
        return false;
    }
    if (link.outgoing == Stream::unopened) [[unlikely]] {
        open(link);
    }
    begin_frame(link);
    link.batch_began = {};
    link.carried_packets = true;
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

void Batcher::prepare_reply(PeerLink& link) {
    open(link);
    // The frame that is recycled last is the next to be taken.
    context_.postings.recycle(context_.postings.take(Posting::Kind::frame, link));
}

void Batcher::add_reply(PeerLink& link, const BulkReply& reply) {
    if (link.batch == nullptr || link.batch->bytes.size() != link.replies_end ||
        link.replies_end + record_span(sizeof reply) > context_.setup.limits.frame) {
        seal(link);
        begin_frame(link);
        link.batch_began = {};
        link.carried_packets = true;
    }
    add_reply_record(link.batch->bytes, reply);
    link.replies_end = static_cast<uint32_t>(link.batch->bytes.size());
    reserved_ = sizeof reply;
}

[[gnu::flatten]] bool Batcher::flush_all() {
    bool moved = false;
    for (PeerLink& link : queue_.busy()) {
        moved |= queue_.flush(link);
        if (link.batch != nullptr && link.queued.empty()) {
            seal(link);
            moved |= queue_.flush(link);
        }
    }
    return moved;
}

[[gnu::noinline]] void Batcher::open(PeerLink& link) {
    if (link.outgoing == Stream::unopened) {
        const std::vector<std::byte> own = context_.business_card.encode();
        if (!link.business_card && !link.broken()) {
            request_address_(link.peer);
        }
        copy_bytes(add_record(begin_frame(link), own.size()), own);
        seal(link);
        link.outgoing = Stream::open;
        link.connecting.emplace();
        links_.changed(link, "connecting");
    }
}

void Batcher::say_goodbye(PeerLink& link) {
    link.goodbye_waits = link.reads != 0;
    if (link.outgoing != Stream::closed && !link.broken() && link.business_card &&
        !link.goodbye_waits) {
        open(link);
        seal(link);
        begin_frame(link);
        seal(link);
        link.outgoing = Stream::closed;
        links_.changed(link, "saying goodbye");
        queue_.call_progress_thread();
    }
}

void Batcher::add_address_request(PeerLink& link, VciIndex vci, ConstBytes business_card) {
    open(link);
    seal(link);
    Bytes& frame = begin_frame(link);
    copy_bytes(add_record(frame, business_card.size()), business_card);
    frame = {frame.data(), frame.size() + sizeof vci};
    frame.back() = std::byte{vci};
    seal(link);
    link.carried_packets = true;
}

}  // namespace methane::net
