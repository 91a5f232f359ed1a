// Decides when a Test or Wait call has what it asked for. Once it has, that stays so.
#pragma once

#include <utility>

#include "request/request.h"

namespace methane {

using RequestSet = methane_request_set;

inline bool needs_all(const RequestSet& set) { return set.search == nullptr; }

inline bool none_pending(RequestSet& set) {
    while (set.found < set.count && set.state_of(set.requests, set.found) != METHANE_PENDING) {
        ++set.found;
    }
    return set.found == set.count;
}

// A search may look at every request, which is only worth it after a completion.
inline bool some_complete(RequestSet& set, uint64_t completions) {
    if (set.found == 0 && std::exchange(set.completions, completions) != completions) {
        set.search(&set);
    }
    return set.found != 0;
}

}  // namespace methane
