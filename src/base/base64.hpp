// Bytes as text that launchers, shells and files all leave alone: base64url without padding.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace methane {

std::string to_base64(ConstBytes bytes);

// Nothing if the text has a foreign character.
std::optional<std::vector<std::byte>> from_base64(std::string_view text);

}  // namespace methane
