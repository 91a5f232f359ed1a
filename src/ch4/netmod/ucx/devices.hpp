// Chooses a network device for a user who has not.
#pragma once

#include <string>
#include <vector>

#include "ch4/netmod/netmod.hpp"

namespace methane::netmod::ucx {

// A transport on a device, in UCX's names: "rc_mlx5" on "mlx5_0:1", or "tcp" on "eth0".
struct Resource {
    [[nodiscard]] bool is_tcp() const { return transport == "tcp"; }
    bool operator==(const Resource&) const = default;

    std::string transport;
    std::string device;
};

using Resources = std::vector<Resource>;

// As in "rc_mlx5,ud_mlx5 on mlx5_0:1; tcp on eth0".
std::string describe(const Resources& resources);

// The nearest of the best devices. Quality comes first, or a rank that sits beside a management
// NIC would land on another network than its peers. There is at least one resource.
std::string choose_device(const Resources& resources, const Options& options);

// Why `choose_device` prefers the winner's device.
const char* why_behind(const Resource& loser, const Resource& winner);

}  // namespace methane::netmod::ucx
