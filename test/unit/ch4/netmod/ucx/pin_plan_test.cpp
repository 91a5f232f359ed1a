// How the UCX module shares out a lock limit.
#include "ch4/netmod/ucx/pin_plan.hpp"

#include <gtest/gtest.h>

namespace methane::netmod::ucx {
namespace {

constexpr size_t mib = size_t{1} << 20;

TEST(UcxPinPlan, FiveWorkersStayUnder64MiBOnAnyNumberOfRails) {
    for (const size_t devices : {1, 2, 3, 4}) {
        EXPECT_LT(usual_workers * plan_pins(no_lock_limit, 64, devices).worker, 64 * mib);
    }
}

TEST(UcxPinPlan, ALargerJobGetsLongerQueuesIfTheLimitAllows) {
    EXPECT_GT(plan_pins(no_lock_limit, 4096, 1).receives, plan_pins(no_lock_limit, 2, 1).receives);
    EXPECT_EQ(plan_pins(64 * mib, 4096, 1).receives, plan_pins(64 * mib, 2, 1).receives);
}

TEST(UcxPinPlan, LeavesPartOfEveryLimitForConnections) {
    for (size_t limit = 64 << 10; limit < mib << 20; limit += limit / 3) {
        const PinPlan plan = plan_pins(limit, 256, 2);
        EXPECT_LE(plan.workers + 2 * plan.buffers, limit - limit / 8) << limit;
    }
}

TEST(UcxPinPlan, TheDefaultLimitOfLinuxHoldsAllWorkersAndALongMessage) {
    const PinPlan plan = plan_pins(8 * mib, 2, 1);
    EXPECT_GE(plan.workers, usual_workers * plan.worker);
    EXPECT_GT(plan.buffers, mib);
}

TEST(UcxPinPlan, ItsOlderDefaultHoldsNoWorker) {
    const PinPlan plan = plan_pins(64 << 10, 2, 1);
    EXPECT_LT(plan.workers, plan.worker);
}

}  // namespace
}  // namespace methane::netmod::ucx
