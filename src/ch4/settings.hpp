// What users can tune. One table gives each setting's name, range and meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/status.hpp"

namespace methane {

inline constexpr unsigned max_vcis = 32;

// The defaults.
struct Settings {
    uint64_t connect_timeout = 25;
    uint64_t netmod = 0;
    uint64_t shm_eager_limit = 32 << 10;
    uint64_t shm_rings = 16;
    uint64_t single_copy = 1;
    uint64_t spin_us = 1000;
    uint64_t unexpected_limit = 32 << 20;
    uint64_t vcis = 8;
};

struct Setting {
    enum class Kind { boolean, number, size, netmod };  // A netmod is its place among those built.

    const char* name;
    uint64_t Settings::*value;
    Kind kind;
    uint64_t least;
    uint64_t most;
    const char* meaning;
};

std::span<const Setting> setting_table();

// `lookup` gives the text of a setting, or null where the user has left it alone.
Status read_settings(const std::function<const char*(const char*)>& lookup, Settings& settings);

}  // namespace methane
