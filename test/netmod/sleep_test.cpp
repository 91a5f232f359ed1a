// A channel that is armed wakes its sleeper for all work, and only for work.
#include <thread>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

using namespace std::chrono_literals;
using Sleep = Conformance;
using Wait = Channel::Wait;

TEST_F(Sleep, AnIdleChannelCanBeSleptOn) {
    introduce(alice, bob);
    introduce(bob, alice);
    for (Station* station : {&alice, &bob}) {
        poll_until([&] {
            const Wait wait = station->channel().arm();
            return wait == Wait::timed ||
                   (wait == Wait::armed && !becomes_readable(*station, 50ms));
        });
        poll_until([&] { return !station->poll(); });
    }
}

TEST_F(Sleep, AFrameThatCameBeforeArmingIsNotSleptThrough) {
    const Endpoint to_bob = introduce(alice, bob);
    for (size_t turn = 1; turn <= 20; ++turn) {
        post_alone(alice, [&] { return alice.try_send(to_bob, pattern(52, turn)); });
        for (int polls = 0; polls < 100; ++polls) {
            alice.poll();
        }
        if (alice.settled()) {
            sleep_until(bob, [&] { return bob.frames.size() == turn; });
        }
        poll_until([&] { return alice.settled() && bob.frames.size() == turn; });
    }
}

TEST_F(Sleep, SleepersPlayPingPongFromFirstContact) {
    const auto play = [&](Station& self, const Station& peer, bool serves) {
        sleep_until(self, [&] { return serves || !self.frames.empty(); });
        const Endpoint endpoint = self.connect(peer);
        for (size_t turn = 1; turn <= 50; ++turn) {
            sleep_until(self, [&] { return self.frames.size() + serves >= turn; });
            const Data frame = pattern(turn % 5 == 0 ? limits.frame : 52, turn);
            post_alone(self, [&] { return self.try_send(endpoint, frame); });
        }
        sleep_until(self, [&] { return self.settled() && self.frames.size() == 50; });
    };
    const std::jthread other([&] { EXPECT_NO_THROW(play(bob, alice, false)); });
    play(alice, bob, true);
}

TEST_F(Sleep, SleepersMoveMoreThanThePathHolds) {
    const size_t size = std::min(limits.bulk, size_t{8} << 20);
    const Endpoint to_bob = introduce(alice, bob);
    const Data& source = keep(pattern(size, 1));
    Data& target = keep(Data(size));
    const Endpoint to_alice = introduce(bob, alice);
    start_transfer(alice, to_bob, bob, source, target);
    std::jthread receiver([&] {
        const auto settle = [&] { sleep_until(bob, [&] { return bob.settled(); }); };
        EXPECT_NO_THROW({
            settle();
            post_alone(bob, [&] { return bob.try_send(to_alice, pattern(52, 1)); });
            settle();
        });
    });
    sleep_until(alice, [&] { return alice.settled() && !alice.frames.empty(); });
    receiver.join();
    EXPECT_TRUE(target == source);
}

}  // namespace
}  // namespace methane::netmod
