// What members contribute to an agreement, and what they decide.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

namespace methane::ft {

using MemberSet = std::set<int>;

struct Ballot {
    bool operator==(const Ballot&) const = default;

    // Neither the order nor a repetition changes the result.
    void combine(const Ballot& other);

    // These are combined by a bitwise AND. None are left if the members differ in their number.
    std::vector<uint32_t> words;
    MemberSet failed;          // As any contributor knows.
    MemberSet acknowledged;    // By every contributor.
    uint64_t oldest_call = 0;  // No contributor is still in an earlier one.
};

}  // namespace methane::ft
