// Which way a long payload takes between two ranks of a node.
#pragma once

#include "base/platform/machine.hpp"
#include "ch4/config/settings.hpp"

namespace methane::shm {

// A message that is short, or not contiguous on both sides, goes in packets and never asks.
enum class PayloadPath : uint8_t {
    packets,   // Through the ring.
    plain,     // One copy, within the process.
    kernel,    // One copy, by the kernel.
    pipeline,  // Two copies at once, through the sender's pool.
};

// A slot counts the units of a pipeline for just under 1 GiB.
inline constexpr size_t pipeline_unit = size_t{16} << 10;
inline constexpr size_t max_pipelined = 0xffff * pipeline_unit;

struct Circumstances {
    bool to_self;
    bool single_copy;  // The kernel may be asked, so either side could finish alone.
    bool prefers_pipeline;
};

constexpr PayloadPath select_path(size_t size, Circumstances node) {
    using enum PayloadPath;
    const bool pipelines = node.prefers_pipeline && size <= max_pipelined;
    return !node.single_copy ? packets : node.to_self ? plain : pipelines ? pipeline : kernel;
}

// Times the kernel's copy against the process's own, which takes about 0.2 ms.
BulkPreference weigh_copies(const Machine& machine);

}  // namespace methane::shm
