// What a long message costs, and who has to call for it to move.
#include <gtest/gtest.h>

#include "unit/ch4/net/world.hpp"
#include "unit/support/allocation_failure.hpp"

namespace methane::test::network {
namespace {

constexpr size_t size = size_t{4} << 20;

constexpr FakeBehaviour rdma = [] {
    FakeBehaviour behaviour = prompt;
    behaviour.remote_reads = true;
    behaviour.limits.batch_bursts = false;
    return behaviour;
}();

// Two ranks that have exchanged their business cards.
struct Pair : World {
    explicit Pair(const FakeBehaviour& behaviour) : World(behaviour) {
        sender.send(1, pattern(8));
        receiver.send(0, pattern(8));
        const Transfer& there = receiver.receive(0, 8);
        const Transfer& back = sender.receive(1, 8);
        EXPECT_TRUE(poll_until([&] { return there.done() && back.done(); }));
        fabric.frames_sent = 0;
    }

    Process& sender = ranks[0];
    Process& receiver = ranks[1];
};

TEST(LongMessage, IsARequestAReadAndAnAcknowledgement) {
    Pair pair(rdma);
    const Transfer& in = pair.receiver.receive(0, size);
    const Transfer& out = pair.sender.send(1, pattern(size));
    for (int polls = 0; polls < 10; ++polls) {
        pair.receiver.poll();
    }
    EXPECT_TRUE(in.done() && in.bytes == out.bytes) << "its sender has made no further call";
    pair.sender.poll();
    EXPECT_TRUE(out.done());
    EXPECT_EQ(pair.fabric.frames_sent, 2U);
    EXPECT_EQ(pair.fabric.reads, 1U);
}

TEST(LongMessage, WithoutRemoteReadsTheSendersProgressThreadStandsIn) {
    Pair pair(prompt);
    const int calls = pair.sender.service_calls;
    const Transfer& out = pair.sender.send(1, pattern(size));
    EXPECT_GT(pair.sender.service_calls, calls);
    const Transfer& in = pair.receiver.receive(0, size);
    for (int rounds = 0; rounds < 10 && pair.sender.network.serve().unfinished; ++rounds) {
        pair.receiver.poll();
    }
    EXPECT_TRUE(in.done() && in.bytes == out.bytes);
    EXPECT_EQ(pair.fabric.frames_sent, 2U);
}

TEST(LongMessage, TheReceiversProgressThreadAcknowledges) {
    Pair pair(rdma);
    const Transfer& out = pair.sender.send(1, pattern(size));
    pair.receiver.poll();
    pair.receiver.receive(0, size);
    pair.receiver.network.serve();
    pair.sender.poll();
    EXPECT_TRUE(out.done());
}

TEST(LongMessage, NoPayloadStaysExposedHoweverItsSendEnds) {
    const std::array<std::function<void(Pair&, Transfer&)>, 6> endings{
        [](Pair& pair, Transfer& out) { pair.sender.messenger.cancel(out); },
        [](Pair& pair, Transfer&) { pair.receiver.receive(0, 0); },
        [](Pair& pair, Transfer&) { pair.receiver.receive(0, size / 2); },
        [](Pair& pair, Transfer&) { pair.sender.messenger.abandon_rendezvous(); },
        [](Pair& pair, Transfer&) { pair.receiver.messenger.discard([](auto&) { return true; }); },
        [](Pair& pair, Transfer&) {
            pair.fabric.vanish(pair.receiver.network.business_card().address);
        }};
    for (const auto& end : endings) {
        Pair pair(rdma);
        Transfer& out = pair.sender.send(1, pattern(size));
        pair.receiver.poll();
        ASSERT_EQ(pair.fabric.payloads, 1U);
        end(pair, out);
        EXPECT_TRUE(pair.poll_until([&] { return out.done(); }));
        EXPECT_EQ(pair.fabric.payloads, 0U) << "ending " << &end - endings.data();
    }
}

TEST(LongMessage, AReadFromASenderThatHasVanishedFailsItsReceive) {
    Pair pair(rdma);
    pair.sender.send(1, pattern(size));
    pair.receiver.poll();
    const Transfer& in = pair.receiver.receive(0, size);
    pair.fabric.vanish(pair.sender.network.business_card().address);
    ASSERT_TRUE(pair.poll_until([&] { return in.done(); }));
    EXPECT_EQ(in.outcome.error, METHANE_PEER_LOST);
}

TEST(LongMessage, AGoodbyeWaitsForTheReadThatIsUnderWay) {
    Pair pair(rdma);
    const Transfer& out = pair.sender.send(1, pattern(size));
    pair.receiver.poll();
    pair.receiver.receive(0, size);
    pair.receiver.network.say_goodbye();
    pair.receiver.network.push();
    pair.sender.poll();
    EXPECT_FALSE(pair.sender.network.has_left(1));
    EXPECT_TRUE(pair.poll_until([&] { return out.done() && pair.sender.network.has_left(1); }));
}

TEST(LongMessage, HoldsNoFrameWhileItWaitsForItsReceive) {
    FakeBehaviour behaviour = prompt;
    behaviour.limits = {.frame = 65536, .eager = 100, .bulk = size};
    Pair pair(behaviour);
    constexpr size_t count = 200;
    const size_t before = bytes_allocated();
    for (size_t sent = 0; sent < count; ++sent) {
        pair.sender.send(1, pattern(200));
        pair.sender.poll();
    }
    EXPECT_LT(bytes_allocated() - before, count * behaviour.limits.frame / 10);
}

TEST(ShortMessage, WaitsForNoOtherWhereFramesAreCheap) {
    Pair pair(rdma);
    for (int sent = 0; sent < 100; ++sent) {
        pair.sender.send(1, pattern(8));
    }
    EXPECT_EQ(pair.fabric.frames_sent, 100U);
}

}  // namespace
}  // namespace methane::test::network
