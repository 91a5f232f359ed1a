// Payloads that go through shared memory while both sides poll, and through the kernel otherwise.
// Time decides which, so the clock is made up.
#include <gtest/gtest.h>

#include "unit/support/bulk_pair.hpp"
#include "unit/support/random.hpp"
#include "unit/support/threads.hpp"

namespace methane::test {
namespace {

constexpr size_t unit = 16 << 10;
constexpr size_t many_rings = (1 << 20) + 5;

using namespace std::chrono_literals;

struct MadeUpTime {
    explicit MadeUpTime(Duration per_look) : tick(per_look) {}

    NodePlan with_clock(NodePlan plan, unsigned cores) {
        plan.machine = machine_with(cores);
        plan.machine.now = [this] { return Clock::time_point(pass(tick)); };
        return plan;
    }
    Duration pass(Duration time) { return Duration(nanoseconds += time.count()); }

    Duration tick;  // What passes at each look.
    std::atomic<int64_t> nanoseconds = 1;
};

class Pipeline : protected MadeUpTime, public BulkPair {
protected:
    explicit Pipeline(const NodePlan& plan = {.bulk_preference = BulkPreference::pipeline},
                      Duration per_look = 1us, unsigned cores = 3)
        : MadeUpTime(per_look), BulkPair(with_clock(plan, cores), 3) {}

    // The kernel can then reach nothing, so whatever arrives has been pipelined.
    void start_without_addresses(ConstBytes from, Bytes to) {
        BulkTicket ticket = receiver.channel->bulk_receive(0, 0, to, receive_token).value();
        ticket[0] = 0;
        sender.channel->bulk_send(1, ticket, from, send_token);
    }

    void take_turns() {
        while (receiver.got.bulks.empty()) {
            sender.channel->poll(sender.got);
            receiver.channel->poll(receiver.got);
        }
    }
};

// Its clock stands still, so its sides never turn to the kernel.
class PipelineWithoutKernel : public Pipeline {
protected:
    PipelineWithoutKernel() { tick = {}; }

