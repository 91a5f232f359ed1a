#include "ch4/net/frame_receiver.hpp"

#include "ch4/net/sharing/addressing.hpp"

namespace methane::net {

void FrameReceiver::receive(ConstBytes frame) noexcept try {
    if (!accept(frame)) {
        METHANE_LOG(net, debug, "dropped a frame with a bad header, of %zu bytes", frame.size());
        ++deliveries_.frames_dropped;
    }
} catch (const std::bad_alloc&) {
    fatal("ran out of memory for a message from the network");
}

[[gnu::always_inline]] inline void FrameReceiver::take_in_order(PeerLink& link,
                                                                ConstBytes records) {
    ++link.next_in;
    if (link.incoming == Stream::unopened) {
        link.incoming = Stream::open;
        take_business_card(link, records);
    } else if (records.empty()) {
        link.incoming = Stream::closed;
        links_.changed(link, "the peer has said goodbye");
    } else if (records.size() % sizeof(RecordSize) == sizeof(VciIndex)) [[unlikely]] {
        take_address_request(link, records);
    } else if (link.business_card) {
        for (BulkReply reply{}; take_reply_record(records, reply);) [[unlikely]] {
                deliveries_.frames_dropped += sends_.take_reply(link, reply) ? 0 : 1;
            }
        if (!records.empty()) [[likely]] {
            deliveries_.add_packets(link.peer, records);
        }
    }
}

bool FrameReceiver::accept(ConstBytes frame) {
    // No netmod lets a frame overtake more than this many.
    constexpr uint32_t reorder_window = 1 << 16;
    const BusinessCard& own = context_.business_card;
    Directory& directory = context_.directory;
    FrameHeader header{};
    if (!take(frame, header) || header.key != own.key) {
        return false;
    }
    const bool ours = header.world == own.name.world && header.rank < directory.world_size();
    const PeerId peer = ours ? header.rank : directory.number({header.world, header.rank});
    if (peer == no_peer) {
        return false;
    }
    PeerLink& link = links_.to(peer);
    const uint32_t ahead = header.sequence - link.next_in;
    if (ahead >= reorder_window || link.incoming == Stream::closed) {
        return false;
    }
    if (ahead != 0) {
        return link.early.try_emplace(header.sequence, frame.begin(), frame.end()).second;
    }
    take_in_order(link, frame);
    while (!link.early.empty() && link.early.contains(link.next_in)) {
        take_in_order(link, link.early.extract(link.next_in).mapped());
    }
    return true;
}

std::optional<BusinessCard> FrameReceiver::business_card_in(PeerLink& link, ConstBytes records) {
    auto card = BusinessCard::decode(first_record(records).value_or(ConstBytes()));
    if (!card || card->name != context_.directory.name_of(link.peer)) {
        links_.fail(link, "it sent a malformed address");
        return std::nullopt;
    }
    return card;
}

[[gnu::noinline]] void FrameReceiver::take_business_card(PeerLink& link, ConstBytes records) {
    if (const std::optional<BusinessCard> card = business_card_in(link, records)) {
        if (context_.setup.purpose == Purpose::messages) {
            context_.detector.add(*card);
        }
        // Connecting has marked the key in the card of a peer that shares its channel.
        if (!link.endpoint || !shares_channel(*card)) {
            link.business_card = card;
        }
        links_.changed(link, "the peer has connected");  // It may be too late for the goodbyes.
    }
}

[[gnu::noinline]] void FrameReceiver::take_address_request(PeerLink& link, ConstBytes records) {
    if (context_.setup.first != nullptr || context_.setup.purpose != Purpose::messages ||
        context_.directory.foreign(link.peer)) {
        ++deliveries_.frames_dropped;
    } else if (std::optional<BusinessCard> card = business_card_in(link, records)) {
        exchange_.keep({static_cast<VciIndex>(records.back()), std::move(*card)});
        context_.setup.call_progress_thread();
    }
}

}  // namespace methane::net
