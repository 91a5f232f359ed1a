// Picks the path to each of a window's targets, and how a put or a get travels on that path.
#pragma once

#include "win/hints.hpp"
#include "win/target_table.hpp"

namespace methane::win {

// What is known of a window and one of its targets when the window is made.
struct PathFacts {
    RmaPath wanted = RmaPath::automatic;
    bool dynamic = false;
    bool hardware_rma = false;  // The netmod has put and get, and does not merely emulate them.

    bool self = false;
    bool same_node = false;
    bool mapped = false;  // This process has mapped all of the target's memory, if there is any.
    bool registered = false;  // Both sides may use the netmod's operations.
};

// Emulated operations are slower than batched packets, and in a dynamic window each asks for its
// key.
constexpr bool wants_native(const PathFacts& facts) {
    return facts.wanted == RmaPath::native ||
           (facts.wanted == RmaPath::automatic && facts.hardware_rma && !facts.dynamic);
}

// Whether the window registers its memory, so that peers can use the netmod's operations on it.
constexpr bool needs_registration(const PathFacts& facts, Atomicity atomicity) {
    return atomicity == Atomicity::network || wants_native(facts);
}

constexpr Path select_path(const PathFacts& facts) {
    if (facts.same_node) {
        const bool direct = facts.mapped && !facts.dynamic && facts.wanted != RmaPath::messages;
        return facts.self || direct ? Path::direct : Path::shm;
    }
    return wants_native(facts) && facts.registered ? Path::native : Path::network;
}

enum class Method : uint8_t { packets, single_copy, native };

// For a put or a get, off the direct path, of `size` bytes that are contiguous at the origin and
// lie in blocks of `block` bytes on average at the target.
constexpr Method select_method(Path path, methane_flavor flavor, uint64_t size, uint64_t block) {
    // Shorter blocks go faster through the rings than through the kernel,
    constexpr uint64_t min_single_copy = uint64_t{32} << 10;
    // and, if there are many, faster in packets than in a post each.
    constexpr uint64_t min_native_block = 2048;
    constexpr uint64_t few_blocks = 16;
    if (path == Path::native && (block >= min_native_block || size <= few_blocks * block)) {
        return Method::native;
    }
    const bool has_address = flavor == METHANE_CREATED || flavor == METHANE_ALLOCATED;
    return path == Path::shm && block >= min_single_copy && has_address ? Method::single_copy
                                                                        : Method::packets;
}

}  // namespace methane::win
