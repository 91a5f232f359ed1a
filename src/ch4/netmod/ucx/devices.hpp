// Tells what transports can do, and chooses network devices for a user who has not.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "ch4/netmod/interfaces.hpp"
#include "ch4/netmod/nic_share.hpp"

namespace methane::netmod::ucx {

// A transport on a device, in UCX's names: "rc_mlx5" on "mlx5_0:1", or "tcp" on "eth0".
struct Resource {
    [[nodiscard]] bool is_tcp() const { return transport == "tcp"; }
    // Whether the NIC itself reads and writes a peer's memory.
    [[nodiscard]] bool has_reads() const {
        return transport == "rc_verbs" || transport == "rc_mlx5" || transport == "dc_mlx5" ||
               transport == "srd";
    }
    bool operator==(const Resource&) const = default;

    std::string transport;
    std::string device;
};

using Resources = std::vector<Resource>;

inline bool has_reads(const Resources& resources) {
    return std::ranges::any_of(resources, &Resource::has_reads);
}

inline size_t count_rdma_devices(const Resources& resources) {
    std::set<std::string> devices;
    for (const Resource& resource : resources) {
        if (!resource.is_tcp()) {
            devices.insert(resource.device);
        }
    }
    return devices.size();
}

// Higher is better, and earlier members count for more.
struct Quality {
    bool rdma = false;
    bool leaves_host = true;
    bool hardware = true;
    bool no_bridge = true;  // Bridges mostly lead to the host's own containers.
    long speed = 0;

    [[nodiscard]] auto rank() const {
        return std::tie(rdma, leaves_host, hardware, no_bridge, speed);
    }
};

// UCX appends the port to an RDMA device's name.
inline std::string system_name(const std::string& device) {
    return device.substr(0, device.find(':'));
}

// UCX either refuses to connect over such a transport if wake-ups are asked for, or lets a thread
// sleep through its messages. No transport has them on Amazon's EFA.
inline bool lacks_wakeups(const Resource& resource) {
    std::error_code absent;
    const std::filesystem::path driver = std::filesystem::read_symlink(
        "/sys/class/infiniband/" + system_name(resource.device) + "/device/driver", absent);
    return resource.transport == "srd" || resource.transport.starts_with("ugni") ||
           driver.filename() == "efa";
}

inline Quality quality_of(const Resource& resource) {
    const std::string name = system_name(resource.device);
    if (!resource.is_tcp()) {
        const std::string port = resource.device.substr(resource.device.find(':') + 1);
        return {.rdma = true,
                .speed = number_in("/sys/class/infiniband/" + name + "/ports/" + port + "/rate")};
    }
    return {.leaves_host = name != "lo",
            .hardware = has_attribute(name, "device"),
            .no_bridge = !has_attribute(name, "bridge"),
            .speed = number_in("/sys/class/net/" + name + "/speed")};
}

// As in "rc_mlx5,ud_mlx5 on mlx5_0:1; tcp on eth0".
inline std::string describe(const Resources& resources) {
    std::map<std::string, std::string> transports_by_device;
    for (const auto& [transport, device] : resources) {
        std::string& transports = transports_by_device[device];
        transports += (transports.empty() ? "" : ",") + transport;
    }
    std::string text;
    for (const auto& [device, transports] : transports_by_device) {
        text.append(text.empty() ? "" : "; ").append(transports).append(" on ").append(device);
    }
    return text.empty() ? "no network transport" : text;
}

// The nearest of the best devices. Quality comes first, or a rank that sits beside a management
// NIC would land on another network than its peers. There is at least one resource. Only reads
// gain from several devices, and `rails` is how many they can use.
inline std::vector<std::string> choose_devices(const Resources& resources, const Options& options,
                                               size_t rails) {
    // Sorted by name, so that all ranks of a node count through the same list.
    std::map<std::string, Quality> devices;
    for (const Resource& resource : resources) {
        devices.emplace(resource.device, quality_of(resource));
    }
    const auto worse = [](const auto& one, const auto& other) {
        return one.second.rank() < other.second.rank();
    };
    const auto best = *std::ranges::max_element(devices, worse);
    std::erase_if(devices, [&](const auto& device) { return worse(device, best); });
    if (devices.size() == 1) {
        return {best.first};
    }

    std::map<unsigned, std::vector<std::string>> by_distance;
    for (const auto& [device, quality] : devices) {
        by_distance[options.distance_to(system_name(device).c_str())].push_back(device);
    }
    const std::vector<std::string>& nearest = by_distance.begin()->second;
    const bool reads = std::ranges::any_of(resources, [&](const Resource& resource) {
        return resource.device == nearest.front() && resource.has_reads();
    });
    return share_of(nearest, devices.size(), options, reads ? rails : 1);
}

// Why `choose_devices` prefers the winner's device.
inline const char* why_behind(const Resource& loser, const Resource& winner) {
    const Quality worse = quality_of(loser);
    const Quality better = quality_of(winner);
    for (const auto& [member, lack] : {std::pair(&Quality::rdma, "RDMA is faster than TCP"),
                                       {&Quality::leaves_host, "it does not leave this host"},
                                       {&Quality::hardware, "it is not a hardware device"},
                                       {&Quality::no_bridge, "it is a bridge"}}) {
        if (worse.*member != better.*member) {
            return lack;
        }
    }
    return worse.speed < better.speed
               ? "its link is slower"
               : "it is no better; other ranks may take it if it is as near to them";
}

}  // namespace methane::netmod::ucx
