#include "ch4/net/network.hpp"

#include <algorithm>

#include "ch4/net/sharing/addressing.hpp"
#include "ch4/net/sharing/shared_channel.hpp"

namespace methane::net {
namespace {

static_assert(netmod::max_key <= Transport::max_bulk_key);

Transport::Limits packet_limits(const netmod::Limits& limits) {
    const size_t piece =
        (limits.frame - sizeof(FrameHeader) - record_span(Transport::header_room)) / 8 * 8;
    const size_t eager = std::min<size_t>(limits.eager, max_eager_size);
    // A message that fits `whole` is sent at once, whatever the eager limit.
    constexpr size_t always_whole = 64;
    // The progress thread takes in all that comes while the program computes.
    constexpr size_t stream_window = size_t{32} << 20;
    return {.whole = std::min(piece, std::max(eager, always_whole)),
            .piece = piece,
            .eager = eager,
            .stream_window = stream_window};
}

}  // namespace

Network::Network(std::unique_ptr<netmod::Channel> channel, Directory& directory,
                 failure::Detector& detector, Setup setup)
    : Transport(packet_limits(setup.limits)),
      context_{*channel, directory, detector, std::move(setup)},
      channel_(std::move(channel)) {}

Address Network::address_of(PeerId peer) {
    if (context_.setup.first == nullptr) {
        return address_of(peer, [&] { return context_.directory.card_of(peer); });
    }
    context_.setup.first->address_of(peer);  // That link carries the address request.
    return locked(links_)->to(peer).address;
}

Address Network::address_of(PeerId peer,
                            const std::function<std::optional<BusinessCard>()>& find_card) {
    std::unique_lock guard(lock_);
    PeerLink& link = links_.to(peer);
    std::optional<BusinessCard>& card = link.business_card;
    if (!card) {
        guard.unlock();
        const std::optional<BusinessCard> found = find_card();
        guard.lock();
        card = card ? card : found;
    }
    if (!card) {
        links_.fail(link, "its address is unknown");
    } else if (card->netmod != context_.setup.name) {
        links_.fail(link, "it uses the " + card->netmod + " netmod (see METHANE_NETMOD)");
    }
    return link.address;
}

// Under this network's lock. The first network never takes another's under its own.
void Network::request_address(PeerId peer) {
    Network& first = *context_.setup.first;
    const Guard guard(first.lock_);
    first.exchange_.request(first.links_.to(peer), context_.setup.vci, business_card());
}

std::unique_ptr<netmod::Channel> Network::share_channel(const Setup& sharer) {
    const Guard guard(lock_);
    // The parts go on posting to the channel itself. Polls and sleeps go through `channel_`.
    if (channel_.get() == &context_.channel) {
        channel_ = std::make_unique<Multiplexer>(
            std::move(channel_),
            Multiplexer::Owner{lock_, business_card().key, [this] { return poll_channel(); },
                               context_.setup.wake_sleepers,
                               [this](PeerId peer) { return open_link(peer); }});
    }
    // Only for windows does the progress thread sleep on a channel.
    return std::make_unique<SharedChannel>(
        static_cast<Multiplexer&>(*channel_), mark_of(sharer),
        sharer.purpose == Purpose::windows ? sharer.call_progress_thread : [] {});
}

std::vector<std::byte> Network::channel_of(PeerId peer) {
    const Guard guard(lock_);
    const PeerLink* link = links_.find(peer);
    return link != nullptr && link->business_card ? link->business_card->address
                                                  : std::vector<std::byte>();
}

// A link that had an endpoint but owed no goodbye would take its peer's finalizing for a failure.
std::optional<netmod::Endpoint> Network::open_link(PeerId peer) {
    const Address address = address_of(peer);
    const Guard guard(lock_);
    PeerLink& link = links_[address];
    if (!queue_.connect(link)) {
        return std::nullopt;
    }
    batcher_.open(link);
    queue_.flush(link);
    queue_.call_progress_thread();
    return link.endpoint;
}

std::byte* Network::reserve(Address peer, size_t size) {
    std::unique_lock guard(lock_);
    std::byte* room = batcher_.reserve(links_[peer], size);
    if (room != nullptr) {
        guard.release();
    }
    return room;
}

[[gnu::flatten]] void Network::commit(Address peer) {
    const Guard guard(lock_, std::adopt_lock);
    commit_batch(links_[peer]);
}

void Network::commit_batch(PeerLink& link) {
    batcher_.commit(link, polls_);
    if (link.batch != nullptr || (link.frames != 0 && !reap(link))) {
        queue_.call_progress_thread();
    }
}

// A frame that a socket has taken whole completes at the next poll. Polling now spares the progress
// thread, which otherwise would never rest while messages flow. Returns whether nothing is left.
bool Network::reap(const PeerLink& link) {
    if (unfinished() || !link.queued.empty() || context_.setup.purpose != Purpose::messages) {
        return false;
    }
    poll_channel();
    // Another thread may be asleep, and what has come no longer wakes it.
    if (!deliveries_.empty() || !links_.settled()) {
        context_.setup.wake_sleepers();
    }
    return link.frames == 0;
}

bool Network::poll_channel() {
    const bool moved = channel_->poll(*this);
    if (sends_.has_replies() || !queue_.ended_reads().empty()) [[unlikely]] {
        advance_bulk();
        return true;
    }
    return moved;
}

// Does what the channel's callbacks may not.
void Network::advance_bulk() {
    if (sends_.has_replies()) {
        sends_.answer_replies();
        // A thread that waits for the send has a new post to watch.
        context_.setup.wake_sleepers();
    }
    if (!queue_.ended_reads().empty()) {
        receives_.end_reads();
        batcher_.flush_all();
        if (!queue_.release_progress_thread()) {
            queue_.call_progress_thread();
        }
    }
}

[[gnu::flatten]] bool Network::poll(TransportSink& sink) {
    {
        const Guard guard(lock_);
        ++polls_;
        const bool caught_up = deliveries_.all_delivered();
        const bool moved = progress(caught_up ? &sink : nullptr);
        queue_.release_progress_thread();
        if (caught_up && deliveries_.empty()) [[likely]] {
            return moved;
        }
        if (caught_up) {
            deliveries_.collect();
        }
    }
    deliveries_.deliver(sink);
    // The answers to what has just been delivered leave together.
    const Guard guard(lock_);
    if (!queue_.busy().empty()) {
        batcher_.flush_all();
    }
    ++polls_;
    return true;
}

bool Network::progress(TransportSink* sink) {
    bool moved = !queue_.busy().empty() && batcher_.flush_all();
    deliveries_.bypass_to(sink);
    moved |= poll_channel();
    deliveries_.bypass_to(nullptr);
    return ((losses_.pending() || !links_.settled()) && review_links()) || moved;
}

bool Network::review_links() {
    losses_.deliver([&](const failure::Loss& loss) {
        if (links_.concerns(loss)) {
            // What the peer sent before it died is still delivered.
            constexpr int max_polls = 4096;
            for (int polls = 0; polls < max_polls && poll_channel(); ++polls) {
            }
            links_.lose(loss);
        }
    });
    return links_.review([this](PeerLink& link) {
        if (link.incoming == Stream::closed || (leaving_ && link.has_talked())) {
            batcher_.say_goodbye(link);
        }
    });
}

Network::Served Network::serve() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    if (!guard) {
        return {.unfinished = unfinished() || watch_.needs_progress(), .moved = false};
    }
    watch_.count_round(sends_.any_open());
    if (program_polls() && queue_.release_progress_thread()) {
        return {.unfinished = watch_.needs_progress(), .moved = false};
    }
    bool moved = false;
    try {
        constexpr int max_polls = 64;
        for (int polls = 0; polls < max_polls && progress(nullptr); ++polls) {
            moved = true;
        }
    } catch (const std::bad_alloc&) {
        // The program's next poll meets it too, and can report it.
    }
    return {!queue_.release_progress_thread() || moved || watch_.needs_progress(), moved};
}

