// A channel's reads, puts and atomics. They share the operations of its sends, and fail as those
// do.
#include <rdma/fi_rma.h>

#include <new>

#include "ch4/netmod/ofi/atomics.hpp"
#include "ch4/netmod/ofi/channel.hpp"

namespace methane::netmod::ofi {
namespace {

struct PeerRegion final : RemoteRegion {
    PeerRegion(Endpoint owner, const Key& key) : peer(owner), name(key) {}

    Endpoint peer;
    Key name;
};

}  // namespace

Region* FabricChannel::expose_for(uint64_t access, ConstBytes memory) {
    Registrar::Result region;
    if (const int result = registrar_.for_peers(memory, access, region); result != 0) {
        set_error("cannot register memory", -result);
    }
    return region.release();
}

Region* FabricChannel::expose_payload(ConstBytes payload) noexcept {
    return expose_for(FI_REMOTE_READ, payload);
}

Region* FabricChannel::expose(Bytes memory) noexcept {
    return expose_for(FI_REMOTE_READ | FI_REMOTE_WRITE, memory);
}

Post FabricChannel::read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
                         Token token) noexcept {
    // A peer with several NICs adds the keys of the others.
    if (key.size() < sizeof(Key)) [[unlikely]] {
        set_error("cannot take a payload's key", FI_EINVAL);
        return Post::failed;
    }
    return read_at(peer, load<Key>(key.data()), offset, to, token);
}

RemoteRegion* FabricChannel::reach(Endpoint peer, ConstBytes key) noexcept {
    Key name{};
    const bool sound = take(key, name) && key.empty();
    RemoteRegion* region = sound ? new (std::nothrow) PeerRegion(peer, name) : nullptr;
    if (region == nullptr) {
        set_error("cannot take a window's key", sound ? FI_ENOMEM : FI_EINVAL);
    }
    return region;
}

// `local` is what the operation reads, and `result` the part of it that it writes. `start` gets
// the place that stands in for `local`, its descriptor, the peer's address and the context.
Post FabricChannel::post_one_sided(Endpoint to, ConstBytes local, Bytes result, Token token,
                                   const auto& start) {
    const Peer& peer = peers_[to];
    if (!may_send(peer)) [[unlikely]] {
        return held_back(to);
    }
    Operation& operation = sends_.next();
    // A short buffer is never refused: it is staged, or needs no registration.
    const bool is_long = local.size() > sizes_.frame;
    const bool staged = operation.frame != nullptr && !is_long;
    if (is_long) {
        const uint64_t access = result.empty() ? FI_WRITE : FI_READ;
        if (const int error = registrar_.for_post(local, access, operation.region); error != 0) {
            return registration_refused(error, local.size());
        }
    } else if (staged && result.size() < local.size()) {
        copy_bytes(operation.frame, local);
    }
    std::byte* place = staged ? operation.frame : const_cast<std::byte*>(local.data());
    void* descriptor = staged ? registrar_.frames_descriptor() : descriptor_of(operation.region);
    const ssize_t status = start(place, descriptor, peer.address, &operation);
    if (status != 0 && is_long && registrar_.blames_buffer(status)) [[unlikely]] {
        operation.region.reset();
        return registration_refused(status, local.size());
    }
    const Post answer = track_send(to, token, status);
    if (answer == Post::pending && staged && !result.empty()) {
        operation.result = result;
        operation.staged_result = place + (result.data() - local.data());
    }
    return answer;
}

Post FabricChannel::put(RemoteRegion& to, uint64_t offset, ConstBytes from, Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(to);
    const auto start = [&](std::byte* place, void* descriptor, fi_addr_t peer, void* context) {
        const iovec source{place, from.size()};
        const fi_rma_iov target{region.name.start + offset, from.size(), region.name.key};
        const fi_msg_rma message{&source, &descriptor, 1, peer, &target, 1, context, 0};
        return fi_writemsg(port_.endpoint(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    };
    return post_one_sided(region.peer, from, {}, token, start);
}

Post FabricChannel::get(RemoteRegion& from, uint64_t offset, Bytes to, Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(from);
    return read_at(region.peer, region.name, offset, to, token);
}

Post FabricChannel::read_at(Endpoint from, const Key& key, uint64_t offset, Bytes to, Token token) {
    const auto start = [&](std::byte* place, void* descriptor, fi_addr_t peer, void* context) {
        return fi_read(port_.endpoint(), place, to.size(), descriptor, peer, key.start + offset,
                       key.key, context);
    };
    return post_one_sided(from, to, to, token, start);
}

Post FabricChannel::atomic(RemoteRegion& at, uint64_t offset, Atomic& update,
                           Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(at);
    const fi_op operation = atomic_operations[static_cast<size_t>(update.kind)];
    const fi_datatype datatype = update.size == 4 ? FI_UINT32 : FI_UINT64;
    const auto start = [&](std::byte* place, void* descriptor, fi_addr_t peer, void* context) {
        const uint64_t target = region.name.start + offset;
        std::byte* operand = place + offsetof(Atomic, operand);
        std::byte* previous = place + offsetof(Atomic, previous);
        if (update.kind == Atomic::Kind::compare_swap) {
            return fi_compare_atomic(port_.endpoint(), operand, 1, descriptor,
                                     place + offsetof(Atomic, expected), descriptor, previous,
                                     descriptor, peer, target, region.name.key, datatype, FI_CSWAP,
                                     context);
        }
        return fi_fetch_atomic(port_.endpoint(), operand, 1, descriptor, previous, descriptor, peer,
                               target, region.name.key, datatype, operation, context);
    };
    return post_one_sided(region.peer, bytes_of(update), Bytes(update.previous).first(update.size),
                          token, start);
}

// A put is not over until it has been delivered, which leaves nothing to wait for.
Post FabricChannel::flush(Endpoint to, Token /*token*/) noexcept {
    const Peer& peer = peers_[to];
    return peer.lost == 0 ? Post::done : held_back(to);
}

}  // namespace methane::netmod::ofi
