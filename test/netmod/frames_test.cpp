// Frames arrive whole and once, however the channels come to know each other.
#include <algorithm>
#include <optional>
#include <random>
#include <thread>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

using Frames = Conformance;

TEST_F(Frames, OfAllSizesArriveWholeAndOnce) {
    std::set<size_t> sizes;
    for (size_t size = 1; size <= limits.frame; size += size < 300 ? 1 : 61) {
        sizes.insert(size);
    }
    for (size_t power = 512; power < limits.frame; power *= 2) {
        sizes.insert({power - 1, power, power + 1});
    }
    sizes.insert({limits.frame - 1, limits.frame});

    const Endpoint to_bob = alice.connect(bob);
    std::multiset<Data> sent;
    for (const size_t size : sizes) {
        send(alice, to_bob, *sent.insert(pattern(size, size)));
    }
    expect_delivery(bob, sent);
    EXPECT_EQ(alice.failures(), 0U);
    EXPECT_TRUE(alice.frames.empty());
}

TEST_F(Frames, SurviveAFloodInBothDirections) {
    const Endpoint to_bob = alice.connect(bob);
    const Endpoint to_alice = bob.connect(alice);
    std::multiset<Data> sent;
    for (size_t index = 0; index < 5000; ++index) {
        const Data& frame = *sent.insert(pattern(index % 50 == 0 ? limits.frame : 52, index));
        send(alice, to_bob, frame);
        send(bob, to_alice, frame);
    }
    expect_delivery(bob, sent);
    expect_delivery(alice, sent);
    EXPECT_EQ(alice.failures() + bob.failures(), 0U);
}

// A library copies the longer ones into buffers that its peers share, and needs none for the short.
TEST_F(Frames, ShortOnesMayFollowLongerOnesThatHaveUsedUpTheBuffers) {
    std::vector<std::pair<Station*, Endpoint>> peers;
    for (Station* peer : {&bob, &add_station(), &add_station()}) {
        peers.emplace_back(peer, introduce(alice, *peer));
    }
    std::multiset<Data> burst;
    for (size_t index = 0; index < 60; ++index) {
        burst.insert(pattern(1000, index));
    }
    const Data last = pattern(24, 1);
    for (const auto& [peer, endpoint] : peers) {
        for (const Data& frame : burst) {
            send(alice, endpoint, frame);
        }
        send(alice, endpoint, last);
    }
    burst.insert(last);
    for (const auto& [peer, endpoint] : peers) {
        expect_delivery(*peer, burst);
    }
}

TEST_F(Frames, CrossWhenEveryoneMakesFirstContactAtOnce) {
    const std::array stations{&alice, &bob, &add_station(), &add_station()};
    std::vector<std::pair<Station*, Endpoint>> routes;
    for (Station* from : stations) {
        for (Station* to : stations) {
            if (from != to) {
                routes.emplace_back(from, from->connect(*to));
            }
        }
    }
    const Data frame = pattern(100, 1);
    poll_until([&] {
        std::erase_if(routes,
                      [&](auto& route) { return route.first->try_send(route.second, frame); });
        return routes.empty();
    });
    for (Station* station : stations) {
        expect_delivery(*station, {frame, frame, frame});
        EXPECT_TRUE(station->lost_peers.empty());
    }
}

// The two take their steps in bursts, as processes do that share a core. libfabric's fault shows
// only at a host that has seen an earlier guest leave, and whose address wins the contest.
TEST_F(Frames, CrossWhenTwoMakeFirstContactInAnyOrder) {
    const Data frame = pattern(100, 1);
    std::minstd_rand random(1);
    Station* host = nullptr;
    for (int pair = 0; pair < 160; ++pair) {
        if (pair % 20 == 0) {
            if (host != nullptr) {
                host->close();  // Each channel may take a part of `ulimit -l`.
            }
            host = &add_station();
        }
        const std::array stations{host, &add_station()};
        std::array<std::optional<Endpoint>, 2> due{host->connect(*stations[1]),
                                                   stations[1]->connect(*host)};
        repeat_until([&] {
            const size_t who = random() % 2;
            for (size_t steps = random() % 4; steps > 0; --steps) {
                if (!due[who] || random() % 2 == 0) {
                    stations[who]->poll();
                } else if (stations[who]->try_send(*due[who], frame)) {
                    due[who].reset();
                }
            }
            return !due[0] && !due[1];
        });
        for (Station* station : stations) {
            expect_delivery(*station, {frame});
            ASSERT_EQ(station->failures(), 0U);
            station->frames.clear();
        }
        stations[1]->close();
        poll_for(std::chrono::milliseconds(1));  // The next guest may get the same address.
    }
}

