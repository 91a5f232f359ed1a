// Credit is lent at once up to the limit, and beyond that, up to a cap, to senders that stay stuck.
#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

class Loans : public MessengerTest {
public:
    using MessengerTest::MessengerTest;

protected:
    static constexpr size_t size = FakeTransport::eager;

    // Sends to rank 1 until one has to wait, and returns that. Each has its number as its seed.
    Operation& flood(PeerId from = 0) {
        for (;;) {
            Operation& out = send(from, 1, size, {.seed = sent[from]++});
            settle();
            if (out.pending()) {
                return out;
            }
        }
    }

    void look() { messenger(1).lend_to_starved(now += std::chrono::seconds(1)); }

    // Leaves the fetches under way.
    void lend() {
        look();
        look();
    }

    void receive_up_to(uint64_t count) {
        for (; received < count; ++received) {
            Operation& in = receive(1, 0, size);
            settle();
            ASSERT_TRUE(in.received(size, received));
        }
    }

    // Floods for as long as loans release the sender.
    void exhaust(PeerId from) {
        for (bool released = true; released;) {
            const Operation& stuck = flood(from);
            lend();
            settle();
            released = !stuck.pending();
        }
    }

    std::array<uint64_t, ranks> sent{};
    uint64_t received = 0;
    Clock::time_point now;
};

TEST_F(Loans, ReleaseAStuckSenderAndKeepTheOrder) {
    const Operation& stuck = flood();
    lend();
    settle();
    EXPECT_TRUE(stuck.ended());
    const uint64_t before = sent[0];
    flood();
    EXPECT_GT((sent[0] - before) * size, unexpected_limit / 4);
    receive_up_to(sent[0]);
}

TEST_F(Loans, AreNotMadeWhileTheReceiverReceives) {
    const Operation& stuck = flood();
    for (uint64_t count = 1; count <= 5; ++count) {
        look();
        receive_up_to(count);
    }
    EXPECT_TRUE(stuck.pending());
}

TEST_F(Loans, StopAtOneCapForAllSenders) {
    exhaust(0);
    exhaust(2);
    EXPECT_GT(sent[0] * size, max_lent * 3 / 4);
    EXPECT_LE((sent[0] + sent[2]) * size, 2 * unexpected_limit + max_lent);
}

TEST_F(Loans, ArePaidBack) {
    exhaust(0);
    receive_up_to(sent[0]);
    flood();
    EXPECT_LE((sent[0] - received) * size, unexpected_limit);
    exhaust(2);
    EXPECT_GT(sent[2] * size, max_lent * 3 / 4);
}

TEST_F(Loans, AMessageMayBeMatchedWhileItIsFetched) {
    flood();
    const Operation& last = send(0, 1, size, {.tag = 1, .seed = 7});
    settle();
    lend();
    const Operation& in = receive(1, 0, size, {.tag = 1});
    EXPECT_TRUE(in.pending());
    settle();
    EXPECT_TRUE(last.ended());
    EXPECT_TRUE(in.received(size, 7));
}

TEST_F(Loans, AMessageMayBeDroppedWhileItIsFetched) {
    const Operation& stuck = flood();
    lend();
    messenger(1).discard([](const Message& /*message*/) { return true; });
    settle();
    EXPECT_TRUE(stuck.ended());
}

TEST_F(Loans, ASenderMayBeLostWhileItsMessagesAreFetched) {
    flood();
    send(0, 1, size, {.tag = 1});
    send(0, 1, size, {.tag = 2});
    settle();
    lend();
    const Operation& matched = receive(1, 0, size, {.tag = 1});
    messenger(1).lose(0);
    EXPECT_TRUE(matched.ended(METHANE_PEER_LOST));
    EXPECT_TRUE(receive(1, 0, size, {.tag = 2}).ended(METHANE_PEER_LOST));
}

TEST_F(Loans, CoverSynchronousAndLongSendsOnlyOnRequest) {
    const Operation& synchronous = send(0, 1, short_size, {.synchronous = true, .seed = 1});
    const Operation& longer = send(0, 1, long_size, {.seed = 2});
    settle();
    lend();
    settle();
    EXPECT_TRUE(synchronous.pending() && longer.pending());
    messenger(0).ask_for_loans([](const Request& /*send*/) { return true; });
    settle();
    lend();
    settle();
    EXPECT_TRUE(synchronous.ended());
    EXPECT_TRUE(longer.ended());
    EXPECT_TRUE(receive(1, 0, long_size).received(short_size, 1));
    EXPECT_TRUE(receive(1, 0, long_size).received(long_size, 2));
}

TEST_F(Loans, AreSharedAmongThoseThatAreStuck) {
    flood(0);
    flood(2);
    const uint64_t before = sent[0] + sent[2];
    lend();
    settle();
    flood(0);
    flood(2);
    EXPECT_LE((sent[0] + sent[2] - before) * size, unexpected_limit / 2 + 4 * size);
}

// The sender's job is so large that it starts without the credit for one message of `size`. The
// receiver's is small.
class PromptLoans : public Loans {
protected:
    PromptLoans() : Loans({1 << 20, 1, 1}) {}

    void idle(int seconds) {
        for (; seconds > 0; --seconds) {
            messenger(0).give_back_unused(now += std::chrono::seconds(1));
            settle();
        }
    }
};

TEST_F(PromptLoans, TakeASenderUpToItsLimitAndKeepTheOrder) {
    flood();
    EXPECT_GT(sent[0] * size, unexpected_limit / 2);
    EXPECT_LE((sent[0] - 1) * size, unexpected_limit);
    receive_up_to(sent[0]);
}

TEST_F(PromptLoans, AlsoGoToASenderWhoseReceiveWaits) {
    const Operation& in = receive(1, 0, size);
    EXPECT_TRUE(send(0, 1, size).pending());
    settle();
    EXPECT_TRUE(in.received(size));
    EXPECT_FALSE(messenger(0).short_of_credit(make_send(0, 1, size)));
}

TEST_F(PromptLoans, LetTheProgressThreadFinishAReceiveThatMatchesDuringTheFetch) {
    send(0, 1, size);
    deliver(0, 1);
    Operation& in = make_receive(0, size);
    in.hostless = true;
    messenger(1).receive(in);
    while (poll(0)) {
    }
    Messenger::Unattended sink(messenger(1));
    while (transport(1).poll(sink) || poll(0)) {
    }
    EXPECT_TRUE(in.received(size));
}

TEST_F(PromptLoans, GoBackWhileTheyAreNotUsed) {
    flood();
    receive_up_to(sent[0]);
    idle(1);
    EXPECT_FALSE(messenger(0).short_of_credit(make_send(0, 1, size)));
    idle(8);
    EXPECT_TRUE(messenger(0).short_of_credit(make_send(0, 1, size)));
    flood();
    EXPECT_GT((sent[0] - received) * size, unexpected_limit / 2);
}

TEST_F(PromptLoans, AreFollowedByThoseForAStuckSender) {
    exhaust(0);
    EXPECT_GT(sent[0] * size, max_lent * 3 / 4);
    receive_up_to(sent[0]);
}

}  // namespace
}  // namespace methane::test
