// What the message protocols need from a way of moving bytes, and what they offer it in return.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.hpp"
#include "base/peer.hpp"
#include "ch4/counters.h"

namespace methane {

// No transport may have a higher eager limit.
inline constexpr uint64_t max_eager_size = uint64_t{16} << 20;

// A transport's own number for a peer.
using Address = uint32_t;

// What a transport's receiving side tells its sending side about one bulk transfer.
using BulkTicket = std::array<uint64_t, 2>;

// What an RTS says of a contiguous payload, for the receiver's transport alone.
struct BulkSource {
    uint64_t address = 0;  // Zero if the payload can only come in packets.
    ConstBytes key{};      // At most `Transport::max_bulk_key` bytes.
};

// Takes what a transport has to report. Each function may send, but not poll. If one throws, the
// transport reports the same thing again at its next poll.
class TransportSink {
public:
    // Returns false if further packets from this source had better wait for the next poll.
    virtual bool deliver(PeerId sender, ConstBytes packet) = 0;
    // Takes the packet only if that cannot fail and needs no call on any transport.
    virtual bool deliver_quietly(PeerId /*sender*/, ConstBytes /*packet*/) noexcept {
        return false;
    }

    // After a failure, of which the sender need not hear, the receiver asks for the payload in
    // packets.
    virtual void bulk_finished(uint64_t token, bool succeeded) = 0;

    // The peer is gone, and all that came from it has been delivered.
    virtual void lose(PeerId peer) = 0;
    // The same for a peer that has finalized, which is no failure in itself.
    virtual void peer_finalized(PeerId peer) = 0;

protected:
    ~TransportSink() = default;
};

// Carries packets to each peer reliably and in order. One VCI owns it, and that VCI's lock guards
// it.
class Transport {
public:
    struct Limits {
        size_t whole;  // Longer messages are cut into pieces, so that both sides work at once.
        size_t piece;  // The most payload in one packet, after at most `header_room` bytes.
        size_t eager;  // Longer messages wait for their receive.
        // Bytes of Data packets that may be under way to a peer, if room does not bound them.
        size_t stream_window = INT64_MAX;
        size_t whole_packed = whole;  // For data that is not contiguous, and so slower to copy.
    };
    static constexpr size_t header_room = 56;
    static constexpr size_t max_bulk_key = 512;
    static constexpr size_t min_anticipated = 64;  // Shorter messages gain nothing by it.

    explicit Transport(const Limits& limits) : limits_(limits) {}
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    virtual ~Transport() = default;

    [[nodiscard]] const Limits& limits() const { return limits_; }

    // Room for a packet, or null for "retry later". The caller fills it and commits it at once.
    virtual std::byte* reserve(Address peer, size_t size) = 0;
    virtual void commit(Address peer) = 0;
    // How long a gap between a packet's header and its payload speeds the copy: under 64 bytes.
    [[nodiscard]] virtual size_t margin(size_t /*header_size*/, ConstBytes /*payload*/) const {
        return 0;
    }
    // A message of this size has gone, and another like it may follow.
    virtual void anticipate(Address /*peer*/, size_t /*size*/) {}

    // Returns whether anything moved.
    virtual bool poll(TransportSink& sink) = 0;

    // Before a sleep: asks to be woken when a `reserve` for this peer might succeed.
    virtual void wake_on_room(Address peer) = 0;

    // Prepares a payload for an RTS, again if that finds no room, and then tells that it has gone
    // out. A transport may begin its part at once, so each side tells it if there will be no bulk
    // transfer.
    virtual BulkSource bulk_prepare(Address /*peer*/, ConstBytes from, uint64_t /*token*/) {
        return {reinterpret_cast<uint64_t>(from.data())};
    }
    virtual void bulk_announced(uint64_t /*token*/) {}
    virtual void bulk_decline(Address /*peer*/, const BulkSource& /*from*/) {}
    virtual void bulk_forget(uint64_t /*token*/) {}

    // A transport has one of these two ways to start moving a payload straight into `to`, and
    // returns false or nothing if it cannot. The first needs no CTS: the two transports settle all
    // the rest. With the second, the CTS carries the ticket, which the sender passes on.
    virtual bool bulk_pull(Address /*peer*/, const BulkSource& /*from*/, Bytes /*to*/,
                           uint64_t /*token*/) {
        return false;
    }
    virtual std::optional<BulkTicket> bulk_receive(Address /*peer*/, uint64_t /*from*/,
                                                   Bytes /*to*/, uint64_t /*token*/) {
        return std::nullopt;
    }
    virtual void bulk_send(Address /*peer*/, const BulkTicket& /*ticket*/, ConstBytes /*from*/,
                           uint64_t /*token*/) {}

    // Gives up all bulk transfers with a peer that is gone, without reporting them.
    virtual void abandon(Address peer) = 0;

private:
    Limits limits_;

public:
    // The messenger keeps it. A short send has just read the limits, beside it.
    methane_traffic traffic{};
};

inline void count_message(methane_volume& volume, uint64_t message_size) {
    ++volume.messages;
    volume.bytes += message_size;
}

struct Route {
    Transport* transport;
    Address address;
};

// Chooses the transport for each peer, when it is first contacted.
class Router {
public:
    virtual Route route_to(PeerId peer) = 0;

protected:
    ~Router() = default;
};

}  // namespace methane