TEST_F(Frames, NeedNoConnectionByTheReceiverWhoMayAnswerLater) {
    introduce(alice, bob);
    introduce(bob, alice);
    expect_delivery(alice, {});
    expect_delivery(bob, {});
}

TEST_F(Frames, ReachOnlyTheChannelThatTheyAreSentTo) {
    Station& carol = add_station();
    const Endpoint to_bob = alice.connect(bob);
    const Endpoint to_carol = alice.connect(carol);
    send(alice, to_bob, pattern(40, 1));
    send(alice, to_carol, pattern(40, 2));
    expect_delivery(bob, {pattern(40, 1)});
    expect_delivery(carol, {pattern(40, 2)});
}

// Two worlds that have parted may meet again.
TEST_F(Frames, TakeEitherOfTwoConnectionsToOnePeer) {
    const Endpoint first = introduce(alice, bob);
    const Endpoint second = introduce(alice, bob);
    send(alice, first, pattern(40, 1));
    send(alice, second, pattern(40, 2));
    expect_delivery(bob, {pattern(40, 1), pattern(40, 2)});
}

TEST_F(Frames, NeedNoFurtherCallOnceTheFirstIsFinished) {
    const Transfer& transfer = send(alice, alice.connect(bob), pattern(52, 1));
    poll_until([&] { return transfer.finished(); });
    repeat_until([&] { return bob.poll(), !bob.frames.empty(); });
}

// The receiver stays away until the path is full, where a library is most tempted to keep a frame,
// or a part of one, in a buffer of its own.
TEST_F(Frames, NeedNoFurtherCallOnceFinishedOnAFullPath) {
    const Endpoint to_bob = introduce(alice, bob);
    for (const size_t size : {size_t{60}, size_t{1000}, limits.frame}) {
        std::vector<const Transfer*> transfers;
        size_t refusals = 0;
        while (refusals < 100 && transfers.size() * (size + 100) < size_t{16} << 20) {
            const Transfer* transfer =
                alice.settled() ? alice.try_send(to_bob, pattern(size, transfers.size())) : nullptr;
            if (transfer != nullptr) {
                transfers.push_back(transfer);
                refusals = 0;
            } else {
                ++refusals;
                alice.poll();
            }
        }
        const size_t finished = std::ranges::count_if(transfers, &Transfer::succeeded);
        repeat_until([&] { return bob.poll(), bob.frames.size() >= finished; });
        poll_until([&] { return alice.settled() && bob.frames.size() == transfers.size(); });
        bob.frames.clear();
    }
}

TEST_F(Frames, FlowOnIndependentChannelsInDifferentThreads) {
    constexpr size_t count = 500;
    const auto converse = [](Station& self, const Station& peer) {
        const Endpoint endpoint = self.connect(peer);
        std::multiset<Data> sent;
        repeat_until([&] {
            const Data frame = pattern(8 + sent.size(), sent.size());
            if (sent.size() < count && self.try_send(endpoint, frame) != nullptr) {
                sent.insert(frame);
            } else if (!self.poll()) {
                std::this_thread::yield();
            }
            return sent.size() == count && self.frames.size() >= count && self.settled();
        });
        EXPECT_TRUE(self.frames == sent);
    };
    const std::array stations{&alice, &bob, &add_station(), &add_station()};
    std::vector<std::jthread> threads;
    for (size_t index = 0; index < stations.size(); ++index) {
        threads.emplace_back(
            [&, index] { EXPECT_NO_THROW(converse(*stations[index], *stations[index ^ 1])); });
    }
}

TEST_F(Frames, FlowOnAChannelThatMovesBetweenThreads) {
    const Endpoint to_bob = alice.connect(bob);
    std::multiset<Data> sent;
    for (size_t turn = 0; turn < 8; ++turn) {
        const Data& frame = *sent.insert(pattern(52, turn));
        std::jthread([&] { EXPECT_NO_THROW(send(alice, to_bob, frame)); }).join();
    }
    expect_delivery(bob, sent);
}

}  // namespace
}  // namespace methane::netmod
