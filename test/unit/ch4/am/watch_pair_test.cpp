// One watch for two channels.
#include "ch4/am/watch_pair.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/eventfd.h>

namespace methane::test {
namespace {

using enum netmod::Channel::Wait;

bool readable(int descriptor) {
    pollfd source{descriptor, POLLIN, 0};
    return poll(&source, 1, 0) == 1;
}

TEST(WatchPair, IsReadableWhileEitherChannelIs) {
    const std::array bells{Descriptor(eventfd(0, 0)), Descriptor(eventfd(0, 0))};
    am::WatchPair pair;
    for (const Descriptor& bell : bells) {
        const net::Watch both = pair.join({armed, bells[0].get()}, {armed, bells[1].get()});
        EXPECT_EQ(both.wait, armed);
        EXPECT_FALSE(readable(both.descriptor));
        eventfd_write(bell.get(), 1);
        EXPECT_TRUE(readable(both.descriptor));
        eventfd_t rings = 0;
        eventfd_read(bell.get(), &rings);
    }
}

TEST(WatchPair, SleepsNoDeeperThanEitherAllows) {
    const Descriptor bell(eventfd(0, 0));
    am::WatchPair pair;
    EXPECT_EQ(pair.join({armed, bell.get()}, {busy}).wait, busy);
    EXPECT_EQ(pair.join({timed}, {armed, bell.get()}).wait, timed);
    const Descriptor other(eventfd(0, 0));
    EXPECT_EQ(pair.join({armed, bell.get()}, {timed, other.get()}).wait, timed);
}

}  // namespace
}  // namespace methane::test
