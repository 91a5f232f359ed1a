// A channel's reads, puts, gets and atomics. Where a transport has none, UCX sends messages.
#include <array>

#include "ch4/netmod/ucx/channel.hpp"
#include "ch4/netmod/ucx/key.hpp"

namespace methane::netmod::ucx {
namespace {

// In the order of `Atomic::Kind`.
constexpr std::array atomic_operations{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_AND,  UCP_ATOMIC_OP_OR,
                                       UCP_ATOMIC_OP_XOR, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP};

constexpr auto bad_key = "it is damaged, or from another netmod";

}  // namespace

struct WorkerChannel::PeerRegion final : RemoteRegion {
    PeerRegion(Peer& owner, uint64_t address) : peer(owner), start(address) {}

    // A channel that closes may still make progress on the posts that it drops.
    ~PeerRegion() override {
        std::list<KeyHandle>& retired = peer.retired_keys;
        retired.splice(retired.end(), key);
        if (peer.pending_sends == 0) {
            retired.clear();
        }
    }

    Peer& peer;
    uint64_t start;
    std::list<KeyHandle> key{1};  // Just one, which can retire without an allocation.
};

OneSided::Abilities WorkerChannel::abilities() const noexcept {
    return {.max_size = context_.limits().bulk,
            .atomics = has_atomics_,
            .emulated = !context_.has_reads()};
}

Region* WorkerChannel::expose(Bytes memory) noexcept { return expose_payload(memory); }

Region* WorkerChannel::expose_payload(ConstBytes payload) noexcept {
    return guarded(error_, context_.description(),
                   [&] { return context_.registrar().expose(payload).release(); });
}

KeyHandle WorkerChannel::unpack(const Peer& peer, ConstBytes packed) const {
    LogCapture::clear();
    check(peer.status, "reach the peer");
    ucp_rkey_h unpacked = nullptr;
    check(ucp_ep_rkey_unpack(peer.endpoint, packed.data(), &unpacked), "take a peer's key");
    return KeyHandle(unpacked);
}

RemoteRegion* WorkerChannel::reach(Endpoint endpoint, ConstBytes key) noexcept {
    return guarded(error_, "", [&] {
        const std::optional<Key> remote = decode_key(key);
        if (!remote) {
            throw cannot("take a window's key", bad_key);
        }
        Peer& peer = peer_at(endpoint);
        auto region = std::make_unique<PeerRegion>(peer, remote->start);
        region->key.front() = unpack(peer, remote->packed);
        return region.release();
    });
}

// Whether one of the posts, to one peer or to any, has memory pinned until its completion.
bool WorkerChannel::pins_memory(List<Operation>& posts, const Peer* to) {
    for (const Operation& operation : posts) {
        if (operation.held && operation.held->buffer && (to == nullptr || operation.peer == to)) {
            return true;
        }
    }
    return false;
}

// Posts a read, put or get. Its buffer is registered first, unless UCX will copy it.
Post WorkerChannel::post_copy(Peer& peer, ConstBytes buffer, KeyHandle key, Token token,
                              const Start& start) {
    const bool pins = context_.has_reads() && buffer.size() > context_.limits().frame;
    if ((!pins && !key) || is_full(peer) || peer.status != UCS_OK) {
        return post_access(peer, token, start);
    }
    std::unique_ptr<Held> held(new (std::nothrow) Held{{}, std::move(key)});
    if (!held) {
        set_error("cannot post", UCS_ERR_NO_MEMORY);
        return Post::cannot_register;
    }
    if (pins) {
        Text why;
        const Registrar::MapError error = context_.registrar().map(buffer, held->buffer, why);
        if (error != Registrar::MapError::none) {
            error_ = text_of(context_.description(), ": ", why.data());
            const bool passes = error == Registrar::MapError::no_room &&
                                (pins_memory(finished_) || pins_memory(sending_));
            return passes ? Post::retry : Post::cannot_register;
        }
    }
    const auto start_held = [&](ucp_request_param_t& parameters) {
#if UCP_API_VERSION >= UCP_VERSION(1, 13)
        parameters.op_attr_mask |= pins ? UCP_OP_ATTR_FIELD_MEMH : 0;
        parameters.memh = held->buffer.handle.get();
#endif
        static_cast<Operation*>(parameters.user_data)->held = std::move(held);
        return start(parameters);
    };
    // Older versions look the buffer up by themselves, and without a cache register it again.
    const Post answer = post_access(peer, token, std::cref(start_held));
    return answer == Post::failed && pins && peer.status == UCS_OK ? Post::cannot_register : answer;
}

Post WorkerChannel::read(Endpoint endpoint, ConstBytes key, uint64_t offset, Bytes to,
                         Token token) noexcept {
    Peer& peer = peer_at(endpoint);
    if (is_full(peer)) {
        return Post::retry;
    }
    const std::optional<Key> payload = decode_key(key);
    KeyHandle unpacked = guarded(error_, "", [&] {
        if (!payload || !payload->covers(offset, to.size())) {
            throw cannot("take a message's key", bad_key);
        }
        return unpack(peer, payload->packed);
    });
    if (!unpacked) {
        return Post::failed;
    }
    const auto start = [&, remote = unpacked.get()](const ucp_request_param_t& parameters) {
        return ucp_get_nbx(peer.endpoint, to.data(), to.size(), payload->start + offset, remote,
                           &parameters);
    };
    return post_copy(peer, to, std::move(unpacked), token, std::cref(start));
}

Post WorkerChannel::put(RemoteRegion& to, uint64_t offset, ConstBytes from, Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(to);
    const auto start = [&](const ucp_request_param_t& parameters) {
        return ucp_put_nbx(region.peer.endpoint, from.data(), from.size(), region.start + offset,
                           region.key.front().get(), &parameters);
    };
    return post_copy(region.peer, from, nullptr, token, std::cref(start));
}

Post WorkerChannel::get(RemoteRegion& from, uint64_t offset, Bytes to, Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(from);
    const auto start = [&](const ucp_request_param_t& parameters) {
        return ucp_get_nbx(region.peer.endpoint, to.data(), to.size(), region.start + offset,
                           region.key.front().get(), &parameters);
    };
    return post_copy(region.peer, to, nullptr, token, std::cref(start));
}

// Whether UCX would send an atomic at once, for which the peer must know where to answer and the
// socket must have room. If in doubt an empty frame, which needs the same, finds out.
bool WorkerChannel::can_send_at_once(Peer& peer) {
    // The protocols that are UCX's default from 1.16 on abort if a connection breaks under an
    // atomic that waits in their queue.
    static const bool matters = version_is_at_least(1, 16);
    if (!matters || !context_.only_tcp() || peer.status != UCS_OK) {
        return true;
    }
    drained_ = false;
    if (!finished(peer.probe)) {
        return false;
    }
    if (peer.probe_left && !sockets_are_behind()) {
        return true;
    }
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_REPLY;
    ucs_status_ptr_t outcome =
        ucp_am_send_nbx(peer.endpoint, frame_handler, nullptr, 0, nullptr, 0, &parameters);
    peer.probe = request_of(outcome);
    peer.probe_left = outcome == nullptr;
    return peer.probe_left;
}

Post WorkerChannel::atomic(RemoteRegion& at, uint64_t offset, Atomic& update,
                           Token token) noexcept {
    const auto& region = static_cast<PeerRegion&>(at);
    const auto start = [&](ucp_request_param_t& parameters) {
        // UCX's operand is then what to compare with, and the reply's buffer has the new value.
        const bool compares = update.kind == Atomic::Kind::compare_swap;
        if (compares) {
            std::memcpy(update.previous.data(), update.operand.data(), update.size == 4 ? 4 : 8);
        }
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        parameters.datatype = ucp_dt_make_contig(update.size);
        parameters.reply_buffer = update.previous.data();
        return ucp_atomic_op_nbx(region.peer.endpoint,
                                 atomic_operations[static_cast<size_t>(update.kind)],
                                 (compares ? update.expected : update.operand).data(), 1,
                                 region.start + offset, region.key.front().get(), &parameters);
    };
    return can_send_at_once(region.peer) ? post_access(region.peer, token, std::cref(start))
                                         : Post::retry;
}

Post WorkerChannel::flush(Endpoint endpoint, Token token) noexcept {
    Peer& peer = peer_at(endpoint);
    return post_access(peer, token, [&](const ucp_request_param_t& parameters) {
        return ucp_ep_flush_nbx(peer.endpoint, &parameters);
    });
}

// UCX may wait for ever for the answers of a peer that it has lost. What the NIC works on, it ends
// by itself in a moment.
void WorkerChannel::abandon_accesses(const Peer& peer) {
    for (Operation& operation : sending_) {
        if (operation.peer == &peer && operation.role == Role::access) {
            context_.has_reads() ? start_grace(operation) : abandon(operation, peer.status);
        }
    }
}

}  // namespace methane::netmod::ucx
