#include "ch4/card.hpp"

#include <unistd.h>

#include "base/base64.hpp"
#include "base/hash.hpp"

namespace methane {
namespace {

constexpr std::string_view port_prefix = "methane:";

// The netmod's name and the address follow, and then any host's name, after a byte for its size.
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

std::string_view text_of(ConstBytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::string host_name() {
    std::array<char, UINT8_MAX + 1> name{};
    return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::vector<std::byte> Card::encode() const {
    std::vector<std::byte> bytes;
    append(bytes, bytes_of(Fixed{name.world, key, name.rank, static_cast<uint16_t>(netmod.size()),
                                 static_cast<uint16_t>(address.size())}));
    append(bytes, std::as_bytes(std::span(netmod)));
    append(bytes, address);
    if (!host.empty()) {
        append(bytes, bytes_of(static_cast<uint8_t>(host.size())));
        append(bytes, std::as_bytes(std::span(host)));
    }
    return bytes;
}

std::optional<Card> Card::decode(ConstBytes bytes) {
    Fixed fixed{};
    if (!take(bytes, fixed) || bytes.size() < size_t{fixed.netmod_size} + fixed.address_size) {
        return std::nullopt;
    }
    const ConstBytes address = bytes.subspan(fixed.netmod_size, fixed.address_size);
    ConstBytes rest = bytes.subspan(fixed.netmod_size + address.size());
    uint8_t host_size = 0;
    const bool has_host = take(rest, host_size) && host_size <= rest.size();
    return Card{{fixed.world, fixed.rank},
                fixed.key,
                std::string(text_of(bytes.first(fixed.netmod_size))),
                {address.begin(), address.end()},
                std::string(text_of(rest.first(has_host ? host_size : 0)))};
}

std::string PortName::format() const {
    std::vector<std::byte> body;
    append(body, bytes_of(port));
    append(body, Card{owner.name, owner.key, owner.netmod, owner.address}.encode());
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
