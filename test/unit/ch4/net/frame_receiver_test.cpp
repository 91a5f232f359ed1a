// Frames that come out of order, twice, or damaged.
#include "ch4/net/frame_receiver.hpp"

#include "unit/ch4/net/parts.hpp"

namespace methane::test {
namespace {

struct FrameReceiverTest : NetParts {
    void receive(uint32_t sequence, const ByteVector& records, uint64_t key = job.key) {
        ByteVector frame;
        append(frame, bytes_of(FrameHeader{key, job.world, 2, sequence}));
        append(frame, records);
        receiver.receive(frame);
    }

    AddressExchange exchange{batcher, queue};
    FrameReceiver receiver{context, links, deliveries, exchange, sends};
    const ByteVector greeting = records_of({card_of(2).encode()});
};

TEST_F(FrameReceiverTest, FramesWaitForThoseThatTheyHaveOvertaken) {
    receive(3, {});
    receive(2, records_of({bytes_in("c")}));
    receive(0, greeting);
    EXPECT_EQ(delivered(), Notes{});
    EXPECT_EQ(links.to(2).incoming, Stream::open);
    receive(1, records_of({bytes_in("a"), bytes_in("b")}));
    EXPECT_EQ(delivered(), (Notes{"packet:a", "packet:b", "packet:c"}));
    EXPECT_EQ(links.to(2).incoming, Stream::closed);
    EXPECT_EQ(deliveries.frames_dropped, 0U);
}

TEST_F(FrameReceiverTest, WrongKeysRepeatsAndFramesAfterTheGoodbyeAreDropped) {
    const ByteVector records = records_of({bytes_in("a")});
    receive(0, greeting);
    receive(1, records, job.key + 1);
    receive(0, records);
    receive(1, {});
    receive(2, records);
    EXPECT_EQ(delivered(), Notes{});
    EXPECT_EQ(deliveries.frames_dropped, 3U);
}

TEST_F(FrameReceiverTest, AnotherRanksBusinessCardBreaksTheLink) {
    receive(0, records_of({card_of(1).encode()}));
    receive(1, records_of({bytes_in("a")}));
    EXPECT_EQ(delivered(), Notes{"lost:2"});
}

TEST_F(FrameReceiverTest, RepliesAreTakenAtOnceAndPacketsMayFollowThem) {
    const ByteVector payload = pattern(50);
    sends.add(links.to(2), payload, 5);
    ByteVector storage(100);
    Bytes records(storage.data(), 0);
    add_reply_record(records, {.address = 4, .size = 50, .tag = 1});
    add_reply_record(records, {.address = 5, .size = 50, .tag = 1});
    copy_bytes(add_record(records, 1), bytes_in("a"));
    receive(0, greeting);
    receive(1, {records.begin(), records.end()});
    EXPECT_TRUE(sends.has_replies());
    EXPECT_EQ(deliveries.frames_dropped, 1U);
    EXPECT_EQ(delivered(), Notes{"packet:a"});
}

TEST_F(FrameReceiverTest, AnAddressRequestIsKeptForTheProgressThread) {
    ByteVector request = greeting;
    request.push_back(std::byte{3});
    receive(0, greeting);
    receive(1, request);
    EXPECT_EQ(delivered(), Notes{});
    EXPECT_EQ(progress_calls, 1);
    EXPECT_EQ(exchange.take().at(0).vci, 3);
}

}  // namespace
}  // namespace methane::test
