// Words failures. Set-up throws them, and they become text before they leave the module.
#pragma once

#include <rdma/fi_errno.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "ch4/netmod/netmod.hpp"

namespace methane::netmod::ofi {

using Failure = std::runtime_error;

// `result` is what libfabric answered when asked to do `action`.
inline void require(ssize_t result, const char* action) {
    if (result < 0) {
        throw Failure(std::string("cannot ") + action + ": " +
                      fi_strerror(static_cast<int>(-result)));
    }
}

// Joins strings, and cuts off what does not fit.
template <class... Parts>
[[gnu::cold]] void compose(Text& text, const Parts*... parts) {
    size_t used = 0;
    for (const std::string_view part : {std::string_view(parts)...}) {
        used += part.copy(&text[used], text.size() - 1 - used);
    }
    text[used] = '\0';
}

}  // namespace methane::netmod::ofi
