// The failure detector's connections, as TCP sockets with keep-alive.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/platform/clock.hpp"
#include "base/platform/private_descriptor.hpp"
#include "ch4/failure/connections.hpp"

namespace methane::failure {

// One lock guards it, which the caller holds.
class TcpConnections final : public Connections {
public:
    // Listens there: see `IpAddress::of_interface`.
    explicit TcpConnections(const std::string& interface);
    [[nodiscard]] const std::vector<std::byte>& address() const { return address_; }
    // From now on a `card` packet with that key gets no event, but an answer: the card's size in
    // four bytes, and then the card.
    void offer_card(uint64_t key, ConstBytes card);

    std::optional<ConnectionId> connect(ConstBytes address) override;
    void send(ConnectionId id, const Packet& packet) override;
    void close(ConnectionId id) override { sockets_.erase(id); }
    [[nodiscard]] bool has_free_descriptors() const override;

    // Sleeps without the lock until something happens or `until`, and reports what has. After a
    // failure to accept, it does not try again before then.
    void wait(std::unique_lock<std::mutex>& lock, Clock::time_point until, Events& events);
    // Ends that sleep, and all later ones. No connection is accepted any more.
    void interrupt();

private:
    struct Socket {
        PrivateDescriptor descriptor;
        bool connecting = false;
        int error = 0;  // Of a connection that failed at once.
        std::vector<std::byte> unsent{};
        Packet incoming{};
        size_t arrived = 0;  // Bytes of that.
    };

    static void flush(Socket& socket);
    bool accept(Events& events);
    void finish_connecting(ConnectionId id, Events& events);
    void receive(ConnectionId id, Events& events);
    void end(ConnectionId id, int error, Events& events);

    PrivateDescriptor listener_;
    std::vector<std::byte> address_;
    uint64_t card_key_ = 0;
    std::vector<std::byte> card_answer_;
    Clock::time_point next_accept_;
    std::map<ConnectionId, Socket> sockets_;
    ConnectionId next_id_ = 0;
};

}  // namespace methane::failure
