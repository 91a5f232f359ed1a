// The network transport under real messengers, over a netmod that retries, delays and reorders.
#include <gtest/gtest.h>

#include <thread>

#include "ch4/comm/group.hpp"
#include "unit/ch4/net/world.hpp"
#include "unit/support/allocation_failure.hpp"
#include "unit/support/random.hpp"

namespace methane::test::network {
namespace {

using namespace std::chrono_literals;

TEST(Network, MessagesOfEverySizeKeepTheirOrderInBothDirections) {
    for (uint64_t seed = 1; seed <= 30; ++seed) {
        SCOPED_TRACE(seed);
        FakeBehaviour behaviour{.seed = seed, .refusal_percent = 10, .remote_reads = seed > 15};
        behaviour.limits.bulk = seed % 3 == 0 ? 20'000 : behaviour.limits.bulk;
        behaviour.limits.batch_bursts = seed % 2 == 0;
        World world(behaviour);
        Random random(seed);
        std::vector<std::pair<Transfer*, Transfer*>> pairs;
        for (int index = 0; index < 200; ++index) {
            const PeerId from = random.below(2);
            const size_t size = random.below(size_t{1} << random.below(17));
            pairs.emplace_back(&world.ranks[from].send(1 - from, pattern(size, index)),
                               &world.ranks[1 - from].receive(from, size));
            if (random.percent(30)) {
                world.ranks[random.below(2)].poll();
            }
        }
        for (const auto& pair : pairs) {
            ASSERT_TRUE(
                world.poll_until([&] { return pair.first->done() && pair.second->done(); }));
            ASSERT_EQ(pair.second->outcome.error, METHANE_OK);
            ASSERT_EQ(pair.second->bytes, pair.first->bytes);
        }
        EXPECT_EQ(world.ranks[0].network.frames_dropped(), 0U);
        EXPECT_EQ(world.fabric.payloads, 0U);
    }
}

TEST(Network, ALoneMessageLeavesAtOnce) {
    World world(prompt);
    Transfer& in = world.ranks[1].receive(0, 8);
    world.ranks[0].send(1, pattern(8));
    for (int polls = 0; polls < 10; ++polls) {
        world.ranks[1].poll();
    }
    EXPECT_TRUE(in.done());
}

TEST(Network, ShortMessagesForWaitingReceivesGetTheirCreditBack) {
    World world(prompt);
    Process& sender = world.ranks[0];
    for (int index = 0; index < 20'000; ++index) {
        const Transfer& in = world.ranks[1].receive(0, 64);
        const Transfer& out = sender.send(1, pattern(64, index));
        ASSERT_TRUE(out.done()) << "message " << index << " had to wait for its receiver";
        ASSERT_TRUE(world.poll_until([&] { return in.done(); }));
        ASSERT_EQ(in.bytes, out.bytes);
    }
}

TEST(Network, NoMessageOvertakesOneThatIsTruncated) {
    World world(prompt);
    std::array<Transfer*, 5> in{};
    for (Transfer*& receive : in) {
        receive = &world.ranks[1].receive(0, 8);
    }
    for (size_t index = 0; index < in.size(); ++index) {
        world.ranks[0].send(1, pattern(index == 2 ? 16 : 8, index));
    }
    ASSERT_TRUE(world.poll_until([&] { return in.back()->done(); }));
    for (size_t index = 0; index < in.size(); ++index) {
        EXPECT_EQ(in[index]->outcome.error, index == 2 ? METHANE_TRUNCATED : METHANE_OK);
        EXPECT_EQ(in[index]->outcome.size, index == 2 ? 16 : 8);
    }
}

// With no poll no frame completes, so each packet needs a new frame or a place in the last.
TEST(Network, SettingsBoundTheFramesToAPeerAndWhatSharesThem) {
    const auto packets_taken = [](size_t max_batched, size_t frames_per_link) {
        World world({.retry_percent = 100});
        Network network(std::make_unique<FakeChannel>(world.fabric), world.ranks[0].directory,
                        world.ranks[0].detector,
                        {.name = "fake",
                         .description = "in memory",
                         .limits = world.fabric.behaviour().limits,
                         .connect_limit = {},
                         .call_progress_thread = [] {},
                         .max_batched = max_batched,
                         .frames_per_link = frames_per_link});
        const Address peer = network.address_of(1);
        size_t packets = 0;
        for (; network.reserve(peer, 8) != nullptr; ++packets) {
            network.commit(peer);
        }
        return packets;
    };
    // One of the frames holds the card.
    EXPECT_EQ(packets_taken(0, 20), 19U);
    EXPECT_EQ(packets_taken(7, 3), 2U);
    EXPECT_GT(packets_taken(8, 3), 20U);
}

TEST(Network, TheProgressThreadAloneFinishesABurst) {
    World world({});
    // How many find room depends on how well they are batched, and so on the machine's speed.
    Transfer* last = nullptr;
    int sent = 0;
    for (; sent < 300 && world.ranks[0].send(1, pattern(8, sent)).done(); ++sent) {
        last = &world.ranks[1].receive(0, 8);
    }
    ASSERT_GT(sent, 1);
    ASSERT_GT(world.ranks[0].service_calls, 0);
    for (int rounds = 0; rounds < 1000 && world.ranks[0].network.serve().unfinished; ++rounds) {
    }
    for (int polls = 0; polls < 1000; ++polls) {
        world.ranks[1].poll();
    }
    EXPECT_EQ(last->bytes, pattern(8, sent - 1));
}

TEST(Network, TheProgressThreadStaysForALongReceiveThoughTheProgramPolls) {
    World world(prompt);
    Process& receiver = world.ranks[0];
    world.ranks[1].send(0, pattern(8));
    receiver.send(1, pattern(8));
    world.ranks[1].send(0, pattern(100'000));
    Transfer& first = receiver.receive(1, 8);
    int polls = 0;
    world.poll_until([&] { return ++polls > 50; });
    ASSERT_TRUE(first.done());
    ASSERT_FALSE(receiver.network.serve().unfinished);
    const int calls = receiver.service_calls;
    Transfer& in = receiver.receive(1, 100'000);
    EXPECT_GT(receiver.service_calls, calls);
    for (int rounds = 0; rounds < 10; ++rounds) {
        receiver.poll();
        EXPECT_TRUE(receiver.network.serve().unfinished);
    }
    ASSERT_TRUE(world.poll_until([&] { return in.done(); }));
    receiver.network.serve();
    EXPECT_FALSE(receiver.network.serve().unfinished);
}

TEST(Network, AMillionPeersThatAreNeverContactedCostUnderAByteEach) {
    constexpr uint32_t million = 1'000'000;
    const size_t before = bytes_allocated();
    World world(prompt, million);
    const Group everyone(million);
    // The highest number makes every table that is indexed by peer as long as it can get.
    world.ranks[0].send(everyone[million - 1], pattern(8));
    world.ranks[0].send(1, pattern(8));
    EXPECT_EQ(world.lookups, 2);
    EXPECT_GT(bytes_allocated(), before);
    EXPECT_LT(bytes_allocated() - before, million);
}

TEST(Network, FramesWithoutTheKeyOrWithABadSenderAreDropped) {
    World world(prompt);
    FakeChannel stranger(world.fabric);
    netmod::Endpoint target = 0;
    ASSERT_TRUE(stranger.connect(world.ranks[0].network.business_card().address, target));
    const net::FrameHeader wrong_key{home.key + 1, home.world, 1, 0};
    const net::FrameHeader no_such_rank{home.key, home.world, 2, 0};
    const net::FrameHeader far_ahead{home.key, home.world, 1, 1U << 20};
    for (const ConstBytes frame :
         {bytes_of(wrong_key), bytes_of(no_such_rank), bytes_of(far_ahead), bytes_of(home.key)}) {
        ASSERT_EQ(stranger.send(target, frame, nullptr), netmod::Post::done);
    }
    world.ranks[1].send(0, pattern(8));
    Transfer& in = world.ranks[0].receive(1, 8);
    ASSERT_TRUE(world.poll_until([&] { return in.done(); }));
    EXPECT_EQ(in.bytes, pattern(8));
    EXPECT_EQ(world.ranks[0].network.frames_dropped(), 4U);
}

TEST(Network, AProcessOfAnotherWorldIsAnsweredAtTheAddressThatItSent) {
    World world({});
    Process& guest = world.ranks.emplace_back(world.fabric, Directory::Job{8, 43}, 0, 1, nullptr);
    const PeerId host = guest.directory.add(world.ranks[0].network.business_card());
    guest.send(host, pattern(8));
    Transfer& knock = world.ranks[0].receive(no_peer, 8);
    ASSERT_TRUE(world.poll_until([&] { return knock.done(); }));
    EXPECT_EQ(world.ranks[0].directory.name_of(knock.peer), guest.directory.self());
    world.ranks[0].send(knock.peer, pattern(100'000));
    Transfer& answer = guest.receive(host, 100'000);
    ASSERT_TRUE(world.poll_until([&] { return answer.done(); }));
    EXPECT_EQ(answer.bytes, pattern(100'000));
}

TEST(Network, APeerThatVanishesFailsWhatWaitsForIt) {
    World world({});
    Transfer& out = world.ranks[0].send(1, pattern(100'000));
    Transfer& in = world.ranks[0].receive(1, 8);
    world.fabric.vanish(world.ranks[1].network.business_card().address);
    ASSERT_TRUE(world.poll_until([&] { return out.done() && in.done(); }));
    EXPECT_EQ(out.outcome.error, METHANE_PEER_LOST);
    EXPECT_EQ(in.outcome.error, METHANE_PEER_LOST);
    EXPECT_NE(world.ranks[0].detector.describe(1).find("over fake (in memory)"), std::string::npos);
}

TEST(Network, GivingUpOnAPeerKeepsWhatItHasSent) {
    World world(prompt);
    Transfer* last = nullptr;
    for (int sent = 0; sent < 100; ++sent) {
        ASSERT_TRUE(world.ranks[1].send(0, pattern(8, sent)).done());
        world.ranks[1].poll();
        last = &world.ranks[0].receive(1, 8);
    }
    Transfer& unsent = world.ranks[0].receive(1, 8);
    world.ranks[0].detector.declare_lost({1, false, "", "has died"});
    ASSERT_TRUE(world.poll_until([&] { return unsent.done(); }));
    EXPECT_EQ(last->bytes, pattern(8, 99));
    EXPECT_EQ(unsent.outcome.error, METHANE_PEER_LOST);
}

TEST(Network, AFirstContactThatIsNeverAnsweredTimesOut) {
    World world({.retry_percent = 100}, 2, std::chrono::nanoseconds(1));
    Transfer& out = world.ranks[0].send(1, pattern(100'000));
    ASSERT_TRUE(world.poll_until([&] { return out.done(); }));
    EXPECT_NE(world.ranks[0].detector.describe(1).find("METHANE_CONNECT_TIMEOUT"),
              std::string::npos);
    EXPECT_EQ(world.ranks[0].network.unreachable_rank(), 1U);
}

TEST(Network, ASuspensionIsNotHeldAgainstAFirstContact) {
    World world({.retry_percent = 100}, 2, 1300ms);
    const Transfer& out = world.ranks[0].send(1, pattern(100'000));
    std::this_thread::sleep_for(1400ms);
    world.ranks[0].poll();
    EXPECT_FALSE(out.done());
    EXPECT_EQ(world.ranks[0].network.unreachable_rank(), no_peer);
}

TEST(Network, ALossFailsAReceiveFromAPeerThatWasNeverContacted) {
    World world({});
    Process& waiter = world.ranks[0];
    Transfer& in = waiter.receive(1, 8);
    waiter.detector.declare_lost({1, false, "", "has died"});
    waiter.detector.declare_lost({1, false, "", "is reported again"});
    EXPECT_EQ(waiter.network.arm().wait, netmod::Channel::Wait::busy);
    ASSERT_TRUE(world.poll_until([&] { return in.done(); }));
    EXPECT_EQ(in.outcome.error, METHANE_PEER_LOST);
    EXPECT_EQ(waiter.detector.describe(1),
              "rank 1 of MPI_COMM_WORLD on host " + host_name() + " has died");
    EXPECT_EQ(waiter.network.unreachable_rank(), no_peer);
}

TEST(Network, APeerThatSaysGoodbyeIsAnsweredAndIsNoLoss) {
    World world({});
    world.ranks[1].send(0, pattern(8));
    world.ranks[1].network.say_goodbye();
    ASSERT_TRUE(world.poll_until([&] { return world.ranks[1].network.all_said_goodbye(); }));
    world.fabric.vanish(world.ranks[1].network.business_card().address);
    int polls = 0;
    world.poll_until([&] { return ++polls > 100; });
    EXPECT_TRUE(world.ranks[0].network.has_left(1));
    EXPECT_EQ(world.ranks[0].messenger.lost_among(1, nullptr), no_peer);
    EXPECT_EQ(world.ranks[0].receive(1, 8).bytes, pattern(8));
}

TEST(Network, AnotherWorldThatFinalizesEndsWhatWaitsForItAlone) {
    World world({});
    Process& host = world.ranks[0];
    Process& guest = world.ranks.emplace_back(world.fabric, Directory::Job{8, 43}, 0, 1, nullptr);
    const PeerId peer = host.directory.add(guest.network.business_card());
    const Group senders(static_cast<int>(peer) + 1);
    Transfer& named = host.receive(peer, 8);
    Transfer& wildcard = host.receive(no_peer, 8);
    wildcard.senders = &senders;
    Transfer& ignored = host.send(peer, pattern(100'000));
    Transfer& cancelled = host.send(peer, pattern(100'000));
    ASSERT_TRUE(world.poll_until([&] { return guest.network.packets_received() == 2; }));
    guest.network.say_goodbye();
    host.messenger.cancel(cancelled);
    ASSERT_TRUE(
        world.poll_until([&] { return named.done() && ignored.done() && cancelled.done(); }));
    EXPECT_EQ(named.outcome.error, METHANE_PEER_LOST);
    EXPECT_EQ(ignored.outcome.error, METHANE_PEER_LOST);
    EXPECT_TRUE(cancelled.outcome.cancelled);
    EXPECT_FALSE(wildcard.done());
    EXPECT_TRUE(world.poll_until([&] { return guest.network.all_said_goodbye(); }));
}

TEST(Network, AReceiverThatComputesIsSentOnlyPartOfAStream) {
    FakeBehaviour streaming = prompt;
    streaming.limits.bulk = 1;
    World world(streaming);
    Process& sender = world.ranks[0];
    Process& receiver = world.ranks[1];
    const size_t window = sender.network.limits().stream_window;
    const Transfer& out = sender.send(1, pattern(window + (1 << 20)));
    const Transfer& in = receiver.receive(0, out.bytes.size());
    ASSERT_TRUE(world.poll_until([&] { return in.step == Request::Step::receiving; }));
    for (size_t round = 0; round < out.bytes.size() / streaming.limits.frame; ++round) {
        sender.poll();
        receiver.network.serve();
    }
    EXPECT_FALSE(out.done());
    ASSERT_TRUE(world.poll_until([&] { return out.done() && in.done(); }));
    EXPECT_TRUE(in.bytes == out.bytes);
}

}  // namespace
}  // namespace methane::test::network
