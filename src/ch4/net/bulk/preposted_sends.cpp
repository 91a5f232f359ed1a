#include "ch4/net/bulk/preposted_sends.hpp"

#include "base/assert.hpp"

namespace methane::net {
namespace {

// Ranks of one world cannot choose the same, nor one that a receiver chooses.
uint64_t tag_of(uint64_t sender, uint64_t slot) {
    constexpr unsigned slot_bits = 8;
    return netmod::prepost_tags | sender << slot_bits | slot % (1 << slot_bits);
}

}  // namespace

std::optional<PrepostedSends::Key> PrepostedSends::key_for(PeerLink& link, size_t size) {
    const netmod::Limits& limits = context_.setup.limits;
    if (size >= limits.prepost && size <= limits.bulk && !context_.directory.foreign(link.peer)) {
        const auto& slots = slots_[link.peer];
        for (size_t index = 0; index < slots.size(); ++index) {
            if (!slots[index].linked() && !slots[index].awaits_answer) {
                return Key{size, index};
            }
        }
    }
    return std::nullopt;
}

void PrepostedSends::post(PeerLink& link, const Key& key, ConstBytes from, uint64_t token) {
    Slot& slot = slots_.at(link.peer)[key.slot];
    METHANE_ASSERT(!slot.linked() && !slot.awaits_answer, "each RTS is sent before the next");
    slot.kind = Posting::Kind::preposted_send;
    slot.link = &link;
    slot.tag = tag_of(context_.business_card.name.rank, key.slot);
    slot.token = token;
    slot.awaits_answer = true;
    queue_.send_bulk(slot, from);
}

Posting* PrepostedSends::answered(const PeerLink& link, uint64_t token) {
    if (const auto found = slots_.find(link.peer); found != slots_.end()) {
        for (Slot& slot : found->second) {
            if (slot.token == token && std::exchange(slot.awaits_answer, false)) {
                return &slot;
            }
        }
    }
    return nullptr;
}

std::optional<uint64_t> PrepostedSends::accept(const PeerLink& link, ConstBytes key, size_t size) {
    if (Key send{}; take(key, send)) {
        if (size == send.size) {
            return tag_of(link.peer, send.slot);
        }
        context_.channel.decline(tag_of(link.peer, send.slot));
    }
    return std::nullopt;
}

}  // namespace methane::net
