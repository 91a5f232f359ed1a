#include "ch4/net/delivery_queue.hpp"

#include "base/assert.hpp"

namespace methane::net {

void DeliveryQueue::copy_packets(PeerId sender, ConstBytes records) {
    const Arrival arrival{sender, static_cast<uint32_t>(records.size())};
    if (!frames_.empty() && frames_.size() + sizeof arrival + records.size() > block_size) {
        full_.emplace_back().swap(frames_);
        frames_.reserve(block_size);
    }
    for (const ConstBytes part : {bytes_of(arrival), records}) {
        frames_.insert(frames_.end(), part.begin(), part.end());
    }
}

void DeliveryQueue::collect() {
    METHANE_ASSERT(all_delivered(), "nothing overtakes what a sink has thrown at");
    due_full_.splice(due_full_.end(), full_);
    due_frames_.swap(frames_);
    if (!losses_.empty()) {
        due_losses_.swap(losses_);
    }
    for (Posting& posting : transfers_) {
        due_transfers_.push_back({posting.token, !posting.cannot_register});
        posting.unlink();
        context_.postings.recycle(posting);
    }
}

void DeliveryQueue::deliver_packets(Block& block, TransportSink& sink) {
    while (delivered_ != block.size()) {
        const ConstBytes rest = ConstBytes(block).subspan(delivered_);
        size_t passed = sizeof current_;
        if (current_.size == 0) {
            std::memcpy(&current_, rest.data(), sizeof current_);
        } else if (const auto packet = first_record(rest.first(current_.size))) {
            sink.deliver(current_.sender, *packet);
            ++packets_received;
            current_.size -= passed = record_span(packet->size());
        } else {
            ++frames_dropped;
            passed = std::exchange(current_.size, 0);
        }
        delivered_ += passed;
    }
    delivered_ = 0;
    block.clear();
}

[[gnu::flatten]] void DeliveryQueue::deliver(TransportSink& sink) {
    for (; !due_full_.empty(); due_full_.pop_front()) {
        deliver_packets(due_full_.front(), sink);
    }
    deliver_packets(due_frames_, sink);
    for (; !due_transfers_.empty(); due_transfers_.pop_front()) {
        sink.bulk_finished(due_transfers_.front().token, due_transfers_.front().succeeded);
    }
    for (; !due_losses_.empty(); due_losses_.pop_front()) {
        if (const auto [peer, finalized] = due_losses_.front(); finalized) {
            context_.detector.declare_lost({peer, true, "", "has finalized"});
            sink.peer_finalized(peer);
        } else {
            sink.lose(peer);
        }
    }
}

}  // namespace methane::net
