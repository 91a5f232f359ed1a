// How long a sleep lasts where a channel will not say that something has come.
#include "ch4/net/sleep.hpp"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include "base/platform/descriptor.hpp"

namespace methane::net {
namespace {

using namespace std::chrono_literals;

// The worst message comes just as a sleep begins, and the kernel takes all of its slack.
TEST(TimedSleep, MakesAMessageAtMostATenthOfItsPauseLate) {
    struct Sleeper {
        Duration spin;
        Duration slack;
        Duration shortest_pause;
    };
    // A wait with the default METHANE_SPIN_US, and the progress thread.
    for (const auto [spin, slack, shortest_pause] :
         {Sleeper{1ms, 50us, 0us}, Sleeper{0us, 1us, 110us}}) {
        for (Duration quiet{}; quiet < 100s; quiet += quiet / 100 + 1us) {
            EXPECT_LE(timed_sleep(quiet) + slack, std::max(spin + quiet, shortest_pause) / 10)
                << quiet.count();
        }
    }
}

TEST(TimedSleep, IsRareOnceAChannelHasLongBeenQuiet) {
    int in_first_second = 0;
    for (Duration quiet{}; quiet < 1s; quiet += timed_sleep(quiet)) {
        ++in_first_second;
    }
    EXPECT_LT(in_first_second, 350);
    EXPECT_EQ(timed_sleep(50ms), 4ms);
    EXPECT_EQ(timed_sleep(1000h), 4ms);
}

TEST(Sleep, AsksForAPollOnlyIfATimedChannelHasEndedIt) {
    const Descriptor doorbell(eventfd(0, EFD_CLOEXEC));
    const auto sleep = [&](Wait wait, Duration limit) {
        return sleep_on(doorbell.get(), std::array{Watch{wait}}, limit, 0s);
    };
    EXPECT_TRUE(sleep(Wait::timed, 1h).poll_due);
    EXPECT_FALSE(sleep(Wait::timed, 1us).poll_due);
    EXPECT_FALSE(sleep(Wait::armed, 1ms).poll_due);
    EXPECT_FALSE(sleep(Wait::busy, 1h).poll_due);
    ASSERT_EQ(eventfd_write(doorbell.get(), 1), 0);
    const Wakeup wakeup = sleep(Wait::timed, 1h);
    EXPECT_TRUE(wakeup.rung && !wakeup.poll_due);
}

}  // namespace
}  // namespace methane::net
