// Moves long payloads straight between two processes' memory, with both of them copying.
//
// The two sides claim chunks from opposite ends. Neither needs the other, so a side that is busy
// elsewhere holds nothing up. If the kernel refuses a chunk, the receiver stops using single copy.
#pragma once

#include <vector>

#include "ch4/shm/posix/node.hpp"
#include "ch4/transport.hpp"

namespace methane::shm {

// Whether the kernel can be asked to copy to and from a rank of the node.
bool shares_pids(const Node& node, uint32_t rank);
// A copy that this side makes alone. Returns false if the kernel refuses any of it.
[[nodiscard]] bool copy_with(const Node& node, uint32_t rank, Bytes here, uint64_t there,
                             bool reading);

class SingleCopy {
public:
    SingleCopy(const Node& node, uint32_t vci, bool enabled);

    // Lets the other ranks copy to and from this one where Yama would forbid it.
    static void admit_siblings();

    // As `Transport`'s bulk functions.
    std::optional<BulkTicket> receive(Address peer, uint64_t from, Bytes to, uint64_t token);
    void send(Address peer, const BulkTicket& ticket, ConstBytes from, uint64_t token);
    void abandon(Address peer);

    [[nodiscard]] bool reachable(Address peer) const {
        return enabled_ && shares_pids(node_, peer);
    }

    // Copies at most one chunk, and reports the transfers that are over.
    bool poll(TransportSink& sink) { return !transfers_.empty() && advance(sink); }

private:
    struct Transfer {
        CopySlot* slot;
        uint32_t generation;
        Address peer;
        bool receiving;
        bool whole;  // It is one chunk.
        Bytes local;
        uint64_t remote;
        uint64_t token;
    };

    bool advance(TransportSink& sink);
    bool copy_chunk(const Transfer& transfer) const;
    bool report(const Transfer& transfer, TransportSink& sink);

    const Node& node_;
    uint32_t vci_;
    bool enabled_;
    std::vector<Transfer> transfers_;
    std::vector<CopySlot*> free_slots_;
};

}  // namespace methane::shm
