// The shared-memory transport of one VCI, or of active messages.
//
// Every sender starts on the receiver's shared ring. A busy one takes a ring of its own while any
// are left, and says so in its last record on the shared ring, which keeps its packets in order.
// So a poll reads one line for each ring, at most 17 by default, however large the node.
#pragma once

#include <utility>
#include <vector>

#include "ch4/shm/posix/bulk.hpp"
#include "ch4/shm/posix/node.hpp"
#include "ch4/transport.hpp"

namespace methane::shm {

// An address is a rank's number within the node.
class Channel final : public Transport, Bulk::Pipeline {
public:
    static constexpr uint32_t packets_before_own_ring = 16;

    Channel(const Node& node, uint32_t vci, size_t eager_limit, bool single_copy);

    [[gnu::always_inline]] std::byte* reserve(Address peer, size_t size) override {
        if (size >= min_anticipated) [[unlikely]] {
            return reserve_long(peer, size);
        }
        label_ = self_;
        return reserve_in_ring(peer, size);
    }

    [[gnu::always_inline]] void commit(Address peer) override {
        Path& path = paths_[peer];
        path.writer.commit(label_);
        node_.wake(*path.receiver);
    }

    [[nodiscard]] size_t margin(size_t header_size, ConstBytes payload) const override {
        return processor_.favours_string_move(payload.size()) ? Ring::margin(header_size, payload)
                                                              : 0;
    }

    void anticipate(Address peer, size_t size) override;

    bool poll(TransportSink& sink) override { return poll_into(sink); }

    // `poll`, with the calls on a final sink inlined.
    template <class Sink>
    [[gnu::always_inline]] bool poll_into(Sink& sink) {
        bool moved = false;
        // A record on the shared ring may add a reader, which has its place reserved.
        for (size_t index = 0; index < readers_.size();
             ++index) {  // NOLINT(modernize-loop-convert)
            if (readers_[index].peek() != nullptr) {
                drain(readers_[index], sink);
                moved = true;
            } else if (readers_[index].tidy()) [[unlikely]] {
                announce_room();
            }
        }
        if (anticipated_.size != 0 && !moved) [[unlikely]] {
            warm_ring();
        }
        return bulk_.poll(sink) || moved;
    }

    // A rank that has died between `reserve` and `commit` holds up the shared ring until this is
    // called. Returns whether one did.
    bool pass_abandoned_record();

    void wake_on_room(Address peer) override;

    std::optional<BulkTicket> bulk_receive(Address peer, uint64_t from, Bytes to,
                                           uint64_t token) override {
        return bulk_.receive(peer, from, to, token);
    }
    void bulk_send(Address peer, const BulkTicket& ticket, ConstBytes from,
                   uint64_t token) override {
        if (bulk_.idle()) {
            pool_.rewind();
        }
        bulk_.send(peer, ticket, from, token);
    }
    void abandon(Address peer) override {
        bulk_.abandon(peer);
        pool_.reclaim(peer);
    }

    [[nodiscard]] const Bulk& bulk() const { return bulk_; }
    [[nodiscard]] uint64_t packets_received() const { return packets_received_; }
    [[nodiscard]] size_t rings_polled() const { return readers_.size(); }
    [[nodiscard]] size_t bounce_buffers_for(Address peer) const { return bounce_[peer].size(); }

private:
    struct Path {
        RingWriter writer;
        RankState* receiver;
        uint32_t until_own_ring;  // Zero once that is settled.
    };

    // A record's label is its sender's address, or one of these.
    static constexpr uint16_t move_label = UINT16_MAX;  // To the ring that the record names.
    static constexpr uint16_t unit_label = UINT16_MAX - 1;
    static constexpr uint16_t bounced_label = UINT16_MAX - 2;
    // One ring does not keep the others waiting for longer than this.
    static constexpr int records_per_turn = 64;

    template <class Sink>
    [[gnu::always_inline]] void drain(RingReader& reader, Sink& sink) {
        bool go_on = true;
        for (int turn = records_per_turn; turn > 0 && go_on; --turn) {
            Ring::Header* header = reader.peek();
            if (header == nullptr) {
                return;
            }
            const ConstBytes record(Ring::body_of(*header),
                                    std::min<size_t>(header->size, Ring::max_size));
            const uint16_t label = header->label;
            if (label < peers_.size()) [[likely]] {
                go_on = sink.deliver(peers_[label], record);
                ++packets_received_;
            } else if (label == bounced_label) {
                go_on = deliver_bounced(record, sink);
            } else {
                take_other(label, record);
            }
            if (reader.pop(record.size())) [[unlikely]] {
                announce_room();
            }
        }
    }

    [[gnu::always_inline]] std::byte* reserve_in_ring(Address peer, size_t size) {
        Path& path = paths_[peer];
        if (path.until_own_ring != 0) [[unlikely]] {
            count_towards_own_ring(peer);
        }
        return path.writer.reserve(size);
    }
    std::byte* reserve_unit(Address peer, size_t size) override;
    void commit_unit(Address peer) override { commit(peer); }
    void take_other(uint16_t label, ConstBytes record);

    [[nodiscard]] std::byte* data_of(BounceBuffer::Id id) const;
    std::byte* refer_to(std::byte* room, BounceBuffer::Id id, size_t size) const;
    [[nodiscard]] std::optional<BounceBuffer::Reference> reference_in(ConstBytes record) const;
    std::byte* reserve_long(Address peer, size_t size);
    bool deliver_bounced(ConstBytes record, TransportSink& sink);

    void count_towards_own_ring(Address peer);
    void warm_ring();
    void follow_move(ConstBytes record);
    void announce_room();

    const Node& node_;
    std::span<const PeerId> peers_;
    std::vector<Path> paths_;
    std::vector<RingReader> readers_;
    struct {
        Address peer;
        size_t size;
    } anticipated_{};
    uint64_t packets_received_ = 0;
    uint16_t self_;
    uint16_t label_ = 0;  // Of the packet that was reserved last.
    ConstBytes long_packet_;
    uint32_t vci_;
    Inbox& inbox_;
    Bulk bulk_;
    std::vector<BounceStack> bounce_;  // By peer.
    PipelinePool pool_;
    const Processor processor_;
    const bool demotes_;
};

}  // namespace methane::shm
