#include "ft/tree.hpp"

#include <algorithm>

namespace methane::ft {

std::optional<int> Tree::parent_of(int member) const {
    for (int ancestor = member; ancestor != 0;) {
        ancestor = (ancestor - 1) / arity;
        if (!gone.contains(ancestor)) {
            return ancestor;
        }
    }
    int root = 0;
    while (gone.contains(root)) {
        ++root;
    }
    return root != member ? std::optional(root) : std::nullopt;
}

std::vector<int> Tree::children_of(int member) const {
    std::vector<int> children;
    std::vector<int> parents{member};
    if (member != 0 && !parent_of(member)) {
        parents.push_back(0);
    }
    while (!parents.empty()) {
        const int64_t first = int64_t{parents.back()} * arity + 1;
        parents.pop_back();
        for (int64_t next = first; next < std::min<int64_t>(first + arity, size); ++next) {
            if (const auto child = static_cast<int>(next); child != member) {
                (gone.contains(child) ? parents : children).push_back(child);
            }
        }
    }
    return children;
}

}  // namespace methane::ft
