// What users can tune. One table gives each setting's name, range and meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/error.hpp"

namespace methane {

inline constexpr unsigned max_vcis = 32;

// How windows reach their targets, and whose atomics they use. Each has its words, in order.
enum class RmaPath : uint8_t { automatic, direct, messages, native };
enum class Atomicity : uint8_t { automatic, cpu, network };
inline constexpr std::string_view rma_path_words = "auto direct messages native";
inline constexpr std::string_view atomicity_words = "auto cpu network";

// Which way long data within a node prefers, in the order of the setting's words.
enum class BulkPreference : uint8_t { automatic, kernel, pipeline };

// The defaults.
struct Settings {
    // A size that users write as "auto".
    static constexpr uint64_t automatic = UINT64_MAX;

    // What `shm_eager_limit` comes to.
    [[nodiscard]] uint64_t shm_eager_size() const;
    // Puts the size in the place of an automatic eager limit, for users to see.
    void settle() { shm_eager_limit = shm_eager_size(); }

    std::string coll_algorithm{};
    std::string config{};
    uint64_t connect_timeout = 25;
    std::string detector_interface{};
    std::string log{};
    uint64_t net_batch_limit = 4 << 10;
    uint64_t net_eager_limit = automatic;
    uint64_t net_frames = 8;
    uint64_t net_vcis = 0;
    uint64_t netmod = 0;
    uint64_t peer_timeout = 60;
    uint64_t rma_atomicity = 0;
    uint64_t rma_path = 0;
    uint64_t shm_bulk_path = 0;
    std::string shm_dir{};
    uint64_t shm_eager_limit = automatic;
    uint64_t shm_rings = 16;
    uint64_t single_copy = 1;
    uint64_t spin_us = 1000;
    uint64_t stall_abort = 0;
    uint64_t stall_seconds = 0;
    std::string stats{};
    uint64_t unexpected_limit = 32 << 20;
    uint64_t vcis = 8;
    uint64_t verbose = 0;

    // How far `unexpected_limit` gives way on each VCI, for all senders together.
    uint64_t max_lent = 1 << 30;
};

struct Setting {
    // A choice is its place among `words`, and a netmod its place among those built.
    enum class Kind { boolean, number, size, choice, netmod, text };
    enum class Scope {
        rank,     // Ranks may differ.
        node,     // The first rank of each node decides.
        job,      // Ranks must agree. For a path, only on whether there is one.
        network,  // Ranks may differ, and so may netmods and providers.
    };
    static constexpr std::string_view prefix = "METHANE_";

    // Throws an `Error` that calls the setting `as`, and gives its range.
    void assign(Settings& settings, std::string_view given, std::string_view as) const;
    // In a form that `assign` takes.
    [[nodiscard]] std::string show(const Settings& settings) const;
    // As in "a whole number from 1 to 32".
    [[nodiscard]] std::string range() const;
    // Its name in a file.
    [[nodiscard]] std::string key() const;

    const char* name;
    Kind kind;
    Scope scope;
    uint64_t Settings::*value = nullptr;
    std::string Settings::*text = nullptr;  // In place of `value`.
    uint64_t min = 0;
    uint64_t max = UINT32_MAX;
    std::string_view words = {};
    const char* meaning;
};

std::span<const Setting> setting_table();

// Ignores case and surrounding blanks, and returns nothing for text that it does not know.
std::optional<uint64_t> parse_setting(Setting::Kind kind, std::string_view given,
                                      std::string_view words = {});

}  // namespace methane
