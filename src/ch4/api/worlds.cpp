// The C functions for connecting to the processes of other worlds.
#include "base/assert.hpp"
#include "ch4/api/api.hpp"

using namespace methane;

methane_name methane_name_of(uint32_t peer) {
    const Name name = device->directory().name_of(peer);
    return {name.world, name.rank};
}

const char* methane_describe_loss(uint32_t peer) {
    return methane_explain(
        guarded([&] { throw_error(METHANE_PEER_LOST, device->detector().describe(peer)); }));
}

methane_error methane_own_card(const void** card, int* size) {
    return guarded([&] {
        thread_local std::vector<std::byte> bytes;  // A device that starts again has a new card.
        bytes = device->network_factory().open().business_card().encode();
        *card = bytes.data();
        *size = static_cast<int>(bytes.size());
    });
}

methane_error methane_add_peer(const void* card, int size, uint32_t* peer) {
    return guarded([&] {
        device->network_factory().open();
        const auto decoded =
            BusinessCard::decode({static_cast<const std::byte*>(card), static_cast<size_t>(size)});
        *peer = decoded ? device->detector().add(*decoded) : no_peer;
        if (*peer == no_peer) {
            throw_error(METHANE_SYSTEM, "a peer's address is malformed");
        }
    });
}

methane_error methane_open_port(char* name, int capacity) {
    return guarded([&] {
        device->network_factory().open();
        const std::string text = device->ports().open();
        METHANE_ASSERT(std::ssize(text) < capacity, "a name leaves out an address that is long");
        std::memcpy(name, text.c_str(), text.size() + 1);
    });
}

methane_error methane_close_port(const char* name) {
    return guarded([&] { device->ports().close(name); });
}

methane_error methane_connect(const char* port, bool accepting, methane_handshake* handshake) {
    return guarded([&] {
        device->network_factory().open();
        constexpr double for_ever = 1e9;
        const std::chrono::duration<double> limit(
            handshake->seconds < 0 ? for_ever : std::min(handshake->seconds, for_ever));
        const auto deadline = Clock::now() + std::chrono::duration_cast<Duration>(limit);
        const Ports::Peer peer =
            accepting ? device->ports().accept(port, handshake->our_context_id, deadline)
                      : device->ports().connect(port, handshake->our_context_id, deadline);
        handshake->their_context_id = peer.context_id;
        handshake->peer = peer.id;
    });
}

methane_error methane_disconnect(const methane_comm* comm) {
    return guarded([&] { device->finalizer().disconnect(*comm); });
}
