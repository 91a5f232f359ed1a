#include "ch4/card.hpp"

#include "base/base64.hpp"
#include "base/hash.hpp"

namespace methane {
namespace {

constexpr std::string_view port_prefix = "methane:";

// The netmod's name and the address follow.
struct Fixed {
    uint64_t world;
    uint64_t key;
    uint32_t rank;
    uint16_t netmod_size;
    uint16_t address_size;
};

void append(std::vector<std::byte>& to, ConstBytes bytes) {
    const size_t size = to.size();
    to.resize(size + bytes.size());
    copy_bytes(to.data() + size, bytes);
}

// People copy port names by hand, and a slip must not send frames to a stranger's address.
uint16_t checksum(ConstBytes bytes) {
    uint64_t hash = 0;
    for (const std::byte byte : bytes) {
        hash = mix(hash, std::to_integer<uint64_t>(byte));
    }
    return static_cast<uint16_t>(hash);
}

}  // namespace

std::vector<std::byte> Card::encode() const {
    std::vector<std::byte> bytes;
    append(bytes, bytes_of(Fixed{name.world, key, name.rank, static_cast<uint16_t>(netmod.size()),
                                 static_cast<uint16_t>(address.size())}));
    append(bytes, std::as_bytes(std::span(netmod)));
    append(bytes, address);
    return bytes;
}

std::optional<Card> Card::decode(ConstBytes bytes) {
    Fixed fixed{};
    if (!take(bytes, fixed) || bytes.size() < size_t{fixed.netmod_size} + fixed.address_size) {
        return std::nullopt;
    }
    const ConstBytes address = bytes.subspan(fixed.netmod_size, fixed.address_size);
    return Card{{fixed.world, fixed.rank},
                fixed.key,
                {reinterpret_cast<const char*>(bytes.data()), fixed.netmod_size},
                {address.begin(), address.end()}};
}

std::string PortName::format() const {
    std::vector<std::byte> body;
    append(body, bytes_of(port));
    append(body, owner.encode());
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
    auto owner = Card::decode(bytes);
    return owner ? std::optional(PortName{port, std::move(*owner)}) : std::nullopt;
}

}  // namespace methane
