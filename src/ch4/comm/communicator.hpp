// What the core knows of a communicator: its members, and the contexts and VCIs of its messages.
#pragma once

#include <algorithm>
#include <memory>

#include "ch4/comm/group.hpp"
#include "ch4/comm/vci.hpp"
#include "ch4/host.h"
#include "ch4/p2p/revocation.hpp"

namespace methane {

// A context is the host's id of 20 bits, a space that keeps the core's own messages apart, and the
// host's generation, which tells the communicator from the last one with the same id.
enum class Space : uint32_t { host = 0, partitioned = 1, collective = 2, device = 3 };
inline constexpr unsigned space_shift = METHANE_CONTEXT_ID_BITS;
static_assert(METHANE_GENERATION_SHIFT == space_shift + 2);

constexpr uint32_t offset_of(Space space) { return static_cast<uint32_t>(space) << space_shift; }
constexpr Space space_of(uint32_t context) { return Space{context >> space_shift & 3}; }
constexpr uint32_t id_of(uint32_t context) { return context % (1U << space_shift); }

// Those whose loss concerns a wildcard receive: all who could match it, except the ones whose
// failure the program has acknowledged.
struct Senders final : PeerSet {
    explicit Senders(const Group* all = nullptr) : group(all) {}

    [[nodiscard]] bool contains(PeerId peer) const override {
        return !std::ranges::binary_search(acknowledged, peer) && group->contains(peer);
    }

    const Group* group;
    std::vector<PeerId> acknowledged;  // Sorted. The lock of the receiving VCI guards it.
};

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
    // Whoever asks under a VCI's lock before it starts something either gets a yes, or has that
    // ended by the revocation.
    [[nodiscard]] bool revoked() const { return revocation.happened(); }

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
        request.senders = source == METHANE_ANY ? &senders : nullptr;
        request.buffer = buffer;
    }

    Direction out;
    Direction in;
    int rank;
    Revocation revocation;
    std::shared_ptr<const Group> remote;  // Whom its ranks name: `local`, in an intracommunicator.
    std::shared_ptr<const Group> local;
    Senders senders{remote.get()};
    // Short sends find their peers here. A revocation puts a group of nobody in its place, which
    // spares them a check. Any thread loads it atomically.
    const Group* short_targets = remote.get();
};

}  // namespace methane
