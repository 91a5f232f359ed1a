#include "ft/packet.hpp"

namespace methane::ft {
namespace {

// The ballot's three lists follow, with four bytes an item.
struct Fields {
    uint32_t context;
    uint32_t senders_context;
    int32_t to;
    int32_t from;
    Round round;
    uint64_t oldest_call;
    uint32_t kind;  // Zero, or one more than the step.
    uint32_t words;
    uint32_t failed;
    uint32_t acknowledged;
};

void append_all(std::vector<std::byte>& bytes, const auto& items) {
    for (const auto item : items) {
        append(bytes, bytes_of(item));
    }
}

template <class Items>
bool take_all(ConstBytes& bytes, uint32_t count, Items& items) {
    for (typename Items::value_type item{}; count != 0 && take(bytes, item); --count) {
        items.insert(items.end(), item);
    }
    return count == 0;
}

}  // namespace

std::vector<std::byte> Packet::encode() const {
    const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
    std::vector<std::byte> bytes;
    append(bytes, bytes_of(Fields{context, senders_context, to, from, round, ballot.oldest_call,
                                  step ? static_cast<uint32_t>(*step) + 1 : 0, count(ballot.words),
                                  count(ballot.failed), count(ballot.acknowledged)}));
    append_all(bytes, ballot.words);
    append_all(bytes, ballot.failed);
    append_all(bytes, ballot.acknowledged);
    return bytes;
}

std::optional<Packet> Packet::decode(ConstBytes bytes) {
    Fields fields{};
    if (!take(bytes, fields) ||
        fields.kind > static_cast<uint32_t>(Agreement::Step::decision) + 1) {
        return std::nullopt;
    }
    Packet packet{fields.context, fields.senders_context, fields.to, fields.from};
    if (fields.kind != 0) {
        packet.step = static_cast<Agreement::Step>(fields.kind - 1);
    }
    packet.round = fields.round;
    packet.ballot.oldest_call = fields.oldest_call;
    const bool whole = take_all(bytes, fields.words, packet.ballot.words) &&
                       take_all(bytes, fields.failed, packet.ballot.failed) &&
                       take_all(bytes, fields.acknowledged, packet.ballot.acknowledged);
    return whole && bytes.empty() ? std::optional(std::move(packet)) : std::nullopt;
}

}  // namespace methane::ft
