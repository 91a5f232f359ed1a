// Which way a long payload takes, and how a node weighs its copies.
#include "ch4/shm/posix/payload_path.hpp"

#include <gtest/gtest.h>

#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

using namespace std::chrono_literals;

TEST(PayloadPath, IsAsThisTableSays) {
    using enum shm::PayloadPath;
    constexpr size_t mib = size_t{1} << 20;
    struct Row {
        size_t size;
        shm::Circumstances node;
        shm::PayloadPath path;
    };
    // To itself, single copy, prefers the pipeline.
    constexpr auto rows = std::to_array<Row>({
        {mib, {false, true, false}, kernel},
        {mib, {false, true, true}, pipeline},
        {1023 * mib, {false, true, true}, pipeline},
        {1024 * mib, {false, true, true}, kernel},
        {mib, {true, true, true}, plain},
        {mib, {false, false, true}, packets},
        {mib, {true, false, false}, packets},
    });
    for (const Row& row : rows) {
        EXPECT_EQ(select_path(row.size, row.node), row.path) << "row " << &row - rows.data();
    }
}

// The process's own copy takes a microsecond on it.
struct TimedMachine {
    explicit TimedMachine(Duration kernel_time, bool allowed = true) {
        plan.machine.now = [this] { return now += 1us; };
        plan.machine.single_copy = [=, this](auto... /*arguments*/) {
            now += kernel_time - 1us;
            ++copies;
            return allowed;
        };
    }

    NodePlan plan{.bulk_preference = BulkPreference::automatic, .machine = machine_with(2)};
    Clock::time_point now;
    int copies = 0;
};

TEST(PayloadPath, ThePipelineIsPreferredWhereTheKernelIsFarSlowerOrRefuses) {
    EXPECT_EQ(shm::weigh_copies(TimedMachine(4us).plan.machine), BulkPreference::kernel);
    EXPECT_EQ(shm::weigh_copies(TimedMachine(5us).plan.machine), BulkPreference::pipeline);
    EXPECT_EQ(shm::weigh_copies(TimedMachine(1us, false).plan.machine), BulkPreference::pipeline);
}

TEST(PayloadPath, ANodeWeighsItsCopiesOnceWhenFirstAsked) {
    TimedMachine fast(2us);
    const auto ranks = join_ranks(2, fast.plan);
    EXPECT_EQ(fast.copies, 0);
    EXPECT_FALSE(ranks[1]->node.prefers_pipeline(true));
    EXPECT_NE(std::exchange(fast.copies, 0), 0);
    EXPECT_FALSE(ranks[0]->node.prefers_pipeline(false));
    EXPECT_FALSE(ranks[1]->node.prefers_pipeline(true));
    EXPECT_EQ(fast.copies, 0);
}

TEST(PayloadPath, ARankWithoutSingleCopyDoesNotTryIt) {
    TimedMachine fast(2us);
    const auto ranks = join_ranks(2, fast.plan);
    EXPECT_TRUE(ranks[0]->node.prefers_pipeline(false));
    EXPECT_EQ(fast.copies, 0);
}

}  // namespace
}  // namespace methane::test
