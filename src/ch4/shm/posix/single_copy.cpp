#include "ch4/shm/posix/single_copy.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>

#include <algorithm>

namespace methane::shm {
namespace {

// The fields of a `CopySlot`'s words.
constexpr uint64_t field_max = 0xffff;
constexpr uint64_t one_high = field_max + 1;
uint32_t generation_of(uint64_t word) { return static_cast<uint32_t>(word >> 32); }
uint64_t high_of(uint64_t word) { return word >> 16 & field_max; }
uint64_t low_of(uint64_t word) { return word & field_max; }

// Between a ticket's generation and its slot.
constexpr uint64_t whole_flag = one_high;
constexpr size_t longest_chunk = size_t{512} << 10;

// An even number of chunks, each long enough to hide the system call's cost.
size_t chunk_size(size_t size, bool whole) {
    if (whole) {
        return size;
    }
    const size_t pairs = std::min(size / (2 * longest_chunk) + 1, field_max / 2);
    const size_t pages = (size + page_size - 1) / page_size;
    return (pages + 2 * pairs - 1) / (2 * pairs) * page_size;
}

std::optional<uint64_t> claim(CopySlot& slot, uint32_t generation, bool from_front) {
    uint64_t word = slot.unclaimed.load(std::memory_order_relaxed);
    while (generation_of(word) == generation && high_of(word) < low_of(word)) {
        if (slot.unclaimed.compare_exchange_weak(word, from_front ? word + one_high : word - 1)) {
            return from_front ? high_of(word) : low_of(word) - 1;
        }
    }
    return std::nullopt;
}

}  // namespace

// In another namespace the peer's process id would name a stranger.
bool shares_pids(const Node& node, uint32_t rank) {
    const uint64_t ours = node.rank(node.self()).identity.pid_namespace;
    return rank == node.self() || (ours != 0 && ours == node.rank(rank).identity.pid_namespace);
}

bool copy_with(const Node& node, uint32_t rank, Bytes here, uint64_t there, bool reading) {
    constexpr size_t most_per_call = size_t{1} << 30;
    auto* const theirs = reinterpret_cast<std::byte*>(there);
    if (rank == node.self()) {
        std::memmove(reading ? here.data() : theirs, reading ? theirs : here.data(), here.size());
        return true;
    }
    const auto move = reading ? process_vm_readv : process_vm_writev;
    for (size_t done = 0; done < here.size(); done += most_per_call) {
        const size_t size = std::min(most_per_call, here.size() - done);
        const iovec local{here.data() + done, size};
        const iovec remote{theirs + done, size};
        if (move(node.rank(rank).identity.pid, &local, 1, &remote, 1, 0) !=
            static_cast<ssize_t>(size)) {
            return false;
        }
    }
    return true;
}

SingleCopy::SingleCopy(const Node& node, uint32_t vci, bool enabled)
    : node_(node), vci_(vci), enabled_(enabled) {
    for (CopySlot& slot : node.inbox(node.self(), vci).copies) {
        free_slots_.push_back(&slot);
    }
}

// The launcher is the ranks' common parent, and the permission covers its descendants.
void SingleCopy::admit_siblings() { prctl(PR_SET_PTRACER, getppid(), 0, 0, 0); }

std::optional<BulkTicket> SingleCopy::receive(Address peer, uint64_t from, Bytes to,
                                              uint64_t token) {
    if (!reachable(peer) || free_slots_.empty()) {
        return std::nullopt;
    }
    CopySlot& slot = *free_slots_.back();
    const uint32_t generation = generation_of(slot.unsettled.load(std::memory_order_relaxed)) + 1;
    // When there are several transfers, the two sides can share those instead of each one's bytes.
    const bool whole = !transfers_.empty() && to.size() <= longest_chunk / 4;
    try {
        transfers_.push_back({&slot, generation, peer, true, whole, to, from, token});
    } catch (const std::bad_alloc&) {
        return std::nullopt;
    }
    free_slots_.pop_back();
    const size_t chunk = chunk_size(to.size(), whole);
    const uint64_t fresh = uint64_t{generation} << 32 | (to.size() + chunk - 1) / chunk;
    // The previous sender may take the new generation as its sign that the copy is over.
    slot.unsettled.store(fresh, std::memory_order_release);
    slot.unclaimed.store(fresh, std::memory_order_release);
    const auto index = static_cast<uint64_t>(&slot - node_.inbox(node_.self(), vci_).copies.data());
    return BulkTicket{reinterpret_cast<uint64_t>(to.data()),
                      uint64_t{generation} << 32 | (whole ? whole_flag : 0) | index};
}

void SingleCopy::send(Address peer, const BulkTicket& ticket, ConstBytes from, uint64_t token) {
    auto& slots = node_.inbox(peer, vci_).copies;
    const Bytes never_written(const_cast<std::byte*>(from.data()), from.size());
    transfers_.push_back({&slots[low_of(ticket[1]) % slots.size()], generation_of(ticket[1]), peer,
                          false, (ticket[1] & whole_flag) != 0, never_written, ticket[0], token});
}

void SingleCopy::abandon(Address peer) {
    std::erase_if(transfers_, [&](const Transfer& transfer) {
        if (transfer.peer == peer && transfer.receiving) {
            free_slots_.push_back(transfer.slot);
        }
        return transfer.peer == peer;
    });
}

bool SingleCopy::advance(TransportSink& sink) {
    // Receives come first: each side then fills its own cache, when both have something to send.
    bool moved = false;
    for (const bool receiving : {true, false}) {
        moved = moved || std::ranges::any_of(transfers_, [&](const Transfer& transfer) {
                    return transfer.receiving == receiving && copy_chunk(transfer);
                });
    }
    for (size_t index = 0; index < transfers_.size();) {
        if (report(transfers_[index], sink)) {
            transfers_.erase(transfers_.begin() + static_cast<ptrdiff_t>(index));
            moved = true;
        } else {
            ++index;
        }
    }
    return moved;
}

bool SingleCopy::copy_chunk(const Transfer& transfer) const {
    if (!transfer.receiving && !reachable(transfer.peer)) {
        return false;
    }
    // Ends go by rank, so that data sent back and forth keeps to the same cores' caches.
    const auto index = claim(*transfer.slot, transfer.generation, node_.self() < transfer.peer);
    if (!index) {
        return false;
    }
    const size_t chunk = chunk_size(transfer.local.size(), transfer.whole);
    const size_t offset = *index * chunk;
    const bool copied =
        offset < transfer.local.size() &&
        copy_with(node_, transfer.peer,
                  transfer.local.subspan(offset, std::min(chunk, transfer.local.size() - offset)),
                  transfer.remote + offset, transfer.receiving);
    if (low_of(transfer.slot->unsettled.fetch_add(copied ? -uint64_t{1} : one_high - 1)) == 1) {
        node_.wake(node_.rank(transfer.peer));
    }
    return true;
}

// A slot is reused only after a success, so a sender that finds a later generation has succeeded.
bool SingleCopy::report(const Transfer& transfer, TransportSink& sink) {
    const uint64_t word = transfer.slot->unsettled.load(std::memory_order_acquire);
    const bool reused = generation_of(word) != transfer.generation;
    if (!reused && low_of(word) != 0) {
        return false;
    }
    const bool succeeded = reused || high_of(word) == 0;
    sink.bulk_finished(transfer.token, succeeded);
    if (transfer.receiving && succeeded) {
        free_slots_.push_back(transfer.slot);
    } else if (transfer.receiving) {
        enabled_ = false;
    }
    return true;
}

}  // namespace methane::shm
