// What a sender does with each reply to its offers.
#include "ch4/net/bulk/sends.hpp"

#include "unit/ch4/net/parts.hpp"

namespace methane::test {
namespace {

struct BulkSendsTest : NetParts {
    BulkSendsTest() { channel.answer = Post::pending; }

    // Returns the tag.
    uint64_t prepost(uint64_t token) {
        sends.add(link, payload, token);
        sends.announced(token);
        return channel.sends.back().tag.value();
    }
    void reply(uint64_t token, uint64_t tag) {
        EXPECT_TRUE(sends.take_reply(link, {token, payload.size(), tag}));
        sends.answer_replies();
    }

    ByteVector payload = pattern(limits.prepost);
};

TEST_F(BulkSendsTest, APrepostedSendEndsOnceWhicheverComesFirst) {
    reply(1, prepost(1));
    const uint64_t second = prepost(2);
    complete(channel.sends.at(1).token);
    EXPECT_EQ(delivered(), Notes{});
    reply(2, second);
    complete(channel.sends[0].token);
    EXPECT_EQ(delivered(), (Notes{"bulk:2", "bulk:1"}));
    EXPECT_EQ(channel.sends.size(), 2U);
    EXPECT_EQ(link.transfers, 0U);
}

TEST_F(BulkSendsTest, APrepostedSendThatFailsIsNotReportedAsFinished) {
    reply(1, prepost(1));
    complete(channel.sends.at(0).token, false);
    EXPECT_EQ(delivered(), Notes{"lost:1"});
    EXPECT_EQ(link.transfers, 0U);
}

TEST_F(BulkSendsTest, AReceiverThatChoseAnotherTagGetsThePayloadAgain) {
    prepost(1);
    reply(1, 77);
    EXPECT_EQ(channel.sends.at(1).tag, 77U);
    EXPECT_EQ(channel.sends[1].bytes, payload);
}

TEST_F(BulkSendsTest, AReplyMayOvertakeTheNewsThatItsRtsHasLeft) {
    const BulkSource source = sends.add(link, payload, 1);
    reply(1, preposted.accept(links.to(0), source.key, payload.size()).value());
    sends.announced(1);
    ASSERT_EQ(channel.sends.size(), 1U);
    complete(channel.sends[0].token);
    EXPECT_EQ(delivered(), Notes{"bulk:1"});
}

TEST_F(BulkSendsTest, AReplyThatFitsNoOfferIsRefused) {
    sends.add(link, payload, 1);
    EXPECT_FALSE(sends.take_reply(link, {2, 1, 7}));
    EXPECT_FALSE(sends.take_reply(links.to(2), {1, 1, 7}));
    EXPECT_FALSE(sends.take_reply(link, {1, 0, 7}));
    EXPECT_FALSE(sends.take_reply(link, {1, payload.size() + 1, 7}));
    EXPECT_FALSE(sends.take_reply(link, {1, 1, BulkReply::has_read}));
    EXPECT_TRUE(sends.take_reply(link, {1, 1, 7}));
    EXPECT_FALSE(sends.take_reply(link, {1, 1, 7}));
    sends.forget(1);
    EXPECT_FALSE(sends.has_replies() || sends.any_open());
}

TEST_F(BulkSendsTest, APayloadIsExposedOnceAndUntilItHasBeenRead) {
    channel.has_reads = true;
    payload = pattern(limits.frame + 1);
    EXPECT_FALSE(sends.add(link, payload, 1).key.empty());
    EXPECT_EQ(sends.add(link, payload, 1).address, 1U);
    EXPECT_EQ(channel.regions, 1);
    EXPECT_FALSE(sends.take_reply(link, {1, 1, 7}));
    reply(1, BulkReply::has_read);
    EXPECT_EQ(channel.regions, 0);
    EXPECT_EQ(delivered(), Notes{"bulk:1"});
    EXPECT_TRUE(channel.sends.empty());
}

TEST_F(BulkSendsTest, WhatIsShortOrCannotBeRegisteredIsNotOffered) {
    channel.has_reads = true;
    EXPECT_EQ(sends.add(link, pattern(limits.frame), 1).address, 0U);
    channel.answer = Post::cannot_register;
    EXPECT_EQ(sends.add(link, pattern(limits.frame + 1), 2).address, 0U);
    EXPECT_FALSE(sends.any_open() || link.broken());
}

TEST_F(BulkSendsTest, TheProgressThreadStaysForASendThatIsQueued) {
    payload = pattern(limits.prepost - 1);
    sends.add(link, payload, 1);
    channel.answer = Post::retry;
    reply(1, 77);
    for (int rounds = 0; rounds < 5; ++rounds) {
        watch.count_round(false);
    }
    EXPECT_TRUE(watch.needs_progress());
}

TEST_F(BulkSendsTest, TheProgressThreadWaitsOnlySoLongForAReply) {
    const uint64_t tag = prepost(1);
    EXPECT_EQ(progress_calls, 1);
    int rounds = 0;
    for (; rounds < 1000 && watch.needs_progress(); ++rounds) {
        watch.count_round(sends.any_open());
    }
    EXPECT_TRUE(rounds > 100 && rounds < 1000) << rounds;
    reply(1, tag);
    EXPECT_EQ(progress_calls, 2);
}

}  // namespace
}  // namespace methane::test
