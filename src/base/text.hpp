// Small helpers for text that people write or read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace methane {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// For a message of one line: cut short, and with control characters spelled out.
std::string in_quotes(std::string_view text);

// As in "a, b or c".
std::string list_of(std::span<const std::string> items, std::string_view last_joint);

// As in "1 rank" and "2 ranks".
std::string count_of(uint64_t count, std::string_view noun);

// The one of `names` that the fewest slips of the finger turn into `text`. There is at least one.
std::string nearest(std::string_view text, std::span<const std::string> names);

}  // namespace methane