    void send_before_the_receiver_polls(const ByteVector& from, ByteVector& to) {
        start_without_addresses(from, to);
        for (int poll = 0; poll < shm::PipelinePool::length; ++poll) {
            sender.channel->poll(sender.got);
        }
        ASSERT_EQ(sender.got.bulks.size(), 1U);
        EXPECT_TRUE(both_report(true));
        EXPECT_TRUE(to == from);
    }
};

TEST_F(PipelineWithoutKernel, NeedsNoKernelWhileTheSidesTakeTurns) {
    const ByteVector from = pattern(many_rings + 64);
    for (const size_t size : {size_t{1}, unit - 1, unit, unit + 1, many_rings}) {
        for (const size_t shift : {0, 1, 16, 63}) {
            ByteVector to(size);
            start_without_addresses(std::span(from).subspan(shift, size), to);
            take_turns();
            EXPECT_TRUE(std::ranges::equal(to, std::span(from).subspan(shift, size))) << size;
            EXPECT_TRUE(both_report(true));
        }
    }
    EXPECT_TRUE(receiver.got.packets.empty());
}

TEST_F(Pipeline, EitherSideFinishesAloneWhereverTheOtherStops) {
    const ByteVector from = pattern(many_rings);
    for (int turns = 0; turns < 4; ++turns) {
        for (ShmRank* left : {&sender, &receiver}) {
            ByteVector to(from.size());
            start(from, to);
            for (int turn = 0; turn < turns; ++turn) {
                ranks[turn % 2]->channel->poll(ranks[turn % 2]->got);
            }
            left->drain();
            EXPECT_EQ(left->got.bulks.size(), 1U);
            EXPECT_TRUE(both_report(true));
            EXPECT_TRUE(to == from);
        }
    }
}

TEST_F(PipelineWithoutKernel, ReceiverWaitsForUnitsThatAreStillInTheRing) {
    const ByteVector from = pattern(3 * unit);
    ByteVector to(from.size());
    // The receiver turns away after each packet, and so sees the transfer before its units.
    struct Slow final : Recorder {
        bool deliver(PeerId /*sender*/, ConstBytes /*packet*/) override { return false; }
    } slow;
    start(from, to);
    ASSERT_TRUE(sender.send(1, pattern(8)));
    sender.drain();
    ASSERT_EQ(sender.got.bulks.size(), 1U);
    receiver.channel->poll(slow);
    EXPECT_TRUE(slow.bulks.empty());
    EXPECT_TRUE(both_report(true));
    EXPECT_TRUE(to == from);
}

TEST_F(PipelineWithoutKernel, PoolServesLapAfterLap) {
    const ByteVector from = pattern(shm::PipelinePool::length * unit);
    for (int lap = 0; lap < 3; ++lap) {
        ByteVector to(from.size());
        ASSERT_NO_FATAL_FAILURE(send_before_the_receiver_polls(from, to));
    }
}

TEST_F(Pipeline, ReceiverThatHoldsTheWholePoolHoldsUpNoOtherAndLosesNothing) {
    ShmRank& absent = *ranks[2];
    const ByteVector held = pattern(shm::PipelinePool::length * unit, 1);
    ByteVector late(held.size());
    sender.channel->bulk_send(2, absent.channel->bulk_receive(0, 0, late, 8).value(), held, 9);
    sender.drain();
    ASSERT_EQ(std::exchange(sender.got.bulks, {}), (Recorder::Bulks{{9, true}}));

    const ByteVector from = pattern(many_rings, 2);
    ByteVector to(from.size());
    start(from, to);
    take_turns();
    EXPECT_TRUE(to == from);
    absent.drain();
    EXPECT_TRUE(late == held);
}

TEST_F(PipelineWithoutKernel, PoolComesBackFromAReceiverThatHasDied) {
    const ByteVector from = pattern(shm::PipelinePool::length * unit);
    ByteVector to(from.size());
    sender.channel->bulk_send(2, ranks[2]->channel->bulk_receive(0, 0, to, 8).value(), from, 9);
    sender.drain();
    sender.got.bulks.clear();
    sender.channel->abandon(2);
    ASSERT_NO_FATAL_FAILURE(send_before_the_receiver_polls(from, to));
}

TEST_F(Pipeline, OneThatMovesDoesNotHoldUpAnotherWhoseSenderIsAway) {
    const ByteVector from = pattern(unit);
    ByteVector awaited(unit);
    ASSERT_TRUE(
        receiver.channel->bulk_receive(2, reinterpret_cast<uint64_t>(from.data()), awaited, 9));
    // Each round takes two microseconds at least.
    for (int round = 0; round < 12 && awaited != from; ++round) {
        ByteVector to(unit);
        start(from, to);
        sender.channel->poll(sender.got);
        receiver.channel->poll(receiver.got);
    }
    EXPECT_TRUE(awaited == from);
}

class PipelineOnOneCore : public Pipeline {
protected:
    PipelineOnOneCore() : Pipeline({.bulk_preference = BulkPreference::pipeline}, 1us, 1) {}
};

TEST_F(PipelineOnOneCore, ASideGivesUpTheCoreUntilTheOtherHasMissedItsTurn) {
    const ByteVector from = pattern(many_rings);
    ByteVector to(from.size());
    start(from, to);
    for (int slice = 0; slice < 3; ++slice) {
        EXPECT_FALSE(receiver.channel->poll(receiver.got));
        pass(2ms);
    }
    receiver.drain();
    EXPECT_EQ(receiver.got.bulks.size(), 1U);
    EXPECT_TRUE(to == from);
}

TEST_F(PipelineOnOneCore, ASenderThatPollsSeldomDoesNotSetTheReceiversPace) {
    const ByteVector from = pattern(8 * many_rings);
    ByteVector to(from.size());
    start(from, to);
    for (int round = 0; round < 10; ++round) {
        sender.channel->poll(sender.got);
        receiver.drain();
        pass(1ms);
    }
    EXPECT_TRUE(to == from);
    EXPECT_TRUE(both_report(true));
}

TEST_F(PipelineOnOneCore, ASenderThatSleepsIsWokenWhenTheRingHasRoom) {
    const ByteVector from = pattern(unit);
    ByteVector to(from.size());
    start_without_addresses(from, to);
    while (sender.send(1, pattern(8))) {
    }
    sender.node.arm();
    sender.drain();
    receiver.drain();
    EXPECT_TRUE(sender.rung());
    sender.node.disarm(true);
    take_turns();
    EXPECT_TRUE(to == from);
}

TEST_F(PipelineOnOneCore, ASenderThatSleepsIsWokenWhenItsPoolComesBack) {
    const ByteVector from = pattern(many_rings);
    ByteVector to(from.size());
    start_without_addresses(from, to);
    sender.drain();
    sender.node.arm();
    receiver.drain();
    EXPECT_TRUE(sender.rung());
    sender.node.disarm(true);
    take_turns();
    EXPECT_TRUE(both_report(true));
    EXPECT_TRUE(to == from);
}

TEST_F(Pipeline, SidesThatPollSeldomMoveMoreThanARingfulEachTime) {
    const ByteVector from = pattern(4 * many_rings);
    ByteVector to(from.size());
    start(from, to);
    for (int round = 0; round < 6; ++round) {
        sender.channel->poll(sender.got);
        receiver.channel->poll(receiver.got);
        pass(1ms);
    }
    EXPECT_TRUE(to == from);
    EXPECT_TRUE(both_report(true));
}

TEST_F(Pipeline, WhatFitsInThePoolNeedsNoKernelEvenIfTheReceiverIsAway) {
    const ByteVector from = pattern(shm::PipelinePool::length * unit);
    ByteVector to(from.size());
    start_without_addresses(from, to);
    EXPECT_TRUE(both_report(true));
    EXPECT_TRUE(to == from);
}

TEST_F(Pipeline, SenderThatPollsSeldomAsksTheKernelEvenForWhatWouldFit) {
    const ByteVector from = pattern(shm::PipelinePool::length * unit);
    ByteVector to(from.size());
    tick = 201us;
    start_without_addresses(from, to);
    EXPECT_TRUE(both_report(false));
}

TEST_F(PipelineWithoutKernel, UntilASideHasWaitedFor20Microseconds) {
    const ByteVector from = pattern(unit);
    ByteVector to(unit);
    start(from, to);
    for (const Duration wait : {0us, 19us, 1us}) {
        EXPECT_TRUE(to != from);
        pass(wait);
        EXPECT_TRUE(receiver.channel->poll(receiver.got));
    }
    EXPECT_TRUE(to == from);
}

TEST_F(Pipeline, RefusalOfTheRestFailsBothSides) {
    const ByteVector from = pattern(2 * many_rings);  // More than the pool holds.
    ByteVector to(from.size());
    start_without_addresses(from, to);
    EXPECT_TRUE(both_report(false));
    EXPECT_FALSE(ask(from, to).has_value());
}

TEST_F(PipelineWithoutKernel, UnitsOfAnAbandonedTransferTouchNoLaterOne) {
    const ByteVector from = pattern(2 * unit);
    ByteVector first(from.size());
    ByteVector second(from.size());
    start(from, first);
    sender.drain();
    receiver.channel->abandon(0);
    ASSERT_TRUE(ask(from, second).has_value());
    receiver.channel->poll(receiver.got);
    EXPECT_TRUE(first == ByteVector(from.size()) && second == first);
    EXPECT_TRUE(receiver.got.bulks.empty());
}

class PipelineOn : public Pipeline, public testing::WithParamInterface<NodePlan> {
protected:
    PipelineOn() : Pipeline(GetParam()) {}
};

TEST_P(PipelineOn, SeveralTransfersSurviveSidesThatComeAndGo) {
    constexpr size_t transfers = 3;
    for (uint64_t seed = 0; seed < 20; ++seed) {
        std::vector<ByteVector> from;
        std::vector<ByteVector> to;
        for (size_t index = 0; index < transfers; ++index) {
            from.push_back(pattern(1 + mix(seed, index) % many_rings, seed + index));
            start(from.back(), to.emplace_back(from.back().size()));
        }
        in_threads(2, [&](unsigned self) {
            Random random(2 * seed + self);
            while (ranks[self]->got.bulks.size() < transfers) {
                ranks[self]->channel->poll(ranks[self]->got);
                if (random.percent(10)) {
                    pass(std::chrono::microseconds(random.below(250)));
                    std::this_thread::yield();
                }
            }
        });
        ASSERT_TRUE(to == from) << "seed " << seed;
        ASSERT_EQ(std::exchange(sender.got.bulks, {}),
                  Recorder::Bulks(transfers, {send_token, true}));
        ASSERT_EQ(std::exchange(receiver.got.bulks, {}),
                  Recorder::Bulks(transfers, {receive_token, true}));
    }
}

INSTANTIATE_TEST_SUITE_P(WithoutAndWithAPool, PipelineOn,
                         testing::Values(NodePlan{.rings = 0,
                                                  .bulk_preference = BulkPreference::pipeline},
                                         NodePlan{.bulk_preference = BulkPreference::pipeline}));

}  // namespace
}  // namespace methane::test
