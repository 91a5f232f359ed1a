// Decides when a Test or Wait call has what it asked for.
#pragma once

#include "request/request.h"

namespace methane {

using RequestSet = methane_request_set;

// Whether the set's quorum is complete, or none of its requests is active. Once true it stays so.
inline bool satisfied(RequestSet& set) {
    if (set.quorum == METHANE_ALL) {
        while (set.found < set.count && set.state_of(set.requests, set.found) != METHANE_PENDING) {
            ++set.found;
        }
        return set.found == set.count;
    }
    if (set.found != 0) {
        return true;
    }
    bool pending = false;
    for (int index = 0; index < set.count; ++index) {
        const methane_request_state state = set.state_of(set.requests, index);
        pending |= state == METHANE_PENDING;
        if (state == METHANE_COMPLETE) {
            set.chosen[set.found++] = index;
            if (set.quorum == METHANE_ANY_ONE) {
                break;
            }
        }
    }
    return set.found != 0 || !pending;
}

}  // namespace methane
