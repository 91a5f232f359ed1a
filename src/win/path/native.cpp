#include "win/path/native.hpp"

#include <algorithm>
#include <tuple>

namespace methane::win {
namespace {

using netmod::Atomic;
using netmod::Post;

constexpr uint32_t max_pending = 1024;

// The netmod's own form of an operation, if it has one. Reading is adding zero.
std::optional<Atomic::Kind> native_form(Op op, const Reducer& reducer) {
    switch (op) {
        case METHANE_REPLACE:
            return Atomic::Kind::swap;
        case METHANE_NO_OP:
            return Atomic::Kind::add;
        case METHANE_COMPARE_SWAP:
            return Atomic::Kind::compare_swap;
        case METHANE_SUM:
            return reducer.integer ? std::optional(Atomic::Kind::add) : std::nullopt;
        case METHANE_BAND:
            return Atomic::Kind::bit_and;
        case METHANE_BOR:
            return Atomic::Kind::bit_or;
        case METHANE_BXOR:
            return Atomic::Kind::bit_xor;
        default:
            return std::nullopt;
    }
}

}  // namespace

NativePath::NativePath(TargetTable& targets, MessagePath& messages)
    : targets_(targets),
      messages_(messages),
      network_(*targets.lane.network()),
      channel_(*network_.one_sided()),
      abilities_(channel_.abilities()) {}

bool NativePath::has_operation(Op op, const Reducer& reducer) {
    return native_form(op, reducer).has_value();
}

// A link that breaks is reported as a loss, which ends these waits.
NativePath::Peer& NativePath::peer(int rank) {
    if (!peers_.contains(rank)) {
        targets_.wait([&] {
            const am::Lane::Access access(targets_.lane);
            const Address address = access->network_address(targets_.peer(rank));
            const auto endpoint = network_.endpoint_of(address);
            return endpoint && peers_.emplace(rank, Peer{address, *endpoint, {}}).second;
        });
    }
    return peers_.at(rank);
}

// Keys are fetched when first needed, so a window costs nothing for targets that it never uses.
const NativePath::Region& NativePath::region_at(int rank, int64_t offset) {
    Peer& to = peer(rank);
    if (const auto known = to.regions.upper_bound(offset);
        known != to.regions.end() && known->second.offset <= offset) {
        return known->second;
    }
    const RegionKey answer = messages_.locate(rank, offset);
    if (static_cast<uint64_t>(offset - answer.offset) >= answer.size) {
        throw_error(METHANE_RMA_RANGE,
                    "the memory is not attached to the window at rank " + std::to_string(rank));
    }
    const int64_t end = answer.offset + static_cast<int64_t>(answer.size);
    const am::Lane::Access access(targets_.lane);
    const ConstBytes key =
        std::span(answer.key).first(std::min(answer.key_size, answer.key.size()));
    std::unique_ptr<netmod::RemoteRegion> region(channel_.reach(to.endpoint, key));
    if (region == nullptr) {
        throw_error(METHANE_SYSTEM, "cannot reach the window of rank " + std::to_string(rank) +
                                        ": " + network_.last_error());
    }
    if (auto& replaced = to.regions[end].region) {
        retired_.push_back(std::move(replaced));
    }
    return to.regions[end] = {answer.offset, answer.size, std::move(region)};
}

// In a dynamic window a key lasts for one operation, since the target may then attach afresh. And
// an operation that spans regions must not find the last one missing after it has begun.
void NativePath::begin(const Transfer& transfer) {
    constexpr size_t max_retired = 256;
    if (!targets_.dynamic) {
        return;
    }
    if (retired_.size() >= max_retired) {
        flush_locked(std::nullopt, true);
    }
    Peer& to = peer(transfer.rank);
    for (auto& [end, there] : to.regions) {
        retired_.push_back(std::move(there.region));
    }
    to.regions.clear();
    const Region& first = region_at(transfer.rank, transfer.bounds.low);
    if (static_cast<uint64_t>(transfer.bounds.high - first.offset) > first.size) {
        messages_.check(transfer);
    }
}

bool NativePath::try_post(const Peer& to, const net::OneSidedPosts::Start& start) {
    Post answer = Post::retry;
    targets_.wait([&] {
        const am::Lane::Access access(targets_.lane);
        access->note_traffic();
        // A request waits until nothing is pending, which another thread's posts could put off.
        const bool full = pending_.load() >= max_pending || posts_since_request_ >= max_pending;
        answer = full || targets_.failed() ? Post::retry
                                           : network_.post(to.address, targets_.id(), start);
        pending_ += answer == Post::pending ? 1 : 0;
        posts_since_request_ += answer == Post::pending && !requests_.empty() ? 1 : 0;
        if (answer == Post::cannot_register) {
            METHANE_LOG(win, debug, "window %u sends a put or a get in packets: %s",
                        targets_.context, network_.last_error().c_str());
        }
        return answer != Post::retry && answer != Post::failed;
    });
    return answer != Post::cannot_register;
}

// Packets cannot stand in for an atomic, since they would bring in the processor's.
void NativePath::post(const Peer& to, const net::OneSidedPosts::Start& start) {
    if (!try_post(to, start)) {
        await_idle();
        const am::Lane::Access access(targets_.lane);
        throw_error(METHANE_SYSTEM, network_.last_error());
    }
}

uint64_t NativePath::post_blocks(Transfer transfer) {
    const Peer& to = peer(transfer.rank);
    uint64_t posted = 0;
    while (transfer.left != 0) {
        const Stride blocks = transfer.next(transfer.left);
        for (uint64_t block = 0; block < blocks.count; ++block) {
            for (uint64_t done = 0; done < blocks.length;) {
                const int64_t offset = blocks.block(block) + static_cast<int64_t>(done);
                const Region& there = region_at(transfer.rank, offset);
                const auto within = static_cast<uint64_t>(offset - there.offset);
                const uint64_t size =
                    std::min({blocks.length - done, there.size - within, abilities_.max_size});
                const Bytes bytes(transfer.buffer().take(size), size);
                const auto start = [&](netmod::Token token) {
                    return transfer.reads() ? channel_.get(*there.region, within, bytes, token)
                                            : channel_.put(*there.region, within, bytes, token);
                };
                if (!try_post(to, std::ref(start))) {
                    return posted;
                }
                targets_.process.count(transfer.reads() ? METHANE_RMA_NATIVE_GETS
                                                        : METHANE_RMA_NATIVE_PUTS);
                done += size;
                posted += size;
            }
        }
    }
    return posted;
}

void NativePath::move(Transfer& transfer) {
    const std::lock_guard lock(mutex_);
    begin(transfer);
    if (!transfer.reads()) {
        unflushed_.insert(transfer.rank);
    }
    const uint64_t posted = post_blocks(transfer);
    transfer.left -= posted;
    transfer.target.skip(posted);
    transfer.buffer().walk.skip(posted);
}

void NativePath::run_atomics(int rank, std::span<Slot> slots) {
    const Peer& to = peer(rank);
    for (Slot& slot : slots) {
        if (!slot.finished) {
            const Region& there = region_at(rank, slot.offset);
            const auto within = static_cast<uint64_t>(slot.offset - there.offset);
            if (within + slot.atomic.size > there.size) {
                await_idle();
                throw_error(METHANE_RMA_RANGE,
                            "an element lies across the end of an attached region");
            }
            post(to, [&](netmod::Token token) {
                return channel_.atomic(*there.region, within, slot.atomic, token);
            });
            targets_.process.count(METHANE_RMA_NATIVE_ATOMICS);
        }
    }
    await_idle();
}

// An operation that the netmod lacks reads each element, and then tries to swap in the outcome.
void NativePath::update_batch(Transfer& transfer, const std::byte* operand, std::byte* result,
                              size_t count) {
    const size_t size = transfer.reducer->size;
    const std::optional<Atomic::Kind> kind = native_form(transfer.op, *transfer.reducer);
    const std::span<Slot> slots = std::span(*slots_).first(count);
    for (size_t index = 0; index < count; ++index) {
        Atomic atomic{kind.value_or(Atomic::Kind::add), static_cast<uint8_t>(size), {}, {}, {}};
        if (kind && transfer.op != METHANE_NO_OP) {
            std::memcpy(atomic.operand.data(), operand + index * size, size);
        }
        if (transfer.op == METHANE_COMPARE_SWAP) {
            std::memcpy(atomic.expected.data(), operand + size, size);
        }
        slots[index] = {atomic, transfer.next(size).offset, false};
    }
    run_atomics(transfer.rank, slots);
    while (!kind && !std::ranges::all_of(slots, &Slot::finished)) {
        for (size_t index = 0; index < count; ++index) {
            Atomic& atomic = slots[index].atomic;
            atomic.kind = Atomic::Kind::compare_swap;
            atomic.operand = atomic.expected = atomic.previous;
            transfer.reducer->write(transfer.op, atomic.operand.data(), operand + index * size, 1);
        }
        run_atomics(transfer.rank, slots);
        for (Slot& slot : slots) {
            slot.finished = std::memcmp(&slot.atomic.previous, &slot.atomic.expected, size) == 0;
        }
    }
    for (size_t index = 0; index < count && result != nullptr; ++index) {
        copy_bytes(result + index * size, {slots[index].atomic.previous.data(), size});
    }
}

void NativePath::update(Transfer& transfer) {
    const std::lock_guard lock(mutex_);
    begin(transfer);
    if (slots_ == nullptr) {
        slots_ = std::make_unique<std::array<Slot, batch_size>>();
    }
    in_packed_pieces(transfer, batch_size,
                     [&](const std::byte* operand, std::byte* result, uint64_t size) {
                         update_batch(transfer, operand, result, size / transfer.reducer->size);
                     });
}

void NativePath::flush(std::optional<int> rank, bool remote) {
    const std::lock_guard lock(mutex_);
    flush_locked(rank, remote);
}

void NativePath::flush_locked(std::optional<int> rank, bool remote) {
    await_idle();
    const auto first = rank ? unflushed_.lower_bound(*rank) : unflushed_.begin();
    const auto last = rank ? unflushed_.upper_bound(*rank) : unflushed_.end();
    if (remote && first != last) {
        std::for_each(first, last, [&](int target) {
            const Peer& to = peer(target);
            post(to, [&](netmod::Token token) { return channel_.flush(to.endpoint, token); });
        });
        await_idle();
        unflushed_.erase(first, last);
    }
    if (unflushed_.empty() && !retired_.empty()) {
        const am::Lane::Access access(targets_.lane);
        retired_.clear();
    }
}

void NativePath::post_finished() {
    --pending_;
    complete_requests();
}

void NativePath::add_request(Request& request) {
    requests_.push_back(request);
    complete_requests();
}

void NativePath::complete_requests() {
    if (idle() || targets_.failed()) {
        posts_since_request_ = 0;
        for (Request& request : requests_) {
            List<Request>::remove(request);
            targets_.complete(request);
        }
    }
}

// A post to a lost peer may never end, and keeps what it uses.
void NativePath::drop_regions() {
    if (!idle()) {
        std::ignore = slots_.release();
        for (auto& region : retired_) {
            std::ignore = region.release();
        }
        for (auto& [rank, to] : peers_) {
            for (auto& [end, there] : to.regions) {
                std::ignore = there.region.release();
            }
        }
    }
    peers_.clear();
    retired_.clear();
}

}  // namespace methane::win
