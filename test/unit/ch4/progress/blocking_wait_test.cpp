// Waits that sleep: what wakes them, whom they tell, and what they leave behind.
#include "ch4/progress/blocking_wait.hpp"

#include <gtest/gtest.h>

#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

constexpr auto idle = Engine::SpinEnd::idle;

struct Observer final : WaitObserver {
    void check(const WaitInfo& /*info*/, Duration waited,
               std::optional<Duration>& reported) override {
        if (++checks == 2) {
            reported = waited;
        }
    }
    void retract(Duration /*waited*/) override { ++retractions; }

    int checks = 0;
    int retractions = 0;
};

bool is_armed(const Engine& engine) {
    return engine.node().rank(engine.node().self()).sleep.is_armed();
}

TEST(BlockingWait, IsObservedBetweenSleepsUnlessItIsMeantToLast) {
    run_job({.ranks = 1}, [](Rank& rank) {
        Engine& engine = rank.device.progress();
        const auto observe = [&](uint64_t sleeps, const WaitInfo& info) {
            Observer observer;
            sleeps += engine.sleeps();
            const auto done = [&] { return engine.sleeps() == sleeps; };
            BlockingWait(engine, &observer, done, info).run(idle);
            return std::pair(observer.checks, observer.retractions);
        };
        EXPECT_EQ(observe(1, {}), std::pair(1, 0));
        EXPECT_EQ(observe(3, {}), std::pair(3, 1));
        EXPECT_EQ(observe(3, {.idle = true}), std::pair(0, 0));
    });
}

TEST(BlockingWait, LooksOnceMoreAfterArmingTheDoorbell) {
    run_job({.ranks = 1}, [](Rank& rank) {
        Engine& engine = rank.device.progress();
        bool seen = false;
        const auto done = [&] { return seen = seen || is_armed(engine); };
        BlockingWait(engine, nullptr, done, {}).run(idle);
        EXPECT_EQ(engine.sleeps(), 0U);
        EXPECT_FALSE(is_armed(engine));
    });
}

TEST(BlockingWait, AFailedPollLeavesNothingArmedOrAttached) {
    const auto failing = [](bool* /*moved*/) { return METHANE_HOST; };
    run_job({.ranks = 1, .threaded = true, .host_progress = failing}, [](Rank& rank) {
        Engine& engine = rank.device.progress();
        std::vector<bool> links;
        const WaitInfo info{.link = [&](SyncObject* sync) { links.push_back(sync != nullptr); }};
        const auto never = [] { return false; };
        engine.add_host_work(1);
        EXPECT_THROW(BlockingWait(engine, nullptr, never, info).run(idle), PollError);
        engine.add_host_work(-1);
        EXPECT_FALSE(is_armed(engine));
        EXPECT_EQ(links, (std::vector{true, false}));
        EXPECT_TRUE(WaitQueue::Waiter(engine.waiters(), 0).claim_poller(false));
    });
}

TEST(BlockingWait, OneWithinAnothersSleepPollsForItself) {
    run_job({.ranks = 1}, [](Rank& rank) {
        Engine& engine = rank.device.progress();
        int looks = 0;
        const auto inner_done = [&] { return ++looks == 3; };
        const auto outer_done = [&] {
            if (looks == 0 && is_armed(engine)) {
                BlockingWait(engine, nullptr, inner_done, {}).run(idle);
            }
            return looks != 0;
        };
        BlockingWait(engine, nullptr, outer_done, {}).run(idle);
        EXPECT_EQ(looks, 3);
        EXPECT_EQ(engine.sleeps(), 0U);
    });
}

}  // namespace
}  // namespace methane::test
