// The steps that move data. All ranks of a job on several nodes call each.
#pragma once

#include <optional>

#include "cluster.hpp"

namespace methane::tools::check {

inline constexpr size_t kibibyte = 1024;
inline constexpr size_t mebibyte = 1024 * kibibyte;
inline constexpr double nanoseconds_per_second = 1e9;

// In messages.cpp.
void try_connections(Cluster& cluster);
void try_short_messages(Cluster& cluster);
void try_long_messages(Cluster& cluster);
void try_read_only_buffers(Cluster& cluster);
// Without a size, it takes one that every node has room for.
void try_huge_buffers(Cluster& cluster, std::optional<uint64_t> size);

// In pauses.cpp.
void try_progress(Cluster& cluster);
void try_sleep(Cluster& cluster);

// In one_sided.cpp.
void try_one_sided(Cluster& cluster);

// There is at least one value.
inline double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

}  // namespace methane::tools::check
