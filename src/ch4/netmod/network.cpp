// The life of the network transport and of its links.
#include "ch4/netmod/network.hpp"

#include <algorithm>
#include <bit>

#include "base/random.hpp"
#include "ch4/netmod/loader.hpp"

namespace methane::netmod {
namespace {

Transport::Limits packet_limits(const Limits& limits) {
    const size_t piece =
        (limits.frame - sizeof(FrameHeader) - record_span(Transport::header_room)) / 8 * 8;
    const size_t eager = std::min<size_t>(limits.eager, max_eager_size);
    // A message that fits `whole` is sent at once, whatever the eager limit.
    constexpr size_t always_whole = 64;
    // The service thread takes in all that comes while the program computes.
    constexpr size_t stream_window = size_t{32} << 20;
    return {.whole = std::min(piece, std::max(eager, always_whole)),
            .piece = piece,
            .eager = eager,
            .stream_window = stream_window};
}

}  // namespace

Network::Network(std::unique_ptr<Channel> channel, Directory& directory, Setup setup)
    : Transport(packet_limits(setup.limits)),
      directory_(directory),
      setup_(std::move(setup)),
      card_{directory.self(),
            directory.key(),
            setup_.name,
            {channel->address().begin(), channel->address().end()},
            host_name()},
      next_tag_(random_key()),
      channel_(std::move(channel)) {}

Network::~Network() = default;

Address Network::address_of(PeerId peer) {
    if (setup_.first == nullptr) {
        return address_of(peer, [&] { return directory_.card_of(peer); });
    }
    // The first network's link carries the referral, and notices a peer that is never sent to die.
    setup_.first->address_of(peer);
    const Guard guard(lock_);
    return link_to(peer).address;
}

Address Network::address_of(PeerId peer, const std::function<std::optional<Card>()>& find_card) {
    std::unique_lock guard(lock_);
    PeerLink& link = link_to(peer);
    if (!link.card) {
        guard.unlock();
        std::optional<Card> card = find_card();
        guard.lock();
        link.card = link.card ? link.card : card;
    }
    if (!link.card) {
        break_link(link, "its address is unknown");
    } else if (link.card->netmod != setup_.name) {
        break_link(link, "it uses the " + link.card->netmod + " netmod (see METHANE_NETMOD)");
    }
    return link.address;
}

PeerLink& Network::link_to(PeerId peer) {
    if (PeerLink* link = links_by_peer_.find(peer)) {
        return *link;
    }
    // Breaking a link may not fail for want of room in a list.
    links_.reserve(std::bit_ceil(links_.size() + 1));
    unsettled_.reserve(links_.capacity());
    PeerLink& link = links_by_peer_.insert(peer, std::make_unique<PeerLink>());
    link.peer = peer;
    link.address = static_cast<Address>(links_.size());
    links_.push_back(&link);
    return link;
}

void Network::watch(PeerLink& link) {
    if (!std::exchange(link.watched, true)) {
        unsettled_.push_back(&link);
    }
}

void Network::break_link(PeerLink& link, std::string_view cause) {
    if (std::exchange(link.broken, true)) {
        return;
    }
    link.unreachable = !link.introduced || (link.calling && link.carried_packets);
    watch(link);
    try {
        const Status descriptors = check_descriptors();
        directory_.record_loss(
            link.peer, {link.card ? link.card->host : "",
                        "cannot be reached over " + setup_.name + " (" + setup_.description +
                            "): " + (descriptors.ok() ? "" : descriptors.message() + "; ") +
                            std::string(cause)});
    } catch (const std::bad_alloc&) {
        // The loss is still reported, without its cause.
    }
}

void Network::give_up_on(PeerId peer) {
    const Guard guard(lock_);
    // What the peer sent before it died is still delivered.
    constexpr int most_polls = 4096;
    for (int polls = 0; polls < most_polls && channel_->poll(*this); ++polls) {
    }
    if (PeerLink& link = link_to(peer); !link.broken) {
        break_link(link, "another of its connections has broken");
        link.unreachable &= link.introduced;
    }
}

// Does what had to wait until the channel's poll was over. Returns whether there was any of it.
bool Network::check_links() {
    bool moved = false;
    for (size_t index = 0; index < unsettled_.size();) {
        PeerLink& link = *unsettled_[index];
        if (link.calling) {
            follow_first_contact(link);
        }
        if (link.heard_goodbye || (leaving_ && link.has_talked())) {
            say_goodbye(link);
        } else if (link.owes_answer) {
            send_call(link, Call::answer);
            link.owes_answer = false;
        }
        // This world's ranks finalize together. Another world's may leave this one waiting.
        const bool leaving = link.heard_goodbye && directory_.foreign(link.peer);
        const bool gone = leaving ? link.broken || (link.frames == 0 && link.bulks == 0)
                                  : link.broken && !link.heard_goodbye;
        if (gone && !link.loss_reported) {
            // A stranger in another world owed no goodbye, so it may well have finalized.
            const bool stranger = directory_.foreign(link.peer) && !link.heard_card &&
                                  (!link.carried_packets || link.unreachable);
            news_.losses.push_back({link.peer, leaving || stranger});
            link.loss_reported = moved = true;
        }
        if ((link.calling && !link.broken) || (leaving && !gone)) {
            ++index;
        } else {
            link.watched = false;
            unsettled_[index] = unsettled_.back();
            unsettled_.pop_back();
        }
    }
    return moved;
}

void Network::say_goodbye(PeerLink& link) {
    if (!link.said_goodbye && !link.broken && link.card) {
        seal(link);
        open_batch(link);
        seal(link);
        link.said_goodbye = true;
        need_service();
    }
}

void Network::say_goodbye() {
    const Guard guard(lock_);
    leaving_ = true;
    for (PeerLink* link : links_) {
        if (link->has_talked()) {
            say_goodbye(*link);
        }
    }
}

bool Network::drained(const std::function<bool(PeerId)>& matter) {
    const Guard guard(lock_);
    return std::ranges::all_of(links_, [&](const PeerLink* link) {
        return link->broken || link->heard_goodbye || !link->carried_packets ||
               (link->frames == 0 && link->batch == nullptr) || (matter && !matter(link->peer));
    });
}

bool Network::all_said_goodbye() {
    const Guard guard(lock_);
    return news_.frames.empty() && std::ranges::all_of(links_, [](const PeerLink* link) {
               return link->broken || !link->has_talked() ||
                      (link->heard_goodbye && link->said_goodbye && link->frames == 0);
           });
}

PeerId Network::unreachable_rank() {
    const Guard guard(lock_);
    const auto found = std::ranges::find_if(links_, [&](const PeerLink* link) {
        return link->unreachable && !link->heard_goodbye && !directory_.foreign(link->peer);
    });
    return found == links_.end() ? no_peer : (*found)->peer;
}

bool Network::has_left(PeerId peer) {
    const Guard guard(lock_);
    const PeerLink* link = links_by_peer_.find(peer);
    return link != nullptr && link->heard_goodbye;
}

}  // namespace methane::netmod
