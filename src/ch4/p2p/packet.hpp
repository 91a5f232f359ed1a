// The packets of the message protocols.
//
//   short message     Short
//   medium message    Eager, More, More ...
//   long message      RTS ->   <- CTS   then a bulk transfer, or Data, Data ...
//   the same, pulled  RTS ->   and the receiver's transport fetches the payload
//   synchronous       RTS with its data ->   <- CTS
#pragma once

#include <cstdint>

#include "ch4/transport.hpp"
#include "request/envelope.hpp"

namespace methane::packet {

enum class Kind : uint8_t {
    short_message,
    eager,
    more,
    rts,
    cts,
    data,
    cancel,
    cancelled,
    credit,
    borrow,
    control,
    surplus
};

struct Header {
    Kind kind;
    uint8_t margin = 0;  // Bytes between the packet's fields and its payload.
    uint8_t with_data = 0;
    // In an RTS that stands for an eager message, and asks for a loan: the binary logarithm of its
    // sender's initial credit.
    uint8_t throttled = 0;
};

// The whole payload follows.
struct Short {
    Header header{Kind::short_message};
    Envelope envelope;
};

// The first piece follows. The sender's next message waits until the last has gone.
struct Eager {
    Header header{Kind::eager};
    Envelope envelope;
    uint64_t size;
};

struct More {
    Header header{Kind::more};
    uint32_t padding = 0;
};

// The payload follows if `with_data`, and else the key of its `BulkSource`.
struct Rts {
    Header header{Kind::rts};
    Envelope envelope;
    uint64_t size;
    uint64_t send_id;
    uint64_t address;  // Of its `BulkSource`.
};

enum class Delivery : uint32_t { none_needed, stream, bulk };

struct Cts {
    Header header{Kind::cts};
    Delivery delivery;
    uint64_t send_id;
    uint64_t receive_id = 0;
    uint64_t bulk_size = 0;
    BulkTicket ticket{};
};

struct Data {
    Header header{Kind::data};
    uint32_t padding = 0;
    uint64_t receive_id;
};

// Asks to withdraw an RTS. The answer is Cancelled, or the CTS that is already on its way.
struct Cancel {
    Header header{Kind::cancel};
    Envelope envelope;
    uint64_t send_id;
};

struct Cancelled {
    Header header{Kind::cancelled};
    uint32_t padding = 0;
    uint64_t send_id;
};

// Lets the sender have this many more bytes unreceived: of Data packets, if `with_data`.
struct Credit {
    Header header{Kind::credit};
    uint32_t padding = 0;
    uint64_t bytes;
};

// Gives back borrowed credit that the sender has not used.
struct Surplus {
    Header header{Kind::surplus};
    uint32_t padding = 0;
    uint64_t bytes;
};

// Asks the receiver to treat an RTS as a throttled one. Its sender no longer needs to know when
// the message is matched.
struct Borrow {
    Header header{Kind::borrow};
    Envelope envelope;
    uint64_t send_id;
};

// A piece of a control message follows. With `with_data`, it is not the last.
struct Control {
    Header header{Kind::control};
};

static_assert(sizeof(Rts) <= Transport::header_room && sizeof(Cts) <= Transport::header_room);

}  // namespace methane::packet
