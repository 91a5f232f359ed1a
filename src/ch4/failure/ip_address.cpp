#include "ch4/failure/ip_address.hpp"

#include <netinet/in.h>

#include "ch4/netmod/interfaces.hpp"

namespace methane::failure {
namespace {

template <class SocketAddress>
IpAddress from(const SocketAddress& address) {
    IpAddress result{.size = sizeof address};
    std::memcpy(&result.storage, &address, sizeof address);
    return result;
}

template <class SocketAddress>
const SocketAddress& as(const void* address) {
    return *static_cast<const SocketAddress*>(address);
}

// Every host may have the same one, as on the link to its management controller.
bool is_link_local(const sockaddr* address) {
    constexpr uint32_t link_local_prefix = 0xa9fe;
    return address->sa_family == AF_INET
               ? ntohl(as<sockaddr_in>(address).sin_addr.s_addr) >> 16 == link_local_prefix
               : IN6_IS_ADDR_LINKLOCAL(&as<sockaddr_in6>(address).sin6_addr);
}

}  // namespace

AddressQuality AddressQuality::of(const ifaddrs& entry, const std::string& sysfs) {
    const std::string rdma_devices = sysfs + "/class/net/" + entry.ifa_name + "/device/infiniband";
    return {.running = (entry.ifa_flags & IFF_RUNNING) != 0,
            .routable = !is_link_local(entry.ifa_addr),
            .leaves_host = (entry.ifa_flags & IFF_LOOPBACK) == 0,
            .no_bridge = !netmod::is_virtual(entry.ifa_name),
            .ipv4 = entry.ifa_addr->sa_family == AF_INET,
            .rdma = access(rdma_devices.c_str(), F_OK) == 0};
}

std::optional<IpAddress> IpAddress::of_interface(const std::string& name) {
    std::optional<IpAddress> best;
    std::optional<AddressQuality> quality;
    netmod::for_each_ip_address([&](const ifaddrs& entry) {
        if ((name.empty() || name == entry.ifa_name) && AddressQuality::of(entry) > quality) {
            quality = AddressQuality::of(entry);
            best = entry.ifa_addr->sa_family == AF_INET ? from(as<sockaddr_in>(entry.ifa_addr))
                                                        : from(as<sockaddr_in6>(entry.ifa_addr));
        }
    });
    return best;
}

std::optional<IpAddress> IpAddress::decode(ConstBytes bytes) {
    in_port_t port = 0;
    in_addr v4{};
    in6_addr v6{};
    if (take(bytes, port) && bytes.size() == sizeof v4 && take(bytes, v4)) {
        return from(sockaddr_in{AF_INET, port, v4, {}});
    }
    if (bytes.size() == sizeof v6 && take(bytes, v6)) {
        return from(sockaddr_in6{AF_INET6, port, 0, v6, 0});
    }
    return std::nullopt;
}

std::vector<std::byte> IpAddress::encode() const {
    std::vector<std::byte> bytes;
    if (storage.ss_family == AF_INET) {
        append(bytes, bytes_of(as<sockaddr_in>(&storage).sin_port));
        append(bytes, bytes_of(as<sockaddr_in>(&storage).sin_addr));
    } else {
        append(bytes, bytes_of(as<sockaddr_in6>(&storage).sin6_port));
        append(bytes, bytes_of(as<sockaddr_in6>(&storage).sin6_addr));
    }
    return bytes;
}

}  // namespace methane::failure
