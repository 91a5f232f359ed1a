// A message that arrived before its receive.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/bytes.hpp"
#include "base/list.hpp"
#include "base/peer.hpp"
#include "request/envelope.hpp"

namespace methane {

template <Shape>
struct ShapeTag;

struct Message : Link<>,
                 Link<ShapeTag<0>>,
                 Link<ShapeTag<1>>,
                 Link<ShapeTag<2>>,
                 Link<ShapeTag<3>> {
    using Storage = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)

    [[nodiscard]] std::byte* data() { return large ? large.get() : small.data(); }

    Envelope envelope;
    PeerId sender;
    uint64_t size;
    uint64_t arrived = 0;  // Bytes of the payload that are in `data`.
    uint64_t send_id = 0;  // Set if the sender waits for an Accept.
    uint64_t address = 0;  // As in the Offer.
    bool with_data = true;
    bool damaged = false;
    Storage large;
    std::array<std::byte, 48> small;
};

}  // namespace methane
