// Messages that leave without waiting for their receive, and the flow control that bounds them.
#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

using Eager = MessengerTest;

TEST_F(Eager, ShortPathCarriesTheEnvelopeAndNeedsNoRequest) {
    send(1, 0, 0, {.context = 9});  // Makes the connection.
    Operation& in = receive(0, METHANE_ANY, 100, {.tag = METHANE_ANY});
    const int32_t flagged_tag = 7 | 1 << METHANE_TAG_BITS;
    ASSERT_TRUE(try_send(1, 0, short_size, {.tag = flagged_tag}));
    settle();
    EXPECT_TRUE(in.received(short_size));
    EXPECT_EQ(in.outcome.source, 1);
    EXPECT_EQ(in.outcome.tag, flagged_tag);
    EXPECT_EQ(messenger(0).completions().read(), 1U);
}

TEST_F(Eager, ShortPathNeverOvertakesAQueuedSend) {
    transport(0).room = 0;
    send(0, 1, short_size);
    transport(0).room = FakeTransport::plenty;
    EXPECT_FALSE(try_send(0, 1, short_size));
    settle();
    EXPECT_TRUE(try_send(0, 1, FakeTransport::whole));
    EXPECT_FALSE(try_send(0, 1, FakeTransport::whole + 1));
}

TEST_F(Eager, EverySizeUpToTheLimitArrivesBeforeOrAfterItsReceive) {
    for (size_t size = 0; size <= FakeTransport::eager; ++size) {
        Operation& early = receive(1, 0, size);
        ASSERT_TRUE(send(0, 1, size, {.seed = 1}).ended()) << size;
        ASSERT_TRUE(send(0, 1, size, {.seed = 2}).ended()) << size;
        settle();
        ASSERT_TRUE(early.received(size, 1));
        ASSERT_TRUE(receive(1, 0, size).received(size, 2));
    }
}

TEST_F(Eager, MessageIsMatchedWhilePartlyArrived) {
    send(0, 1, medium_size);
    deliver(0, 1);
    deliver(0, 1);
    Operation& in = receive(1, 0, medium_size, {.element = 12});
    EXPECT_TRUE(in.pending());
    settle();
    EXPECT_TRUE(in.received(medium_size));
}

TEST_F(Eager, ClaimedMessageIsHiddenAndKeepsArriving) {
    send(0, 1, medium_size, {.seed = 1});
    send(0, 1, short_size, {.seed = 2});
    deliver(0, 1);
    Message* claimed = probe(1, METHANE_ANY);
    ASSERT_NE(claimed, nullptr);
    EXPECT_EQ(claimed->size, medium_size);
    messenger(1).claim(*claimed);
    Operation& other = receive(1, 0, medium_size);
    settle();
    EXPECT_TRUE(other.received(short_size, 2));
    Operation& in = make_receive(0, medium_size);
    messenger(1).receive(in, *claimed);
    EXPECT_TRUE(in.received(medium_size, 1));
}

TEST_F(Eager, TruncatedMessageLeavesTheNextOneWhole) {
    for (const size_t size : {short_size, medium_size}) {
        Operation& cut = receive(1, 0, 12);
        send(0, 1, size, {.seed = 1});
        send(0, 1, size, {.seed = 2});
        settle();
        EXPECT_TRUE(cut.received(size, 1));
        EXPECT_TRUE(receive(1, 0, size).received(size, 2));
    }
}

TEST_F(Eager, MessageThatEndsInsideAnElementIsAMismatch) {
    Operation& in = receive(1, 0, medium_size, {.element = 12});
    send(0, 1, 200);
    settle();
    EXPECT_TRUE(in.ended(METHANE_TYPE_MISMATCH));
}

TEST_F(Eager, SendWaitsForRoomAndAsksToBeWoken) {
    transport(0).room = 2;
    Operation& out = send(0, 2, medium_size);
    Operation& in = receive(2, 0, medium_size);
    settle();
    EXPECT_TRUE(out.pending());
    messenger(0).wake_on_room();
    EXPECT_EQ(transport(0).awaited, std::vector<Address>{2});
    transport(0).room = FakeTransport::plenty;
    settle();
    EXPECT_TRUE(out.ended());
    EXPECT_TRUE(in.received(medium_size));
    EXPECT_FALSE(messenger(0).has_backlog());
}

TEST_F(Eager, UnattendedFlushPacksButDoesNotComplete) {
    transport(0).room = 0;
    Operation& plain = send(0, 1, medium_size);
    Operation& packed = send(0, 1, medium_size, {.element = 12});
    Operation& in = receive(1, 0, medium_size);
    Operation& second = receive(1, 0, medium_size);
    transport(0).room = FakeTransport::plenty;
    {
        const Messenger::Unattended unattended(messenger(0));
        EXPECT_TRUE(messenger(0).flush());
    }
    poll(1);
    EXPECT_TRUE(in.received(medium_size));
    EXPECT_TRUE(second.received(medium_size));
    EXPECT_TRUE(plain.pending());
    EXPECT_TRUE(packed.pending());
    EXPECT_TRUE(messenger(0).flush());
    EXPECT_TRUE(plain.ended());
    EXPECT_TRUE(packed.ended());
}

class FlowControl : public MessengerTest {
protected:
    static constexpr size_t size = FakeTransport::eager;

    // Sends until one has to wait for its receive, and returns how many did not.
    size_t flood() {
        size_t sent = 0;
        while (sent <= unexpected_limit / size && !send(0, 1, size, {.seed = sent}).pending()) {
            ++sent;
        }
        settle();
        return sent;
    }
};

TEST_F(FlowControl, BoundsWhatOneSenderLeavesUnreceived) {
    const size_t sent = flood();
    EXPECT_LE(sent * size, unexpected_limit);
    EXPECT_GT(sent * size, unexpected_limit / 2);
    EXPECT_TRUE(messenger(0).short_of_credit(make_send(0, 1, size)));
    EXPECT_TRUE(send(2, 1, size).ended());
    for (size_t index = 0; index <= sent; ++index) {
        Operation& in = receive(1, 0, size);
        settle();
        ASSERT_TRUE(in.received(size, index));
    }
    EXPECT_GE(flood(), sent * 3 / 4);
}

TEST_F(FlowControl, CountsEmptyMessagesToo) {
    send(0, 1, 0);
    size_t sent = 1;
    while (sent < unexpected_limit && try_send(0, 1, 0)) {
        ++sent;
    }
    EXPECT_LE(sent * sizeof(Message), unexpected_limit);
}

TEST_F(FlowControl, CreditThatFoundNoRoomComesWithTheNextMessage) {
    const size_t sent = flood();
    transport(1).room = 0;
    for (size_t index = 0; index < sent; ++index) {
        ASSERT_TRUE(receive(1, 0, size).received(size, index));
    }
    transport(1).room = FakeTransport::plenty;
    send(0, 1, size);
    settle();
    EXPECT_EQ(flood(), sent);
}

TEST_F(FlowControl, DiscardedMessagesGiveTheirCreditBack) {
    const size_t sent = flood();
    messenger(1).discard([](const Message& /*message*/) { return true; });
    settle();
    EXPECT_GE(flood(), sent * 3 / 4);
}

}  // namespace
}  // namespace methane::test
