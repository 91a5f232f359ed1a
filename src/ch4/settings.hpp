// What users can tune. One table gives each setting's name, range and meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/status.hpp"

namespace methane {

inline constexpr unsigned max_vcis = 32;

// How windows reach their targets, and whose atomics they use. Each has its words, in order.
enum class RmaPath : uint8_t { automatic, direct, messages, native };
enum class Atomicity : uint8_t { automatic, cpu, network };
inline constexpr std::string_view rma_path_words = "auto direct messages native";
inline constexpr std::string_view atomicity_words = "auto cpu network";

// The defaults.
struct Settings {
    uint64_t connect_timeout = 25;
    uint64_t netmod = 0;
    uint64_t rma_atomicity = 0;
    uint64_t rma_path = 0;
    std::string shm_dir{};
    uint64_t shm_eager_limit = 32 << 10;
    uint64_t shm_rings = 16;
    uint64_t single_copy = 1;
    uint64_t spin_us = 1000;
    uint64_t unexpected_limit = 32 << 20;
    uint64_t vcis = 8;
    uint64_t verbose = 0;
};

struct Setting {
    // A choice is its place among `words`, and a netmod its place among those built.
    enum class Kind { boolean, number, size, choice, netmod, text };

    const char* name;
    uint64_t Settings::*value;
    Kind kind;
    uint64_t least;
    uint64_t most;
    const char* meaning;
    std::string_view words = {};
    std::string Settings::*text = nullptr;  // In place of `value`.
};

// Ignores case and surrounding blanks, and returns nothing for text that it does not know.
std::optional<uint64_t> parse_setting(Setting::Kind kind, std::string_view given,
                                      std::string_view words = {});
std::vector<std::string> split_words(std::string_view words);

std::span<const Setting> setting_table();

// `lookup` gives the text of a setting, or null where the user has left it alone.
Status read_settings(const std::function<const char*(const char*)>& lookup, Settings& settings);

}  // namespace methane
