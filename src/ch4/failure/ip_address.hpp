// Where a failure detector listens, and that address in the few bytes that a business card carries.
#pragma once

#include <ifaddrs.h>
#include <sys/socket.h>

#include <compare>
#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace methane::failure {

// How likely an address is to reach the job's other hosts. Higher is better, and earlier members
// count for more.
struct AddressQuality {
    // For one of an interface's addresses. Tests pass another `sysfs`.
    static AddressQuality of(const ifaddrs& entry, const std::string& sysfs = "/sys");
    // NOLINTNEXTLINE(modernize-use-nullptr): the zero is the compiler's own.
    auto operator<=>(const AddressQuality&) const = default;

    bool running;
    bool routable;
    bool leaves_host;
    bool no_bridge;
    bool ipv4;
    // The fabric joins all of a job's hosts. The first Ethernet of a head node often does not.
    bool rdma;
};

struct IpAddress {
    // With port zero. With no name it takes the interface that is likeliest to reach other hosts.
    static std::optional<IpAddress> of_interface(const std::string& name);

    static std::optional<IpAddress> decode(ConstBytes bytes);
    // The port and then the address: 6 bytes, or 18 for IPv6.
    [[nodiscard]] std::vector<std::byte> encode() const;

    sockaddr* generic() { return reinterpret_cast<sockaddr*>(&storage); }

    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
};

}  // namespace methane::failure
