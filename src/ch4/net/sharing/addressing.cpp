#include "ch4/net/sharing/addressing.hpp"

#include "ch4/net/network.hpp"
#include "ch4/net/sharing/shared_channel.hpp"

namespace methane::net {
namespace {

std::optional<netmod::Endpoint> connect_to_first(const Context& context, PeerId peer) {
    if (shares_channel(context.business_card)) {
        return static_cast<SharedChannel&>(context.channel).connect_to_first(peer);
    }
    // A VCI's address request has crossed the first network's link, which therefore has the card.
    Network* first = context.setup.first;
    const auto address = first != nullptr ? first->channel_of(peer) : std::vector<std::byte>();
    netmod::Endpoint endpoint = 0;
    return context.channel.connect(address, endpoint) ? std::optional(endpoint) : std::nullopt;
}

}  // namespace

std::optional<netmod::Endpoint> connect_to_shared(const Context& context, PeerLink& link) try {
    const std::optional<netmod::Endpoint> endpoint = connect_to_first(context, link.peer);
    if (endpoint && link.business_card) {
        const uint64_t key = link.business_card->key ^= mark_of(context.setup);
        for (const Posting& posting : link.queued) {
            if (posting.kind == Posting::Kind::frame) {
                copy_bytes(posting.bytes.data() + offsetof(FrameHeader, key), bytes_of(key));
            }
        }
    }
    return endpoint;
} catch (const std::bad_alloc&) {
    fatal("ran out of memory for a connection to another node");
}

}  // namespace methane::net
