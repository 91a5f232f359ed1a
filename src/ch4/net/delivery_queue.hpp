// Hands packets, finished transfers and losses to the sink, in that order. They are collected under
// the network's lock and delivered outside it, because the sink may send.
#pragma once

#include <list>

#include "ch4/net/context.hpp"
#include "ch4/transport.hpp"

namespace methane::net {

class DeliveryQueue {
public:
    explicit DeliveryQueue(Context& context) : context_(context) {}

    // While there is such a sink, packets that it takes quietly are not copied.
    void bypass_to(TransportSink* sink) { bypass_ = sink; }
    [[gnu::always_inline]] void add_packets(PeerId sender, ConstBytes records) {
        while (bypass_ != nullptr && frames_.empty()) {
            const std::optional<ConstBytes> packet = first_record(records);
            if (!packet || !bypass_->deliver_quietly(sender, *packet)) {
                break;
            }
            ++packets_received;
            records = records.subspan(record_span(packet->size()));
            if (records.empty()) {
                return;
            }
        }
        copy_packets(sender, records);
    }
    void add_transfer(Posting& finished) { transfers_.push_back(finished); }
    void add_loss(PeerId peer, bool finalized) { losses_.push_back({peer, finalized}); }

    [[nodiscard]] bool has_packets() const { return !frames_.empty(); }
    [[nodiscard]] bool empty() const {
        return frames_.empty() && transfers_.empty() && losses_.empty();
    }

    // These are for the one thread that polls. `deliver` runs without the network's lock, on what
    // `collect` has set aside. Each item stays until the sink has taken it without throwing.
    void collect();
    void deliver(TransportSink& sink);
    [[nodiscard]] bool all_delivered() const {
        return due_frames_.empty() && due_transfers_.empty() && due_losses_.empty();
    }

    uint64_t packets_received = 0;
    std::atomic<uint64_t> frames_dropped{0};

private:
    struct Loss {
        PeerId peer;
        bool finalized;
    };
    struct Transfer {
        uint64_t token;
        bool succeeded;
    };
    // Precedes the records of each frame that has been copied.
    struct Arrival {
        PeerId sender;
        uint32_t size;
    };

    // A backlog can be as large as the senders' credit. In one array it would take twice that to
    // grow, and could give nothing back until its last packet had been delivered.
    using Block = std::vector<std::byte>;
    static constexpr size_t block_size = size_t{1} << 20;

    void copy_packets(PeerId sender, ConstBytes records);
    void deliver_packets(Block& block, TransportSink& sink);

    Context& context_;
    TransportSink* bypass_ = nullptr;
    std::list<Block> full_;  // These come before `frames_`, which is not empty if there are any.
    Block frames_;
    List<Posting> transfers_;
    std::deque<Loss> losses_;

    std::list<Block> due_full_;
    Block due_frames_;
    size_t delivered_ = 0;  // Bytes of the first block.
    Arrival current_{};     // With the bytes that are left of it.
    std::deque<Transfer> due_transfers_;
    std::deque<Loss> due_losses_;
};

}  // namespace methane::net
