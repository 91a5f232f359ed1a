// The sender's side of frames: it puts packets into them, and decides when each leaves.
#pragma once

#include "ch4/net/retry_queue.hpp"

namespace methane::net {

class Batcher {
public:
    // `request_address` is for a peer whose business card is not at hand when a link opens.
    Batcher(Context& context, LinkTable& links, RetryQueue& queue,
            std::function<void(PeerId)> request_address)
        : context_(context),
          links_(links),
          queue_(queue),
          request_address_(std::move(request_address)) {}

    // As those of `Transport`. `polls` changes with each poll, which ends a burst.
    std::byte* reserve(PeerLink& link, size_t size) {
        const bool fits = link.batch != nullptr && link.batch->bytes.size() + record_span(size) <=
                                                       context_.setup.limits.frame;
        reserved_ = size;
        return fits || begin_batch(link) ? add_record(link.batch->bytes, size) : nullptr;
    }
    void commit(PeerLink& link, uint64_t polls) {
        const Setup& setup = context_.setup;
        const bool small = reserved_ <= setup.max_batched;
        // While frames wait for the channel anyway, a small packet may as well wait for others.
        const bool blocked = !link.queued.empty() && link.frames > 1;
        const bool bursts = setup.limits.batch_bursts;
        if (!small ||
            !(setup.purpose == Purpose::windows || (bursts && in_burst(link, polls)) || blocked)) {
            send_batch(link);
            // A large packet begins no burst: the small one after it is usually its message's tail.
            link.last_packet = small && bursts ? Clock::now() : Clock::time_point();
        }
    }
    // A reply always finds room, and only the first of these can fail. A commit or a flush follows.
    void prepare_reply(PeerLink& link);
    void add_reply(PeerLink& link, const BulkReply& reply);
    // Sends every open batch, and retries what is queued. Returns whether anything has left.
    bool flush_all();

    // Each of these queues a frame of its own. The first two do so once for a link.
    void open(PeerLink& link);
    void say_goodbye(PeerLink& link);
    void add_address_request(PeerLink& link, VciIndex vci, ConstBytes business_card);

private:
    // Whether a packet follows the last one closely, with no poll between, in a batch not yet old.
    static bool in_burst(PeerLink& link, uint64_t polls) {
        constexpr Duration max_gap = std::chrono::microseconds(5);
        constexpr Duration max_age = std::chrono::microseconds(200);
        if (std::exchange(link.last_poll, polls) != polls) {
            return false;
        }
        const Clock::time_point now = Clock::now();
        link.batch_began = link.batch_began == Clock::time_point() ? now : link.batch_began;
        return now - std::exchange(link.last_packet, now) < max_gap &&
               now - link.batch_began < max_age;
    }
    bool begin_batch(PeerLink& link);
    void send_batch(PeerLink& link);
    Bytes& begin_frame(PeerLink& link);
    void seal(PeerLink& link);

    Context& context_;
    LinkTable& links_;
    RetryQueue& queue_;
    const std::function<void(PeerId)> request_address_;
    size_t reserved_ = 0;
};

}  // namespace methane::net
