// Any text as a port name, and any bytes as a card. What is accepted must survive being written
// out and read again.
#include "base/base64.hpp"
#include "ch4/bootstrap/port_name.hpp"
#include "input.hpp"

namespace methane::fuzz {
namespace {

bool same_but_for_host(const BusinessCard& one, const BusinessCard& other) {
    return one.name == other.name && one.key == other.key && one.netmod == other.netmod &&
           one.address == other.address;
}

void check_round_trip(const PortName& port) {
    constexpr size_t max_port_name = 256;
    const std::string text = port.format();
    const auto again = PortName::parse(text);
    BusinessCard kept = port.owner;
    const bool too_long = kept.address.size() > 150;
    kept.address.resize(too_long ? 0 : kept.address.size());
    insist(again && again->port == port.port && same_but_for_host(again->owner, kept),
           "a port name reads as it was written, but for an address that is too long");
    insist(
        again && (!too_long || kept.detector.size() > 18 || again->owner.detector == kept.detector),
        "a name without an address says where to ask for it");
    insist(kept.netmod.size() > 3 || text.size() < max_port_name, "a name fits MPI's limit");
}

void try_text(std::string_view text) {
    if (const auto port = PortName::parse(text)) {
        check_round_trip(*port);
    }
}

void try_bytes(ConstBytes bytes) {
    const std::string text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    try_text(text);
    try_text("methane:" + text);
    try_text("methane:" + to_base64(bytes));
    // Random names hardly ever pass the checksum, so what lies behind it is tried directly.
    if (const auto card = BusinessCard::decode(bytes)) {
        const auto again = BusinessCard::decode(card->encode());
        insist(again && same_but_for_host(*again, *card) && again->host == card->host,
               "a card reads as it was written");
        check_round_trip({card->name.rank, *card});
        // Long inputs are rare too.
        BusinessCard longer = *card;
        longer.address.resize(card->key % 5000);
        check_round_trip({card->name.rank, longer});
    }
}

}  // namespace
}  // namespace methane::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    methane::fuzz::try_bytes(std::as_bytes(std::span(data, size)));
    return 0;
}
