#include "ch4/bootstrap/port_name.hpp"

#include "base/base64.hpp"
#include "base/hash.hpp"

namespace methane {
namespace {

constexpr std::string_view port_prefix = "methane:";
constexpr size_t max_addresses_size = 150;

// People copy port names by hand, and a slip must not send frames to a stranger's address.
uint16_t checksum(ConstBytes bytes) {
    uint64_t hash = 0;
    for (const std::byte byte : bytes) {
        hash = mix(hash, std::to_integer<uint64_t>(byte));
    }
    return static_cast<uint16_t>(hash);
}

}  // namespace

std::string PortName::format() const {
    std::vector<std::byte> body;
    append(body, bytes_of(port));
    BusinessCard card{owner.name, owner.key, owner.netmod, owner.address};
    if (card.address.size() > max_addresses_size) {
        card.address.clear();
    }
    // Without it, a connector cannot tell a stopped owner from one that is out of reach.
    if (card.address.size() + 2 + owner.detector.size() <= max_addresses_size) {
        card.detector = owner.detector;
    }
    append(body, card.encode());
    std::vector<std::byte> bytes;
    append(bytes, bytes_of(checksum(body)));
    append(bytes, body);
    return std::string(port_prefix) + to_base64(bytes);
}

std::optional<PortName> PortName::parse(std::string_view text) {
    // Fortran pads names with blanks, and a file ends them with a newline.
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    const auto decoded =
        text.starts_with(port_prefix) ? from_base64(text.substr(port_prefix.size())) : std::nullopt;
    ConstBytes bytes = decoded ? ConstBytes(*decoded) : ConstBytes();
    uint16_t sum = 0;
    uint32_t port = 0;
    if (!take(bytes, sum) || sum != checksum(bytes) || !take(bytes, port)) {
        return std::nullopt;
    }
    auto owner = BusinessCard::decode(bytes);
    return owner ? std::optional(PortName{port, std::move(*owner)}) : std::nullopt;
}

}  // namespace methane
