// A message that arrived before its receive.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/bytes.hpp"
#include "base/list.hpp"
#include "base/peer.hpp"
#include "request/request.hpp"

namespace methane {

template <Shape>
struct ShapeTag;
struct ThrottledTag;
struct Fetch;

struct Message : Link<>,
                 Link<ShapeTag<0>>,
                 Link<ShapeTag<1>>,
                 Link<ShapeTag<2>>,
                 Link<ShapeTag<3>>,
                 Link<ThrottledTag> {
    using Storage = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)

    static Storage allocate(uint64_t size) {
        return std::make_unique_for_overwrite<Storage::element_type[]>(size);  // NOLINT
    }

    [[nodiscard]] std::byte* data() { return large ? large.get() : small.data(); }
    [[nodiscard]] bool throttled() const { return Link<ThrottledTag>::linked(); }

    Envelope envelope;
    PeerId sender;
    uint64_t size;
    uint64_t arrived = 0;  // Bytes of the payload that are in `data`.
    uint64_t send_id = 0;  // Set if the sender waits for a CTS.
    uint64_t address = 0;  // As in the RTS.
    Fetch* fetch = nullptr;
    uint32_t charged = 0;  // This and the next are its `MessageStore`'s.
    bool pooled = false;
    bool with_data = true;
    uint16_t key_size = 0;  // Without a payload, `data` holds the key that came with the RTS.
    Storage large;
    std::array<std::byte, 48> small;
};

class Messenger;

// The receive by which a messenger takes in a throttled message that nobody has asked for yet.
struct Fetch : Request, Link<Fetch> {
    using Request::Request;

    Messenger* messenger = nullptr;
    Message::Storage data;
    // Who gets the data. With neither, the message has been dropped.
    Message* message = nullptr;
    Request* receive = nullptr;  // It has matched the message meanwhile.
};

}  // namespace methane
