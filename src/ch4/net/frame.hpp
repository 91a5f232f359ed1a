// The frames in which packets cross the network.
//
// A frame is a header and then records, each a 4-byte size and that many bytes, padded to 4. A
// link's first frame holds the sender's business card, and a frame with no record is its goodbye.
// One with a single byte after its record is an address request: see address_exchange.hpp.
// Records are packets, except that a frame may begin with replies, whose size has a mark.
#pragma once

#include <optional>

#include "base/bytes.hpp"

namespace methane::net {

struct FrameHeader {
    uint64_t key;  // The receiver's.
    uint64_t world;
    uint32_t rank;
    uint32_t sequence;
};

using RecordSize = uint32_t;
using VciIndex = uint8_t;

constexpr size_t record_span(size_t size) { return sizeof(RecordSize) + round_up(size, 4); }

// Extends `frame`, whose buffer has the room, and returns the place for the record's bytes.
inline std::byte* add_record(Bytes& frame, size_t size) {
    std::byte* record = frame.data() + frame.size();
    frame = {frame.data(), frame.size() + record_span(size)};
    // The padding may not carry what the buffer held before.
    std::memset(record + record_span(size) - sizeof(RecordSize), 0, sizeof(RecordSize));
    copy_bytes(record, bytes_of(static_cast<RecordSize>(size)));
    return record + sizeof(RecordSize);
}

// A receiver's answer to the RTS of a payload: see bulk/sends.hpp.
struct BulkReply {
    static constexpr uint64_t has_read = UINT64_MAX;

    uint64_t address;  // As in the RTS.
    uint64_t size;     // The bytes that it takes.
    uint64_t tag;      // Of its receive, or `has_read`.
};

inline constexpr RecordSize reply_mark = RecordSize{1} << 31 | sizeof(BulkReply);

inline void add_reply_record(Bytes& frame, const BulkReply& reply) {
    std::byte* place = add_record(frame, sizeof reply);
    copy_bytes(place - sizeof reply_mark, bytes_of(reply_mark));
    copy_bytes(place, bytes_of(reply));
}

// Takes the first record off, if it is a whole reply.
inline bool take_reply_record(ConstBytes& records, BulkReply& reply) {
    ConstBytes rest = records;
    RecordSize size = 0;
    const bool found = take(rest, size) && size == reply_mark && take(rest, reply);
    records = found ? rest : records;
    return found;
}

// Nothing unless it is whole.
inline std::optional<ConstBytes> first_record(ConstBytes records) {
    RecordSize size = 0;
    const bool whole = take(records, size) && record_span(size) <= sizeof size + records.size();
    return whole ? std::optional(records.first(size)) : std::nullopt;
}

}  // namespace methane::net
