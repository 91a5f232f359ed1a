// The bound on registered memory.
#include "ch4/netmod/pin_budget.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace methane::netmod {
namespace {

TEST(PinBudget, CountsEveryPageThatIsTouchedAndTakesItBack) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const std::vector<std::byte> memory(5 * page);
    const ConstBytes pages =
        ConstBytes(memory).subspan(page - reinterpret_cast<uintptr_t>(memory.data()) % page);
    PinBudget budget(3 * page);
    PinBudget::Claim straddling = budget.claim(pages.subspan(page - 1, 2));
    EXPECT_TRUE(straddling);
    EXPECT_FALSE(budget.claim(pages.first(page + 1)));
    EXPECT_TRUE(budget.claim(pages.first(page)));
    straddling.reset();
    EXPECT_TRUE(budget.claim(pages.first(3 * page)));
}

}  // namespace
}  // namespace methane::netmod
