// Which packets share a frame, and when a frame leaves.
#include "ch4/net/batcher.hpp"

#include "unit/ch4/net/parts.hpp"

namespace methane::test {
namespace {

template <Purpose Kind>
struct Batching : NetParts {
    Batching() : NetParts(Kind) {}

    bool send(std::string_view packet, uint64_t polls = 1) {
        std::byte* room = batcher.reserve(link, packet.size());
        if (room != nullptr) {
            copy_bytes(room, bytes_in(packet));
            batcher.commit(link, polls);
        }
        return room != nullptr;
    }
    ByteVector records_sent(size_t index) {
        ConstBytes frame = channel.sends.at(index).bytes;
        FrameHeader header{};
        EXPECT_TRUE(take(frame, header));
        EXPECT_EQ(header.sequence, index);
        EXPECT_EQ(header.key, job.key);
        return {frame.begin(), frame.end()};
    }
};
using BatcherTest = Batching<Purpose::messages>;
using WindowBatcherTest = Batching<Purpose::windows>;

TEST_F(BatcherTest, TheBusinessCardGoesFirstAndPacketsBetweenPollsGoAlone) {
    send("one", 1);
    send("two", 2);
    EXPECT_EQ(records_sent(0), records_of({context.business_card.encode()}));
    EXPECT_EQ(records_sent(1), records_of({bytes_in("one")}));
    EXPECT_EQ(records_sent(2), records_of({bytes_in("two")}));
}

TEST_F(BatcherTest, PacketsShareAFrameWhileTheChannelRefuses) {
    channel.answer = Post::retry;
    send("one", 1);
    send("two", 2);
    send("three", 3);
    channel.answer = Post::done;
    EXPECT_TRUE(batcher.flush_all());
    EXPECT_EQ(records_sent(2), records_of({bytes_in("two"), bytes_in("three")}));
    EXPECT_TRUE(queue.busy().empty());
}

TEST_F(BatcherTest, ALinkHasOnlySoManyFrames) {
    channel.answer = Post::pending;
    const std::string large(65, 'x');
    EXPECT_TRUE(send(large) && send(large) && send(large));
    EXPECT_FALSE(send(large));
    complete(channel.sends.at(0).token);
    EXPECT_TRUE(send(large));
}

TEST_F(WindowBatcherTest, RepliesShareAFrameButFollowNoPacketInIt) {
    const auto reply = [&](uint64_t address) {
        batcher.prepare_reply(link);
        batcher.add_reply(link, {address, 1, 1});
    };
    reply(1);
    reply(2);
    send("one");
    reply(3);
    batcher.flush_all();
    const ByteVector first = records_sent(1);
    ConstBytes records = first;
    BulkReply taken{};
    EXPECT_TRUE(take_reply_record(records, taken) && taken.address == 1);
    EXPECT_TRUE(take_reply_record(records, taken) && taken.address == 2);
    EXPECT_TRUE(std::ranges::equal(records, records_of({bytes_in("one")})));
    EXPECT_EQ(records_sent(2).size(), record_span(sizeof taken));
}

TEST_F(WindowBatcherTest, SmallPacketsWaitUntilTheirFrameIsFull) {
    const std::string packet(60, 'x');
    const size_t fitting = (limits.frame - sizeof(FrameHeader)) / record_span(packet.size());
    for (size_t polls = 1; polls <= fitting; ++polls) {
        send(packet, polls);
    }
    EXPECT_TRUE(channel.sends.empty());
    send(packet);
    EXPECT_EQ(records_sent(1).size(), fitting * record_span(packet.size()));
}

TEST_F(WindowBatcherTest, TheGoodbyeFollowsTheOpenBatchAndNothingFollowsIt) {
    send("last");
    batcher.say_goodbye(link);
    batcher.say_goodbye(link);
    send("late");
    batcher.flush_all();
    EXPECT_EQ(records_sent(1), records_of({bytes_in("last")}));
    EXPECT_EQ(records_sent(2), ByteVector());
    EXPECT_EQ(channel.sends.size(), 3U);
}

}  // namespace
}  // namespace methane::test
