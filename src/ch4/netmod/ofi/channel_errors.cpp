// What a channel does when a post is refused, fails or is cancelled.
#include <algorithm>
#include <cstdlib>
#include <new>

#include "ch4/netmod/ofi/channel.hpp"

namespace methane::netmod::ofi {
namespace {

// What a provider gets to fail the other sends of a broken connection.
constexpr std::chrono::milliseconds time_to_fail{500};

}  // namespace

Post FabricChannel::held_back(Endpoint to) {
    Peer& peer = peers_[to];
    if (peer.handshake != Handshake::due || peer.lost != 0 || sends_.exhausted()) {
        return retry_unless_lost(peer);
    }
    // A handshake that fails is sent again. If the peer is gone, the probe finds that out.
    const fi_msg message{nullptr, nullptr, 0, peer.address, &sends_.next(), 0};
    const Post answer = track_send(
        to, nullptr, fi_sendmsg(port_.endpoint(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE));
    if (answer != Post::pending) {
        return answer;
    }
    peer.handshake = Handshake::under_way;
    return Post::retry;
}

Post FabricChannel::retry_unless_lost(const Peer& peer) {
    if (peer.lost == 0) {
        return Post::retry;
    }
    set_unreachable(peer, peer.lost);
    return Post::failed;
}

Post FabricChannel::send_refused(Peer& peer, ssize_t result) {
    if (result != -FI_EAGAIN) {
        set_unreachable(peer, static_cast<int>(-result));
        return Post::failed;
    }
    // With no send pending, what TCP lacks is not room but a connection.
    if (peer.sends == 0 && fabric_.provider().is_tcp()) {
        peer.lost = probe(peer);
    }
    return retry_unless_lost(peer);
}

int FabricChannel::probe(Peer& peer) {
    if (peer.probe == nullptr) {
        sockaddr_storage name{};
        const size_t size = port_.look_up(peer.address, writable_bytes_of(name));
        peer.probe.reset(size == 0 ? nullptr : new (std::nothrow) Probe(name, size));
    }
    return peer.probe == nullptr ? 0 : peer.probe->check();
}

Post FabricChannel::receive_refused(ssize_t result) {
    if (result == -FI_EAGAIN) {
        return Post::retry;
    }
    set_error("cannot post a receive", static_cast<int>(-result));
    return Post::failed;
}

Post FabricChannel::registration_refused(ssize_t result, size_t size) {
    const bool scarce = result == -FI_ENOMEM || result == -FI_ENOSPC || result == -FI_EAGAIN;
    // Reads, puts and gets end whatever the peer's program does, and then give their regions back.
    if (scarce && sends_.registered_bytes() >= size) {
        return Post::retry;
    }
    set_error("cannot register a buffer", static_cast<int>(-result));
    return Post::cannot_register;
}

void FabricChannel::cancel_receive(Token token) noexcept {
    const auto is_meant = [&](const Operation& operation) {
        return operation.posted && !operation.abandoned && operation.token == token;
    };
    const auto receives = bulk_receives_.all();
    const auto reads = sends_.all();
    if (const auto receive = std::ranges::find_if(receives, is_meant); receive != receives.end()) {
        // One that has begun cannot be cancelled, but fails with its connection.
        fi_cancel(&port_.endpoint()->fid, &*receive);
    } else if (const auto read = std::ranges::find_if(reads, is_meant); read != reads.end()) {
        // A NIC cannot take a read back, and may repeat it for a minute.
        lose(peers_[read->peer], FI_ECANCELED);
    }
}

void FabricChannel::lose(Peer& peer, int error) {
    if (peer.lost == 0) {
        peer.lost = error;
    }
    abandon_at_ = Clock::now() + time_to_fail;
}

bool FabricChannel::read_failure(Events& events) {
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(port_.queue().get(), &entry, 0) != 1) {
        return false;
    }
    // Providers disagree about the sign.
    const int error = entry.err == 0 ? FI_EOTHER : std::abs(entry.err);
    // Injections have no context, and rxm gives one of its own when its inner traffic fails.
    Operation* operation = nullptr;
    for (OperationPool* pool : {&sends_, &frame_receives_, &bulk_receives_}) {
        operation = operation != nullptr ? operation : pool->find_posted(entry.op_context);
    }
    if (operation == nullptr) {
        set_error("a transfer failed", error);
        return true;
    }
    if (operation->kind == Operation::Kind::send) {
        Peer& peer = peers_[operation->peer];
        set_unreachable(peer, error);
        log_line(log::Level::debug, error_.data());
        if (peer.lost == 0 && peer.handshake == Handshake::over) {
            lose(peer, error);
            events.disconnected(operation->peer);
        }
    } else {
        set_error("a receive failed", error);
    }
    finish(*operation, false, events);
    return true;
}

// rxm never completes a rendezvous that was waiting for the peer when the connection broke.
bool FabricChannel::abandon_sends(Events& events) {
    if (Clock::now() < abandon_at_) {
        return false;
    }
    abandon_at_.reset();
    for (Operation& operation : sends_.all()) {
        if (!operation.posted || operation.abandoned) {
            continue;
        }
        if (const Peer& peer = peers_[operation.peer]; peer.lost != 0) {
            log_line(log::Level::debug, "giving up a send that the provider has not failed");
            operation.abandoned = true;
            operation.region.reset();
            set_unreachable(peer, peer.lost);
            events.completed(operation.token, false);
        }
    }
    return true;
}

void FabricChannel::set_error(const char* what, int error) {
    error_ = text_of(fabric_.description().data(), ": ", what, ": ", fi_strerror(error),
                     error == FI_ENOMEM ? fabric_.budget().hint() : "");
}

void FabricChannel::set_unreachable(const Peer& peer, int error) {
    // A new connection pins memory on this side.
    if (error == FI_ENOMEM && fabric_.provider().pins_memory()) {
        return set_error("this process has no room for a connection", error);
    }
    error_ = text_of(
        fabric_.description().data(), ": cannot reach ", port_.printable(peer.address).data(), ": ",
        fi_strerror(error), "; if that process is alive, choose another ",
        fabric_.provider().is_tcp() ? "interface with FI_TCP_IFACE" : "provider with FI_PROVIDER");
}

}  // namespace methane::netmod::ofi
