// What the steps measure.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace methane::tools::check {

// In the order of `figure_table`.
enum class Figure : uint64_t {
    connections,
    latency,
    bandwidth,
    message_size,
    receive_time,
    put_latency,
    native_operations,
    packet_operations,
    late_after_2ms,
    late_after_20ms,
    late_after_200ms,
    idle_cpu,
    long_messages,
    fallbacks,
    pinned,
};

// Counts are added up over the ranks. Of the others, a report gives the spread.
enum class Unit { count, nanoseconds, bytes, bytes_per_second, parts_per_million };

struct FigureInfo {
    const char* key;  // In JSON.
    const char* label;
    Unit unit;
};

inline constexpr std::array<FigureInfo, static_cast<size_t>(Figure::pinned) + 1> figure_table{{
    {"connections", "connections tried", Unit::count},
    {"latency_ns", "latency of 8 B", Unit::nanoseconds},
    {"bandwidth_bytes_per_second", "bandwidth of 4 MiB", Unit::bytes_per_second},
    {"message_bytes", "size of the message", Unit::bytes},
    {"receive_ns", "receive of 4 MiB", Unit::nanoseconds},
    {"put_latency_ns", "put and flush of 8 B", Unit::nanoseconds},
    {"native_operations", "native operations", Unit::count},
    {"packet_operations", "operations in packets", Unit::count},
    {"late_after_2ms_ns", "late after 2 ms", Unit::nanoseconds},
    {"late_after_20ms_ns", "late after 20 ms", Unit::nanoseconds},
    {"late_after_200ms_ns", "late after 200 ms", Unit::nanoseconds},
    {"idle_cpu_ppm", "CPU use while idle", Unit::parts_per_million},
    {"long_messages", "long messages", Unit::count},
    {"long_messages_in_packets", "fell back to packets", Unit::count},
    {"pinned_bytes", "pinned memory", Unit::bytes},
}};

constexpr const FigureInfo& info_of(Figure figure) {
    return figure_table.at(static_cast<size_t>(figure));
}

// One rank's value. It is sent as bytes.
struct Sample {
    Figure figure;
    uint64_t value;
    int rank;
    int partner;  // Negative if there is none.
};

// All ranks' values of one figure in one step.
struct Spread {
    size_t samples;
    uint64_t min, median, max, sum;
    std::string worst;  // Who had the lowest bandwidth, or the highest of anything else.
};

// For people, as in "1.25 us" and "64 MiB".
std::string show(uint64_t value, Unit unit);

}  // namespace methane::tools::check
