// Moves long payloads between two ranks of a node, with both of them copying.
//
// The two sides claim units from opposite ends, and have the kernel copy them. Neither needs the
// other, so a side that is busy elsewhere holds nothing up. If the kernel refuses a unit, the
// receiver declines all later transfers.
//
// Where two copies at once take less time than the kernel's one, the sender puts its units through
// shared memory instead: the two-copy pipeline. A side then turns to the kernel only once it has
// waited for the other in vain, so either can still finish alone.
#pragma once

#include <vector>

#include "ch4/shm/posix/node.hpp"
#include "ch4/shm/posix/payload_path.hpp"
#include "ch4/transport.hpp"

namespace methane::shm {

class Bulk {
public:
    // Takes a record to the peer's `take_unit`, as a `Transport` does a packet.
    class Pipeline {
    public:
        virtual std::byte* reserve_unit(Address peer, size_t size) = 0;
        virtual void commit_unit(Address peer) = 0;

    protected:
        ~Pipeline() = default;
    };

    Bulk(const Node& node, uint32_t vci, bool enabled, Pipeline& pipeline);

    // As `Transport`'s bulk functions.
    std::optional<BulkTicket> receive(Address peer, uint64_t from, Bytes to, uint64_t token);
    void send(Address peer, const BulkTicket& ticket, ConstBytes from, uint64_t token);
    void abandon(Address peer);

    [[nodiscard]] bool reachable(Address peer) const {
        return enabled_ && node_.can_copy_with(peer);
    }

    [[nodiscard]] bool idle() const { return transfers_.empty(); }

    // Copies a little, and reports the transfers that are over. It returns true while it waits for
    // a pipeline to move, since only a time-out would wake a sleeper to take over. Where ranks
    // share cores it does not, since the other side may need this one.
    bool poll(TransportSink& sink) { return !transfers_.empty() && advance(sink); }
    void take_unit(ConstBytes record);

private:
    enum class Protocol : uint8_t {
        chunks,  // The kernel's.
        whole,   // One such chunk.
        pipeline,
    };

    struct Transfer {
        uint16_t slot_index;
        uint32_t generation;
        CopySlot* slot;
        Address peer;
        bool receiving;
        Protocol protocol;
        Bytes local;
        uint64_t remote;
        uint64_t token;
        uint64_t pipelined = 0;  // Units that this side has sent or taken in.
    };

    // What one poll has found out about the pipelines.
    struct Turn {
        Clock::time_point now;
        bool moved = false;
        bool crowded = false;
        bool seldom = false;  // The poll before it is long past.
    };

    [[nodiscard]] PayloadPath path_from(Address peer, size_t size) const;
    static size_t unit_size(Protocol protocol, size_t size);
    static Bytes part_of(const Transfer& transfer, CopySlot::Units units);
    bool advance(TransportSink& sink);
    Turn fill_pipelines();
    void note_unit(Address peer);
    bool send_unit(Transfer& transfer);
    [[nodiscard]] bool waits_for_pipeline(const Transfer& transfer, const Turn& turn) const;
    bool copy_chunk(const Transfer& transfer, const Turn& turn) const;
    bool report(const Transfer& transfer, TransportSink& sink);

    const Node& node_;
    Pipeline& pipeline_;
    uint32_t vci_;
    bool enabled_;
    std::vector<Transfer> transfers_;
    std::vector<uint16_t> free_slots_;
    std::vector<Clock::time_point> stalled_since_;  // By peer. Zero if a unit has just moved.
    Clock::time_point last_poll_;                   // Zero if that one left no pipeline.
};

}  // namespace methane::shm
