// A channel's data path.
#include "ch4/netmod/ofi/channel.hpp"

#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

namespace methane::netmod::ofi {

Post FabricChannel::send(Endpoint to, ConstBytes frame, Token token) noexcept {
    Peer& peer = peers_[to];
    if (frame.size() <= sizes_.inject && peer.lost == 0) {
        const ssize_t result =
            fi_inject(port_.endpoint(), frame.data(), frame.size(), peer.address);
        return result == 0 ? Post::done : send_refused(peer, result);
    }
    if (!may_send(peer)) [[unlikely]] {
        return held_back(to);
    }
    Operation& operation = sends_.next();
    if (operation.frame != nullptr) {
        copy_bytes(operation.frame, frame);
        frame = {operation.frame, frame.size()};
    }
    void* descriptor = registrar_.frames_descriptor();
    if (frame.size() <= sizes_.tracked_inject) {
        const iovec source{const_cast<std::byte*>(frame.data()), frame.size()};
        const fi_msg message{&source, &descriptor, 1, peer.address, &operation, 0};
        constexpr uint64_t flags = FI_INJECT | FI_COMPLETION | FI_TRANSMIT_COMPLETE;
        return track_send(to, token, fi_sendmsg(port_.endpoint(), &message, flags));
    }
    return track_send(to, token,
                      fi_send(port_.endpoint(), frame.data(), frame.size(), descriptor,
                              peer.address, &operation));
}

Post FabricChannel::bulk_send(Endpoint to, ConstBytes from, uint64_t tag, Token token) noexcept {
    const Peer& peer = peers_[to];
    if (!may_send(peer)) [[unlikely]] {
        return held_back(to);
    }
    return track_send(to, token,
                      fi_tsend(port_.endpoint(), from.data(), from.size(), nullptr, peer.address,
                               tag & tag_mask, &sends_.next()));
}

bool FabricChannel::may_send(const Peer& peer) const {
    return peer.lost == 0 && peer.handshake == Handshake::over &&
           peer.sends < sizes_.sends_per_peer && !sends_.exhausted();
}

// `result` is the provider's answer to the post of the next send operation.
Post FabricChannel::track_send(Endpoint to, Token token, ssize_t result) {
    Peer& peer = peers_[to];
    if (result != 0) [[unlikely]] {
        sends_.next().region.reset();
        return send_refused(peer, result);
    }
    Operation& operation = sends_.take();
    operation.token = token;
    operation.peer = to;
    ++peer.sends;
    peer.probe.reset();
    return Post::pending;
}

Post FabricChannel::bulk_receive(Bytes to, uint64_t tag, Token token) noexcept {
    if (bulk_receives_.exhausted()) [[unlikely]] {
        // A provider that insists on registration gets no tagged messages.
        return sizes_.bulk_receives == 0 ? registration_refused(-FI_EOPNOTSUPP, to.size())
                                         : Post::retry;
    }
    Operation& operation = bulk_receives_.next();
    if (const int result = registrar_.for_post(to, FI_RECV, operation.region); result != 0) {
        return registration_refused(result, to.size());
    }
    const ssize_t result = fi_trecv(port_.endpoint(), to.data(), to.size(), nullptr, FI_ADDR_UNSPEC,
                                    tag & tag_mask, 0, &operation);
    if (result != 0) [[unlikely]] {
        operation.region.reset();
        return registrar_.blames_buffer(result) ? registration_refused(result, to.size())
                                                : receive_refused(result);
    }
    bulk_receives_.take();
    operation.token = token;
    operation.size = to.size();
    return Post::pending;
}

void FabricChannel::post_frame_receives() {
    while (!frame_receives_.exhausted()) {
        Operation& operation = frame_receives_.next();
        if (fi_recv(port_.endpoint(), operation.frame, sizes_.frame, registrar_.frames_descriptor(),
                    FI_ADDR_UNSPEC, &operation) != 0) [[unlikely]] {
            return;  // The next poll tries again.
        }
        frame_receives_.take();
    }
}

bool FabricChannel::poll(Events& events) noexcept {
    constexpr size_t completions_per_poll = 32;
    std::array<CompletionQueue::Entry, completions_per_poll> entries;
    const ssize_t count = fi_cq_read(port_.queue().get(), entries.data(), entries.size());
    for (ssize_t index = 0; index < count; ++index) {
        complete(entries[index], events);
    }
    const bool worked = count > 0 || (count == -FI_EAVAIL && read_failure(events));
    post_frame_receives();
    return worked || (abandon_at_.has_value() && abandon_sends(events));
}

void FabricChannel::complete(const CompletionQueue::Entry& entry, Events& events) {
    Operation& operation = *static_cast<Operation*>(entry.op_context);
    if (operation.kind == Operation::Kind::frame_receive && entry.len != 0) {
        events.received({operation.frame, entry.len});
    }
    if (!operation.result.empty() && !operation.abandoned) {
        copy_bytes(operation.result.data(), {operation.staged_result, operation.result.size()});
    }
    const bool fell_short =
        operation.kind == Operation::Kind::bulk_receive && entry.len != operation.size;
    if (fell_short) [[unlikely]] {
        set_error("a bulk transfer has the wrong size", FI_EMSGSIZE);
    }
    finish(operation, !fell_short, events);
}

// Closes the operation's region before the core hears that the buffer is free.
void FabricChannel::finish(Operation& operation, bool succeeded, Events& events) {
    switch (operation.kind) {
        case Operation::Kind::frame_receive:
            frame_receives_.release(operation);
            return;
        case Operation::Kind::bulk_receive:
            bulk_receives_.release(operation);
            break;
        case Operation::Kind::send:
            Peer& peer = peers_[operation.peer];
            --peer.sends;
            sends_.release(operation);
            if (peer.handshake == Handshake::under_way) [[unlikely]] {
                peer.handshake = succeeded ? Handshake::over : Handshake::due;
                return;
            }
            if (std::exchange(operation.abandoned, false)) [[unlikely]] {
                return;
            }
            break;
    }
    events.completed(operation.token, succeeded);
}

Channel::Wait FabricChannel::arm() noexcept {
    // With receives still to post, a frame might arrive without a completion to announce it.
    const bool unannounced = !frame_receives_.exhausted() || abandon_at_.has_value();
    return unannounced ? Wait::timed : port_.queue().arm();
}

}  // namespace methane::netmod::ofi
