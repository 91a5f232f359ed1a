// What the system says about a node and this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace methane::tools::check {

// Nodes that agree in all of this are of one kind.
struct Host {
    // It has no network yet, which only MPI knows.
    static Host detect();

    // As one line, without its end.
    [[nodiscard]] std::string pack() const;
    static Host unpack(std::string_view line);
    // Adds another rank of the same node, which may have another NIC.
    void merge(const Host& other);

    [[nodiscard]] size_t active_devices() const;
    [[nodiscard]] bool uses_sockets() const;

    bool operator==(const Host&) const = default;

    std::vector<std::string> networks;  // The netmod, library, provider and device of its ranks.
    std::vector<std::string> devices;   // Each RDMA port.
    std::vector<std::string> settings;  // Variables of Methane and the network libraries.
    std::string system;
    std::optional<uint64_t> lock_limit;
};

std::string host_name();
// The bytes that this process has pinned or locked just now.
uint64_t pinned_bytes();
// The least of the free memory and the limits of this process's cgroups.
uint64_t usable_memory();

}  // namespace methane::tools::check
