// Two ranks that find themselves on one core. One thread plays both, so they always do.
#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "base/cores.hpp"
#include "base/thread.hpp"
#include "shm_job.hpp"

namespace methane::test {
namespace {

class SharedCore : public testing::Test {
protected:
    void SetUp() override {
        if (!ranks[0]->node.has_core_each()) {
            GTEST_SKIP() << "this needs two cores";
        }
    }

    // A thread of its own has not moved lately, and may change its affinity.
    static void in_new_thread(const std::function<void()>& body) { std::thread(body).join(); }
    static void bind_here() {
        cpu_set_t here{};
        CPU_SET(current_core(), &here);
        ASSERT_EQ(sched_setaffinity(0, sizeof here, &here), 0);
    }
    void wake_second() {
        ranks[1]->node.arm();
        ranks[0]->send(1, pattern(8));
        ranks[1]->node.disarm(true);
    }
    [[nodiscard]] uint32_t core_of(uint32_t rank) const { return ranks[0]->node.rank(rank).core; }

    std::vector<std::unique_ptr<ShmRank>> ranks = join_ranks(2);
};

TEST_F(SharedCore, IsLeftByTheRankThatWasWokenThere) {
    in_new_thread([&] {
        const CoreSet allowed = allowed_cores();
        wake_second();
        EXPECT_NE(core_of(0), 0U);
        EXPECT_NE(core_of(1), core_of(0));
        EXPECT_EQ(allowed_cores(), allowed);
    });
}

TEST_F(SharedCore, IsKeptByARankThatIsBoundToIt) {
    in_new_thread([&] {
        bind_here();
        const CoreSet allowed = allowed_cores();
        wake_second();
        EXPECT_EQ(core_of(1), core_of(0));
        EXPECT_EQ(allowed_cores(), allowed);
    });
}

TEST_F(SharedCore, IsNotClaimedByTheLibrarysOwnThreads) {
    start_helper_thread("test", [&] { wake_second(); }).join();
    EXPECT_EQ(core_of(0), 0U);
    EXPECT_EQ(core_of(1), 0U);
}

TEST(FreeCore, IsTheWantedOneUnlessThatIsTaken) {
    const CoreSet allowed = allowed_cores();
    const int wanted = current_core();
    std::vector<int> chosen;
    const auto choose = [&](int core) { chosen.push_back(core); };
    move_to_free_core(wanted, allowed, choose);
    EXPECT_TRUE(chosen.empty());
    move_to_free_core(wanted, {}, choose);
    move_to_free_core(wanted + 1, CoreSet(allowed).reset(wanted), choose);
    EXPECT_EQ(chosen, (std::vector{wanted, wanted}));
}

}  // namespace
}  // namespace methane::test
