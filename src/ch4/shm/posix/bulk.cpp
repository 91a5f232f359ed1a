#include "ch4/shm/posix/bulk.hpp"

#include <algorithm>
#include <bit>

namespace methane::shm {
namespace {

constexpr size_t max_chunk = size_t{512} << 10;
static_assert(max_pipelined == CopySlot::max_units * pipeline_unit);

// How long a side of a pipeline waits for the other, before it has the kernel copy a chunk.
constexpr Duration pipeline_backoff = std::chrono::microseconds(20);
// It must be back from that before the other's back-off ends too.
constexpr size_t chunk_in_pipeline = size_t{128} << 10;
// Where ranks share cores, the other side may first have to wait this long for each of them.
constexpr Duration time_slice = std::chrono::milliseconds(2);
// A program that polls less often would get just a ringful each time, so it takes whole chunks.
constexpr Duration max_between_polls = 10 * pipeline_backoff;

// Begins a record that ends with the unit's bytes.
struct UnitHeader {
    uint32_t generation;
    uint16_t slot_index;
    uint16_t unit;
};
static_assert(sizeof(UnitHeader) + line_size + pipeline_unit <= Ring::max_size);

// A ticket's second word.
struct TicketWord {
    uint32_t generation;
    uint16_t slot_index;
    uint16_t protocol;
};

}  // namespace

Bulk::Bulk(const Node& node, uint32_t vci, bool enabled, Pipeline& pipeline)
    : node_(node),
      pipeline_(pipeline),
      vci_(vci),
      enabled_(enabled),
      stalled_since_(node.peers().size()) {
    for (size_t index = 0; index < Inbox::copy_slots; ++index) {
        free_slots_.push_back(static_cast<uint16_t>(index));
    }
}

PayloadPath Bulk::path_from(Address peer, size_t size) const {
    const bool single_copy = reachable(peer);
    const bool has_pool = node_.geometry().pool_length() != 0;
    return select_path(size, {peer == node_.self(), single_copy,
                              single_copy && has_pool && node_.prefers_pipeline(true)});
}

size_t Bulk::unit_size(Protocol protocol, size_t size) {
    if (protocol != Protocol::chunks) {
        return protocol == Protocol::pipeline ? pipeline_unit : size;
    }
    // An even number of chunks, each long enough to hide the system call's cost.
    const size_t pairs = std::min(size / (2 * max_chunk) + 1, CopySlot::max_units / 2);
    const size_t pages = (size + min_page_size - 1) / min_page_size;
    return (pages + 2 * pairs - 1) / (2 * pairs) * min_page_size;
}

// Empty if the units lie past the end.
Bytes Bulk::part_of(const Transfer& transfer, CopySlot::Units units) {
    const size_t size = transfer.local.size();
    const size_t unit = unit_size(transfer.protocol, size);
    const size_t offset = std::min(units.first * unit, size);
    return transfer.local.subspan(offset, std::min(units.count * unit, size - offset));
}

std::optional<BulkTicket> Bulk::receive(Address peer, uint64_t from, Bytes to, uint64_t token) try {
    const PayloadPath path = path_from(peer, to.size());
    if (path == PayloadPath::packets || free_slots_.empty()) {
        return std::nullopt;
    }
    const uint16_t index = free_slots_.back();
    CopySlot& slot = node_.inbox(node_.self(), vci_).copies[index];
    // When there are several transfers, the two sides can share those instead of each one's bytes.
    const bool whole = !transfers_.empty() && to.size() <= max_chunk / 4;
    const Protocol in_one_copy = whole ? Protocol::whole : Protocol::chunks;
    const Protocol protocol = path == PayloadPath::pipeline ? Protocol::pipeline : in_one_copy;
    transfers_.push_back({index, 0, &slot, peer, true, protocol, to, from, token});
    free_slots_.pop_back();
    stalled_since_[peer] = {};
    const size_t unit = unit_size(protocol, to.size());
    const uint32_t generation = slot.open((to.size() + unit - 1) / unit);
    transfers_.back().generation = generation;
    return BulkTicket{
        reinterpret_cast<uint64_t>(to.data()),
        std::bit_cast<uint64_t>(TicketWord{generation, index, static_cast<uint16_t>(protocol)})};
} catch (const std::bad_alloc&) {
    return std::nullopt;
}

void Bulk::send(Address peer, const BulkTicket& ticket, ConstBytes from, uint64_t token) {
    auto& slots = node_.inbox(peer, vci_).copies;
    const auto word = std::bit_cast<TicketWord>(ticket[1]);
    const Bytes never_written(const_cast<std::byte*>(from.data()), from.size());
    transfers_.push_back({word.slot_index, word.generation, &slots[word.slot_index % slots.size()],
                          peer, false, static_cast<Protocol>(word.protocol), never_written,
                          ticket[0], token});
    stalled_since_[peer] = {};
}

void Bulk::abandon(Address peer) {
    std::erase_if(transfers_, [&](const Transfer& transfer) {
        if (transfer.peer == peer && transfer.receiving) {
            free_slots_.push_back(transfer.slot_index);
        }
        return transfer.peer == peer;
    });
}

bool Bulk::advance(TransportSink& sink) {
    const Turn turn = fill_pipelines();
    bool moved = turn.moved;
    // Receives come first: each side then fills its own cache, when both have something to send.
    bool copied = false;
    for (const bool receiving : {true, false}) {
        for (const Transfer& transfer : transfers_) {
            if (!copied && transfer.receiving == receiving) {
                copied = !waits_for_pipeline(transfer, turn) && copy_chunk(transfer, turn);
                moved |= copied || (waits_for_pipeline(transfer, turn) && !turn.crowded);
            }
        }
    }
    for (size_t index = 0; index < transfers_.size();) {
        if (report(transfers_[index], sink)) {
            transfers_.erase(transfers_.begin() + static_cast<ptrdiff_t>(index));
            moved = true;
        } else {
            ++index;
        }
    }
    last_poll_ = transfers_.empty() ? Clock::time_point() : turn.now;
    return moved;
}

Bulk::Turn Bulk::fill_pipelines() {
    // After a ringful, there may be something to receive.
    uint64_t units = Ring::capacity * line_size / pipeline_unit;
    Turn turn{.now = {}, .crowded = node_.crowded()};
    for (Transfer& transfer : transfers_) {
        if (transfer.protocol != Protocol::pipeline) {
            continue;
        }
        for (; !transfer.receiving && units != 0 && send_unit(transfer); --units) {
            turn.moved = true;
        }
        turn.now = turn.now == Clock::time_point() ? node_.machine().now() : turn.now;
        Clock::time_point& since = stalled_since_[transfer.peer];
        const bool busy = units == 0 && !transfer.receiving && !turn.crowded;
        since = since == Clock::time_point() || busy ? turn.now : std::min(since, turn.now);
    }
    turn.seldom = !turn.crowded && last_poll_ != Clock::time_point() &&
                  turn.now - last_poll_ > max_between_polls;
    return turn;
}

bool Bulk::waits_for_pipeline(const Transfer& transfer, const Turn& turn) const {
    return transfer.protocol == Protocol::pipeline && !turn.seldom &&
           turn.now - stalled_since_[transfer.peer] <
               (turn.crowded ? time_slice * node_.awake_per_core() : pipeline_backoff);
}

// Where ranks share cores, a unit earns back only a little of the long wait. Otherwise a side that
// polls once in each wait would set the other's pace.
void Bulk::note_unit(Address peer) {
    Clock::time_point& since = stalled_since_[peer];
    since = node_.crowded() && since != Clock::time_point() ? since + pipeline_backoff
                                                            : Clock::time_point();
}

// The sender alone claims from the front, so it knows the unit before it has room for it.
bool Bulk::send_unit(Transfer& transfer) {
    const std::optional<uint64_t> next = transfer.slot->front(transfer.generation);
    if (!next) {
        return false;
    }
    const Bytes part = part_of(transfer, {*next, 1});
    const Processor& processor = node_.machine().processor;
    const size_t margin =
        processor.favours_string_move(part.size()) ? Ring::margin(sizeof(UnitHeader), part) : 0;
    std::byte* room =
        pipeline_.reserve_unit(transfer.peer, sizeof(UnitHeader) + margin + part.size());
    if (room == nullptr) {
        return false;
    }
    // Room must be committed, so a unit that the receiver has just taken goes as one past the end.
    const bool claimed = transfer.slot->claim(transfer.generation, true, 1).has_value();
    const UnitHeader header{transfer.generation, transfer.slot_index,
                            static_cast<uint16_t>(claimed ? *next : CopySlot::max_units)};
    if (claimed) {
        PartCopier{processor, transfer.local.size()}.fetch(room + sizeof header + margin, part);
        ++transfer.pipelined;
    }
    copy_bytes(room, bytes_of(header));
    pipeline_.commit_unit(transfer.peer);
    note_unit(transfer.peer);
    return claimed;
}

void Bulk::take_unit(ConstBytes record) {
    UnitHeader header{};
    if (!take(record, header)) {
        return;
    }
    const auto found = std::ranges::find_if(transfers_, [&](const Transfer& transfer) {
        return transfer.receiving && transfer.slot_index == header.slot_index &&
               transfer.generation == header.generation;
    });
    const Bytes part = found == transfers_.end() ? Bytes() : part_of(*found, {header.unit, 1});
    if (!part.empty() && part.size() <= record.size()) {
        const PartCopier copier{node_.machine().processor, found->local.size()};
        copier.store(part.data(), record.last(part.size()));
        ++found->pipelined;
        note_unit(found->peer);
    }
}

bool Bulk::copy_chunk(const Transfer& transfer, const Turn& turn) const {
    if (!transfer.receiving && !reachable(transfer.peer)) {
        return false;
    }
    // Ends go by rank, so that data sent back and forth keeps to the same cores' caches.
    const auto units =
        transfer.protocol == Protocol::pipeline
            ? transfer.slot->claim(transfer.generation, !transfer.receiving,
                                   (turn.seldom ? max_chunk : chunk_in_pipeline) / pipeline_unit)
            : transfer.slot->claim(transfer.generation, node_.self() < transfer.peer, 1);
    if (!units) {
        return false;
    }
    const Bytes part = part_of(transfer, *units);
    const uint64_t there = transfer.remote + (part.data() - transfer.local.data());
    transfer.slot->settle(units->count, !part.empty() && node_.copy_with(transfer.peer, part, there,
                                                                         transfer.receiving));
    node_.wake(node_.rank(transfer.peer));
    return true;
}

// Pipelined units are never settled: each side counts them for itself. A slot is reused only after
// a success, so a sender that finds a later generation has succeeded.
bool Bulk::report(const Transfer& transfer, TransportSink& sink) {
    const CopySlot::Balance balance = transfer.slot->balance();
    const bool reused = balance.generation != transfer.generation;
    if (!reused && balance.unsettled != transfer.pipelined) {
        return false;
    }
    const bool succeeded = reused || balance.failed == 0;
    sink.bulk_finished(transfer.token, succeeded);
    if (transfer.receiving && succeeded) {
        free_slots_.push_back(transfer.slot_index);
    } else if (transfer.receiving) {
        enabled_ = false;  // From now on, payloads come in packets.
    }
    return true;
}

}  // namespace methane::shm
