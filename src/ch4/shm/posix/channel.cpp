#include "ch4/shm/posix/channel.hpp"

#include "base/log.hpp"

namespace methane::shm {
namespace {

constexpr size_t whole_limit = 4096;
constexpr size_t piece_limit = 16384;
static_assert(Transport::header_room + line_size + piece_limit <= Ring::max_size);

Transport::Limits limits_for(size_t eager_limit, const Processor& processor) {
    const size_t max_whole = std::clamp(eager_limit, line_size, piece_limit);
    const size_t usual = std::min(whole_limit, max_whole);
    return {.whole = processor.favours_string_move(max_whole) ? max_whole : usual,
            .piece = piece_limit,
            .eager = eager_limit,
            .whole_packed = usual};
}

}  // namespace

Channel::Channel(const Node& node, uint32_t vci, size_t eager_limit, bool single_copy)
    : Transport(limits_for(eager_limit, node.machine().processor)),
      node_(node),
      peers_(node.peers()),
      self_(static_cast<uint16_t>(node.self())),
      vci_(vci),
      inbox_(node.inbox(node.self(), vci)),
      bulk_(node, vci, single_copy, *this),
      bounce_(peers_.size()),
      pool_(inbox_.returned, node.geometry().pool_length() != 0),
      processor_(node.machine().processor),
      demotes_(node.demotes()) {
    paths_.reserve(peers_.size());
    for (Address peer = 0; peer < peers_.size(); ++peer) {
        paths_.push_back({RingWriter(node.inbox(peer, vci).ring(0), {&inbox_.claim, peer}),
                          &node.rank(peer), packets_before_own_ring});
    }
    readers_.reserve(node.geometry().rings + 1);
    readers_.emplace_back(inbox_.ring(0), true);
}

void Channel::anticipate(Address peer, size_t size) {
    constexpr size_t max_demoted_in_ring = 448;  // More would slow a stream.
    constexpr size_t min_warmed = 1024;
    const bool bounced = label_ == bounced_label;
    if (size <= (bounced ? max_demoted : max_demoted_in_ring) && demotes_) {
        demote(long_packet_);
    } else if (!bounced && size >= min_warmed) {
        anticipated_ = {peer, size};
    }
}

// After a message of 1 to 32 KiB, this fetches the lines that another like it would fill. Only an
// idle poll does so, since in a stream it would just hold up the next message.
void Channel::warm_ring() {
    const auto [peer, size] = std::exchange(anticipated_, {});
    if (size <= 2 * piece_limit && !processor_.favours_string_move(size)) {
        paths_[peer].writer.warm(size);
    }
}

std::byte* Channel::data_of(BounceBuffer::Id id) const {
    return node_.inbox(id.home, vci_).buffer(node_.geometry(), id.number).data.data();
}

// Writes a reference into the room in the ring, and returns the room in the buffer.
std::byte* Channel::refer_to(std::byte* room, BounceBuffer::Id id, size_t size) const {
    copy_bytes(room, bytes_of(BounceBuffer::Reference{id, self_, static_cast<uint16_t>(size)}));
    return data_of(id);
}

// What it names is a bounce buffer, or one of a pool.
std::optional<BounceBuffer::Reference> Channel::reference_in(ConstBytes record) const {
    const Geometry& geometry = node_.geometry();
    BounceBuffer::Reference reference{};
    const bool sound = take(record, reference) &&
                       std::max(reference.sender, reference.id.home) < peers_.size() &&
                       reference.id.number < geometry.bounce_buffers() + geometry.pool_length() &&
                       reference.size <= Ring::max_size;
    return sound ? std::optional(reference) : std::nullopt;
}

std::byte* Channel::reserve_long(Address peer, size_t size) {
    const bool bounced = size >= BounceBuffer::min_packet(processor_) && bounce_[peer].size() != 0;
    std::byte* room = reserve_in_ring(peer, bounced ? sizeof(BounceBuffer::Reference) : size);
    if (room == nullptr) {
        return nullptr;
    }
    if (bounced) {
        room = refer_to(room, bounce_[peer].pop(), size);
    }
    label_ = bounced ? bounced_label : self_;
    long_packet_ = {room, size};
    return room;
}

// The sink may send, or throw, so the buffer is free only once it has returned.
bool Channel::deliver_bounced(ConstBytes record, TransportSink& sink) {
    const std::optional<BounceBuffer::Reference> reference = reference_in(record);
    if (!reference || reference->id.number >= node_.geometry().bounce_buffers()) {
        return true;
    }
    const std::byte* data = data_of(reference->id);
    // The payload's first lines travel while the header is matched.
    for (size_t at = 0; at < std::min<size_t>(reference->size, 1024); at += line_size) {
        __builtin_prefetch(data + at);
    }
    const bool go_on = sink.deliver(peers_[reference->sender], {data, reference->size});
    ++packets_received_;
    bounce_[reference->sender].push(reference->id);
    return go_on;
}

std::byte* Channel::reserve_unit(Address peer, size_t size) {
    const std::optional<uint16_t> place = pool_.next();
    std::byte* room = place ? reserve_in_ring(peer, sizeof(BounceBuffer::Reference)) : nullptr;
    if (room == nullptr) {
        if (place) {
            wake_on_room(peer);
        }
        return nullptr;
    }
    label_ = unit_label;
    pool_.lend_next(peer);
    return refer_to(
        room, {self_, static_cast<uint16_t>(node_.geometry().bounce_buffers() + *place)}, size);
}

void Channel::take_other(uint16_t label, ConstBytes record) {
    const uint32_t pool_start = node_.geometry().bounce_buffers();
    if (label != unit_label) {
        follow_move(record);
    } else if (const auto unit = reference_in(record); unit && unit->id.number >= pool_start) {
        bulk_.take_unit({data_of(unit->id), unit->size});
        PipelinePool::give_back(node_.inbox(unit->id.home, vci_).returned,
                                unit->id.number - pool_start);
        node_.wake(node_.rank(unit->id.home));
    }
}

void Channel::count_towards_own_ring(Address peer) {
    Path& path = paths_[peer];
    if (--path.until_own_ring != 0) {
        return;
    }
    Inbox& inbox = node_.inbox(peer, vci_);
    const uint32_t rings = node_.geometry().rings;
    if (inbox.rings_taken.load(std::memory_order_relaxed) >= rings) {
        return;
    }
    std::byte* room = path.writer.reserve(sizeof(uint32_t));
    if (room == nullptr) {
        path.until_own_ring = 1;
        return;
    }
    const uint32_t index = inbox.rings_taken.fetch_add(1, std::memory_order_relaxed) + 1;
    std::memcpy(room, &index, sizeof index);
    path.writer.commit(move_label);
    if (index <= rings) {
        path.writer = RingWriter(inbox.ring(index));
        const uint32_t count = node_.geometry().buffers_per_ring;
        for (uint32_t number = (index - 1) * count; number < index * count; ++number) {
            bounce_[peer].push({static_cast<uint16_t>(peer), static_cast<uint16_t>(number)});
        }
    }
    METHANE_LOG(shm, debug, "VCI %u draws ring %u of %u at peer %u", vci_, index, rings,
                peers_[peer]);
    // Other senders' records may be waiting behind this one.
    node_.wake(*path.receiver);
}

// A sender that lost the race for the last ring names one that does not exist.
void Channel::follow_move(ConstBytes record) {
    uint32_t index = 0;
    if (take(record, index) && index != 0 && index <= node_.geometry().rings &&
        readers_.size() < readers_.capacity()) {
        readers_.emplace_back(inbox_.ring(index), false);
    }
}

// Several ranks may claim one place, of which only one has got it. So the record is passed only if
// all that claim it are dead, and agree on its length.
bool Channel::pass_abandoned_record() {
    RingReader& reader = readers_.front();
    if (inbox_.ring(0).reserved.load(std::memory_order_acquire) == reader.position()) {
        return false;
    }
    uint64_t lines = 0;
    for (Address peer = 0; peer < peers_.size(); ++peer) {
        const bool dead = node_.rank(peer).life.load() == Life::dead;
        const uint64_t claimed =
            Claim::lines_at(node_.inbox(peer, vci_).claim.load(), self_, reader.position());
        if (claimed != 0 && (!dead || (lines != 0 && lines != claimed))) {
            return false;
        }
        lines = std::max(lines, claimed);
    }
    if (lines == 0 || reader.peek() != nullptr) {
        return false;
    }
    if (reader.pop(lines * line_size - sizeof(Ring::Header))) {
        announce_room();
    }
    return true;
}

void Channel::wake_on_room(Address peer) {
    Inbox& inbox = node_.inbox(peer, vci_);
    inbox.waiting_for_room.insert(self_);
    inbox.room_wanted.store(1);
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Channel::announce_room() {
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with that of `wake_on_room`.
    if (inbox_.room_wanted.load(std::memory_order_relaxed) == 0 ||
        inbox_.room_wanted.exchange(0) == 0) {
        return;
    }
    inbox_.waiting_for_room.each(peers_.size(), [&](uint32_t rank) {
        inbox_.waiting_for_room.erase(rank);
        node_.wake(node_.rank(rank));
    });
}

}  // namespace methane::shm
