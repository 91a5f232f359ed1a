// How a receiver fetches an offered payload, and what it replies.
#include "ch4/net/bulk/receives.hpp"

#include "unit/ch4/net/parts.hpp"

namespace methane::test {
namespace {

struct BulkReceivesTest : NetParts {
    BulkReceivesTest() { channel.answer = Post::pending; }

    // The one in the link's open batch.
    [[nodiscard]] std::optional<BulkReply> reply() const {
        BulkReply found{};
        ConstBytes records =
            link.batch == nullptr ? Bytes() : link.batch->bytes.subspan(sizeof(FrameHeader));
        return take_reply_record(records, found) ? std::optional(found) : std::nullopt;
    }

    BulkReceives receives{context, queue, batcher, preposted, watch};
    ByteVector target = ByteVector(limits.prepost);
    const BulkSource readable{5, bytes_in("key")};
};

TEST_F(BulkReceivesTest, TheProgressThreadStaysUntilShortlyAfterAReceive) {
    ASSERT_TRUE(receives.pull(link, {5}, target, 9));
    EXPECT_EQ(channel.receives.at(0).tag, reply().value().tag);
    EXPECT_LT(reply().value().tag, netmod::prepost_tags);
    EXPECT_EQ(progress_calls, 1);
    batcher.flush_all();
    watch.count_round(false);
    EXPECT_FALSE(watch.ended());
    complete(channel.receives[0].token);
    EXPECT_TRUE(watch.ended());
    EXPECT_EQ(delivered(), Notes{"bulk:9"});
    watch.count_round(false);
    EXPECT_TRUE(watch.needs_progress());
    watch.count_round(false);
    EXPECT_FALSE(watch.needs_progress());
}

TEST_F(BulkReceivesTest, AReceiveThatIsRefusedFallsBackAndDeclinesItsSend) {
    channel.answer = Post::retry;
    const PrepostedSends::Key key = preposted.key_for(link, target.size()).value();
    EXPECT_FALSE(receives.pull(link, {5, bytes_of(key)}, target, 9));
    EXPECT_EQ(channel.declined.size(), 1U);
    EXPECT_FALSE(link.broken() || reply());
    EXPECT_EQ(link.transfers, 0U);
}

TEST_F(BulkReceivesTest, OnlyTheLostPeersReceivesAreCancelled) {
    ASSERT_TRUE(receives.pull(links.to(2), {5}, target, 1) && receives.pull(link, {5}, target, 2));
    receives.cancel(link);
    EXPECT_EQ(channel.cancelled, std::vector{channel.receives[1].token});
}

TEST_F(BulkReceivesTest, ALongReadGoesInPartsAndIsAcknowledgedAfterTheLast) {
    channel.has_reads = true;
    target.resize(limits.bulk + 1);
    ASSERT_TRUE(receives.pull(link, readable, target, 9));
    EXPECT_TRUE(link.connecting) << "a first contact has a time limit";
    complete(channel.receives.at(0).token);
    queue.flush(link);
    receives.end_reads();
    EXPECT_FALSE(reply());
    EXPECT_EQ(channel.receives.at(1).tag, limits.bulk);
    EXPECT_TRUE(std::ranges::equal(channel.receives[1].bytes, readable.key));
    complete(channel.receives[1].token);
    EXPECT_EQ(delivered(), Notes{});
    receives.end_reads();
    EXPECT_EQ(reply().value().tag, BulkReply::has_read);
    EXPECT_EQ(delivered(), Notes{"bulk:9"});
    EXPECT_EQ(link.transfers, 0U);
}

TEST_F(BulkReceivesTest, ABufferThatCannotBeRegisteredIsNotHeldAgainstThePeer) {
    channel.has_reads = true;
    batcher.open(link);
    queue.flush(link);
    channel.answer = Post::cannot_register;
    EXPECT_FALSE(receives.pull(link, readable, target, 8));
    channel.answer = Post::retry;
    EXPECT_TRUE(receives.pull(link, readable, target, 9));
    channel.answer = Post::cannot_register;
    queue.flush(link);
    receives.end_reads();
    EXPECT_EQ(delivered(), Notes{"failed:9"});
    EXPECT_FALSE(link.broken() || reply());
    EXPECT_EQ(link.transfers, 0U);
}

}  // namespace
}  // namespace methane::test
