// When a Test or Wait call has what it asked for.
#include "request/request_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

namespace methane::test {
namespace {

// A letter for each request: inactive, pending or complete.
RequestSet set_over(std::string& states) {
    const auto state_of = [](void* letters, int index) {
        const char state = static_cast<std::string*>(letters)->at(index);
        return state == 'i' ? METHANE_INACTIVE : state == 'p' ? METHANE_PENDING : METHANE_COMPLETE;
    };
    return {&states, state_of, static_cast<int>(states.size()), 0, nullptr, 0, nullptr};
}

TEST(RequestSet, AllWaitsForEveryPendingRequest) {
    std::string states = "cpip";
    RequestSet set = set_over(states);
    EXPECT_FALSE(none_pending(set));
    states = "ccip";
    EXPECT_FALSE(none_pending(set));
    states = "ccic";
    EXPECT_TRUE(none_pending(set));
}

TEST(RequestSet, SomeSearchesOnlyAfterACompletionAndKeepsItsChoice) {
    std::string states = "pipp";
    RequestSet set = set_over(states);
    set.search = [](RequestSet* self) {
        self->found = std::ranges::count(*static_cast<std::string*>(self->requests), 'c');
    };
    EXPECT_FALSE(some_complete(set, 1));
    states = "picc";
    EXPECT_FALSE(some_complete(set, 1));
    EXPECT_TRUE(some_complete(set, 2));
    states = "cicc";
    EXPECT_TRUE(some_complete(set, 3));
    EXPECT_EQ(set.found, 2);
}

TEST(RequestSet, WithNothingActiveThereIsNothingToWaitFor) {
    for (std::string states : {"", "ii"}) {
        RequestSet set = set_over(states);
        EXPECT_TRUE(none_pending(set));
    }
}

}  // namespace
}  // namespace methane::test
