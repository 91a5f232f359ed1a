// What the functions behind api.h share.
#pragma once

#include "base/opaque_slot.hpp"
#include "ch4/api/api.h"
#include "ch4/bootstrap/device.hpp"

struct methane_comm : methane::Communicator {
    methane::OpaqueSlot<80> coll{};  // For the collectives.
};

namespace methane {

// Set from `methane_start` to `methane_finish`.
extern Device* device;

// The settings to start with. Tools can write none afterwards.
Configuration final_configuration();

// The handler of `guarded`. It is out of line, so a caller has one small landing pad.
[[gnu::cold]] ErrorCode code_of_current_exception();

// Runs `step`, and turns what it throws into a code, and into a text for `methane_explain`.
[[gnu::always_inline]] inline ErrorCode guarded(auto&& step) {
    static_assert(std::is_void_v<decltype(step())>, "a step throws its failures");
    try {
        step();
        return METHANE_OK;
    } catch (...) {
        return code_of_current_exception();
    }
}

}  // namespace methane
