// A tree over the members that are left. It closes around those that are gone, with no
// message.
#pragma once

#include <optional>

#include "ft/ballot.hpp"

namespace methane::ft {

// A member's parent is its nearest ancestor that is left. Those without one hang from the lowest
// member that is left, which is the root.
struct Tree {
    [[nodiscard]] std::optional<int> parent_of(int member) const;
    [[nodiscard]] std::vector<int> children_of(int member) const;

    int size;
    const MemberSet& gone;
    int arity = 8;
};

}  // namespace methane::ft
