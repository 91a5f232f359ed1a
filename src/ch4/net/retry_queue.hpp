// Posts each link's frames, bulk sends and reads to the channel in order, retries those that it
// refuses, and follows every post until it has completed.
#pragma once

#include "ch4/net/link_table.hpp"

namespace methane::net {

class RetryQueue {
public:
    RetryQueue(Context& context, LinkTable& links, DeliveryQueue& deliveries)
        : context_(context), links_(links), deliveries_(deliveries) {}

    void mark_busy(PeerLink& link) {
        if (!link.Busy::linked()) {
            busy_.push_back(link);
        }
    }
    // Its link is busy. It leaves at the next `flush`.
    void add_frame(Posting& frame) {
        frame.link->queued.push_back(frame);
        ++frame.link->frames;
        ++frames_;
    }
    // Also for a read, into that buffer.
    void send_bulk(Posting& posting, ConstBytes from);
    // For a transfer that the caller has posted itself.
    void add_pending(Posting& posting) {
        pending_.push_back(posting);
        ++posting.link->transfers;
    }

    // Posts until the channel answers `retry`. Returns whether anything has left the queue.
    bool flush(PeerLink& link);
    // Returns whether the link has an endpoint that works.
    bool connect(PeerLink& link);
    // For a posting that is in no list any more.
    void finish(Posting& posting, bool succeeded);
    // For a transfer that is over, and in no list.
    void report(Posting& transfer) {
        --transfer.link->transfers;
        deliveries_.add_transfer(transfer);
    }

    List<PeerLink, RetryQueue>& busy() { return busy_; }
    List<Posting>& pending() { return pending_; }
    // Those that are whole or could not register their buffer, until their owner reports them.
    List<Posting>& ended_reads() { return ended_reads_; }

    // The progress thread retries while the program computes, until `release_progress_thread`
    // finds nothing left. Any thread may ask whether it is needed, without the lock.
    [[nodiscard]] bool needs_progress() const { return called_.load(std::memory_order_relaxed); }
    void call_progress_thread() {
        if (!needs_progress()) {
            called_.store(true, std::memory_order_relaxed);
            context_.setup.call_progress_thread();
        }
    }
    bool release_progress_thread() {
        const bool idle = busy_.empty() && frames_ == 0;
        if (idle) {
            called_.store(false, std::memory_order_relaxed);
        }
        return idle;
    }

private:
    Post post(Posting& posting);
    [[nodiscard]] Bytes next_part(const Posting& read) const;
    void continue_read(Posting& read);

    Context& context_;
    LinkTable& links_;
    DeliveryQueue& deliveries_;
    List<PeerLink, RetryQueue> busy_;
    List<Posting> pending_;
    List<Posting> ended_reads_;
    unsigned frames_ = 0;  // Of all links.
    std::atomic<bool> called_{false};
};

}  // namespace methane::net
