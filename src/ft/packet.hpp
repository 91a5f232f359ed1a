// What the members of a communicator tell each other in control messages.
#pragma once

#include <compare>

#include "base/bytes.hpp"
#include "ft/agreement.hpp"

namespace methane::ft {

// Names an agreement. Members count their calls alike, and a call may take several rounds.
struct Round {
    // The last call of a communicator. Once it is decided, no member needs an earlier decision.
    static constexpr uint64_t closing = UINT64_MAX;

    // NOLINTNEXTLINE(modernize-use-nullptr): the zero is the compiler's own.
    auto operator<=>(const Round&) const = default;

    uint64_t call = 0;
    uint64_t number = 0;
};

struct Packet {
    bool operator==(const Packet&) const = default;

    [[nodiscard]] std::vector<std::byte> encode() const;
    // Nothing if it is malformed.
    static std::optional<Packet> decode(ConstBytes bytes);

    // The communicator's contexts at the receiver and at the sender, and the two as its members.
    uint32_t context = 0;
    uint32_t senders_context = 0;
    int to = 0;
    int from = 0;
    // Without one, the communicator is revoked.
    std::optional<Agreement::Step> step{};
    Round round{};
    Ballot ballot{};
};

}  // namespace methane::ft
