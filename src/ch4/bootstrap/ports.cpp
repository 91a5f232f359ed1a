#include "ch4/bootstrap/ports.hpp"

#include "base/log.hpp"
#include "base/platform/random.hpp"
#include "base/text.hpp"
#include "ch4/bootstrap/card_request.hpp"
#include "ch4/bootstrap/port_name.hpp"
#include "ch4/comm/communicator.hpp"

namespace methane {
namespace {

enum class Handshake : uint32_t { request = 1, reply, confirm };

// Of every step. The nonce is the connector's, and names the handshake.
struct Payload {
    uint64_t nonce;
    uint32_t context_id;
    uint32_t agreed;
};

[[noreturn]] void throw_malformed(std::string_view name) {
    throw_error(METHANE_BAD_PORT, in_quotes(name) + " is not a name that MPI_Open_port gave");
}

// The key is a port's number or a handshake's nonce.
Envelope envelope_of(Handshake step, uint64_t key) {
    return {offset_of(Space::device) + static_cast<uint32_t>(step), static_cast<int32_t>(key >> 33),
            static_cast<int32_t>(key & Envelope::tag_mask)};
}

// A peer that is lost shows at the next receive from it.
void send(Progress& progress, PeerId peer, const Envelope& envelope, Payload payload) {
    Request request;
    request.envelope = envelope;
    request.peer = peer;
    request.buffer = buffer_over(writable_bytes_of(payload));
    Vci::Access(progress.vci(0)).send(request, false);
    try {
        progress.await(progress.vci(0), request);
    } catch (const PollError&) {
        // The send has been withdrawn. The next wait meets the failure too.
    }
}

// Takes a message from any peer if `peer` names none.
std::optional<Payload> receive(Progress& progress, PeerId& peer, const Envelope& envelope,
                               Clock::time_point deadline) {
    Vci& vci = progress.vci(0);
    Payload payload{};
    Request request;
    request.envelope = envelope;
    request.peer = peer;
    request.buffer = buffer_over(writable_bytes_of(payload));
    Vci::Access(vci)->receive(request);
    // Even a deadline that has passed gets one look.
    vci.expect_network();
    progress.test_ignoring_errors();
    try {
        progress.wait([&] { return request.done() || Clock::now() > deadline; });
    } catch (const PollError&) {
        if (Vci::Access(vci)->withdraw(request)) {
            throw;
        }
    }
    if (Vci::Access(vci)->withdraw(request)) {
        return std::nullopt;
    }
    progress.await(vci, request);
    peer = request.peer;
    const bool whole =
        request.outcome.error == METHANE_OK && request.outcome.size == sizeof payload;
    return whole ? std::optional(payload) : std::nullopt;
}

// The owner's whole card, if the port's name had no room for an address that is needed.
BusinessCard complete(const BusinessCard& owner, Progress& progress, Directory& directory,
                      Clock::time_point deadline) {
    if (!owner.address.empty() || owner.name.world == directory.self().world) {
        return owner;
    }
    if (std::optional<BusinessCard> known = directory.card_of(directory.number(owner.name))) {
        return *known;
    }
    CardRequest request(owner);
    progress.wait([&] { return request.advance() || Clock::now() > deadline; });
    return request.card();
}

}  // namespace

std::string Ports::open() {
    const BusinessCard& card = progress_.network()->business_card();
    detector_.offer_card(card);
    const std::lock_guard lock(mutex_);
    const uint32_t port = next_port_++ & Envelope::tag_mask;
    open_.insert(port);
    METHANE_LOG(bootstrap, debug, "port %u is open", port);
    return PortName{port, card}.format();
}

bool Ports::is_open(uint32_t port) {
    const std::lock_guard lock(mutex_);
    return open_.contains(port);
}

uint32_t Ports::own_port(std::string_view name) {
    const auto parsed = PortName::parse(name);
    if (!parsed) {
        throw_malformed(name);
    }
    if (parsed->owner.name != directory_.self() || !is_open(parsed->port)) {
        throw_error(METHANE_BAD_PORT, "the port is closed, or was opened by another process");
    }
    return parsed->port;
}

void Ports::close(std::string_view name) {
    const uint32_t port = own_port(name);
    std::unique_lock lock(mutex_);
    open_.erase(port);
    any_closed_.store(true);
    lock.unlock();
    METHANE_LOG(bootstrap, debug, "port %u is closed", port);
    reject_requests_to_closed();
}

Ports::Peer Ports::accept(std::string_view name, uint32_t context_id, Clock::time_point deadline) {
    for (const uint32_t port = own_port(name);;) {
        PeerId peer = no_peer;
        const auto request =
            receive(progress_, peer, envelope_of(Handshake::request, port), deadline);
        if (!request) {
            throw_error(METHANE_BAD_PORT, "nobody connected to the port in time");
        }
        send(progress_, peer, envelope_of(Handshake::reply, request->nonce),
             {request->nonce, context_id, 1});
        // The connector may have agreed already, so only its loss ends this wait.
        const auto confirm =
            receive(progress_, peer, envelope_of(Handshake::confirm, request->nonce),
                    Clock::time_point::max());
        const bool agreed = confirm && confirm->agreed != 0;
        METHANE_LOG(bootstrap, debug, "port %u: peer %u has %s", port, peer,
                    agreed ? "connected" : "given up");
        if (agreed) {
            return {peer, request->context_id};
        }
    }
}

Ports::Peer Ports::connect(std::string_view name, uint32_t context_id, Clock::time_point deadline) {
    const auto port = PortName::parse(name);
    PeerId peer =
        port ? detector_.add(complete(port->owner, progress_, directory_, deadline)) : no_peer;
    if (peer == no_peer) {
        throw_malformed(name);
    }
    METHANE_LOG(bootstrap, debug, "connecting to port %u of peer %u", port->port, peer);
    const uint64_t nonce = random_key();
    send(progress_, peer, envelope_of(Handshake::request, port->port), {nonce, context_id, 1});
    const auto reply = receive(progress_, peer, envelope_of(Handshake::reply, nonce), deadline);
    if (reply && reply->agreed == 0) {
        throw_error(METHANE_BAD_PORT, "the port has been closed");
    }
    send(progress_, peer, envelope_of(Handshake::confirm, nonce), {nonce, 0, reply ? 1U : 0U});
    if (reply) {
        return {peer, reply->context_id};
    }
    if (Vci::Access(progress_.vci(0))->lost_among(peer, nullptr) != no_peer) {
        throw_error(METHANE_BAD_PORT, "the port's owner, " + detector_.describe(peer));
    }
    throw_error(METHANE_BAD_PORT, "the port's owner did not accept the connection in time");
}

void Ports::reject_requests_to_closed() {
    Envelope any_request = envelope_of(Handshake::request, 0);
    any_request.tag = METHANE_ANY;
    const auto to_closed = [&](const Message& message) {
        return any_request.matches(message.envelope) && !is_open(message.envelope.tag);
    };
    while (any_closed_.load()) {
        const Vci::Access access(progress_.vci(0));
        Message* message =
            access->probe(any_request) != nullptr ? access->probe_if(to_closed) : nullptr;
        if (message == nullptr) {
            return;
        }
        ConstBytes arrived(message->data(), message->arrived);
        // Without room for the rejection, the connector learns by its time-out.
        if (Payload request{}; take(arrived, request)) {
            access.try_send(message->sender, envelope_of(Handshake::reply, request.nonce),
                            bytes_of(Payload{request.nonce, 0, 0}));
        }
        access->discard([&](const Message& other) { return &other == message; });
    }
}

}  // namespace methane
