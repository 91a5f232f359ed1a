// What the core knows of a communicator: its members, and the contexts and VCIs of its messages.
#pragma once

#include <memory>

#include "ch4/comm/group.hpp"
#include "ch4/comm/vci.hpp"

namespace methane {

// A context is the host's 16-bit id, a space that keeps the core's own messages apart, and the
// communicator's generation, which tells it from earlier ones with the same id.
enum class Space : uint32_t { host = 0, partitioned = 1, collective = 2, device = 3 };
inline constexpr unsigned space_shift = 16;
inline constexpr unsigned generation_shift = 18;

constexpr uint32_t offset_of(Space space) { return static_cast<uint32_t>(space) << space_shift; }
constexpr Space space_of(uint32_t context) { return Space{context >> space_shift & 3}; }

struct Communicator {
    // Both are the receiver's, so the two directions of an intercommunicator differ.
    struct Direction {
        uint32_t context;
        Vci* vci;
    };

    [[nodiscard]] Vci& vci(bool sending) const { return *(sending ? out : in).vci; }
    // One for both directions, and the same in both groups of an intercommunicator.
    [[nodiscard]] Vci& collective_vci() const { return vci(out.vci->index() < in.vci->index()); }
    // `offset` is the host's 0 or 1 for point-to-point and collective traffic, or a space's. Each
    // space has such a second context too.
    [[nodiscard]] Envelope outgoing(int tag, uint32_t offset) const {
        return {out.context + offset, rank, tag};
    }
    [[nodiscard]] Envelope incoming(int source, int tag, uint32_t offset) const {
        return {in.context + offset, source, tag};
    }
    [[nodiscard]] PeerId peer_of(int source) const {
        return source == METHANE_ANY ? no_peer : (*remote)[source];
    }

    void aim_send(Request& request, const Buffer& buffer, int target, int tag,
                  uint32_t offset) const {
        request.envelope = outgoing(tag, offset);
        request.peer = (*remote)[target];
        request.buffer = buffer;
    }
    void aim_receive(Request& request, const Buffer& buffer, int source, int tag,
                     uint32_t offset) const {
        request.envelope = incoming(source, tag, offset);
        request.peer = peer_of(source);
        request.senders = source == METHANE_ANY ? remote.get() : nullptr;
        request.buffer = buffer;
    }

    Direction out;
    Direction in;
    int rank;
    std::shared_ptr<const Group> remote;  // Whom its ranks name: `local`, in an intracommunicator.
    std::shared_ptr<const Group> local;
};

}  // namespace methane