// Whether it has polled since a round of the progress thread's that is only just past.
bool Network::program_polls() {
    const Clock::time_point now = Clock::now();
    const bool recent = now - std::exchange(last_served_, now) < std::chrono::milliseconds(5);
    return std::exchange(polls_served_, polls_) != polls_ && recent;
}

Watch Network::arm() {
    const Guard guard(lock_);
    const bool idle = deliveries_.empty() && !losses_.pending() && queue_.ended_reads().empty();
    const Wait wait = idle ? channel_->arm() : Wait::busy;
    if (wait != Wait::armed) {
        return {wait};
    }
    // Nothing tells when a post that was refused may be tried again.
    const bool refused = one_sided_.take_refusal() || !queue_.busy().empty();
    return {refused ? Wait::timed : wait, channel_->descriptor(), !queue_.pending().empty()};
}

void Network::completed(netmod::Token token, bool succeeded) noexcept {
    Posting& posting = *static_cast<Posting*>(token);
    posting.unlink();
    queue_.finish(posting, succeeded);
}

void Network::disconnected(netmod::Endpoint peer) noexcept {
    for (PeerLink* link : links_.all()) {
        if (link->endpoint == peer) {
            links_.fail(*link);
        }
    }
}

bool Network::bulk_pull(Address peer, const BulkSource& from, Bytes to, uint64_t token) {
    const Guard guard(lock_);
    PeerLink& link = links_[peer];
    const bool begun = receives_.pull(link, from, to, token);
    if (begun && channel_->remote_reads() == nullptr) {
        commit_batch(link);
    }
    return begun;
}

void Network::abandon(Address peer) {
    const Guard guard(lock_);
    links_[peer].state = PeerLink::State::lost;
    queue_.flush(links_[peer]);
    sends_.forget_all(&links_[peer]);
    receives_.cancel(links_[peer]);
}

std::optional<netmod::Endpoint> Network::endpoint_of(Address peer) {
    const Guard guard(lock_);
    return queue_.connect(links_[peer]) ? links_[peer].endpoint : std::nullopt;
}

void Network::say_goodbye() {
    const Guard guard(lock_);
    leaving_ = true;
    for (PeerLink* link : links_.all()) {
        if (link->has_talked()) {
            batcher_.say_goodbye(*link);
        }
    }
}

bool Network::has_left(PeerId peer) {
    const Guard guard(lock_);
    const PeerLink* link = links_.find(peer);
    return link != nullptr && link->incoming == Stream::closed;
}

}  // namespace methane::net
