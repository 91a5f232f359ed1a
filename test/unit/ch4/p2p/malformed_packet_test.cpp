// Packets that make no sense are dropped and counted, and harm no operation.
#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

using packet::Delivery;

class MalformedPacket : public testing::Test, public FakeJob {
protected:
    // Hands rank 0 a packet, and returns whether it was dropped.
    bool drops_bytes(ConstBytes bytes, PeerId from = 1) {
        const uint64_t before = dropped_packets();
        messenger(0).deliver(from, bytes);
        return dropped_packets() == before + 1;
    }

    bool drops(const auto& fields, size_t payload = 0, PeerId from = 1) {
        ByteVector bytes(sizeof fields + payload);
        copy_bytes(bytes.data(), bytes_of(fields));
        return drops_bytes(bytes, from);
    }

    static constexpr Envelope envelope{0, 1, 0};
};

TEST_F(MalformedPacket, OfUnknownKindOrCutShort) {
    EXPECT_TRUE(drops(packet::Header{static_cast<packet::Kind>(200)}, 60));
    for (uint8_t kind = 0; kind <= static_cast<uint8_t>(packet::Kind::surplus); ++kind) {
        for (size_t size = 0; size < sizeof(packet::More); ++size) {
            EXPECT_TRUE(drops_bytes(ByteVector(size, std::byte{kind})));
        }
    }
}

TEST_F(MalformedPacket, WithImpossibleFields) {
    EXPECT_TRUE(drops(packet::Short{.envelope = {0, -2, 0}}));
    EXPECT_TRUE(drops(packet::Short{.envelope = {0, 1, METHANE_ANY}}));
    EXPECT_TRUE(drops(packet::Eager{.envelope = envelope, .size = 8}, 9));
    EXPECT_TRUE(drops(packet::Eager{.envelope = envelope, .size = max_eager_size + 1}));
    EXPECT_TRUE(drops(packet::Eager{{packet::Kind::eager, 9}, envelope, 8}, 8));
    EXPECT_TRUE(drops(packet::Eager{{.kind = packet::Kind::eager, .margin = 9}, envelope, 8}, 8));
    EXPECT_TRUE(drops(packet::Eager{{packet::Kind::eager, 9}, envelope, 8}, 8));
    EXPECT_TRUE(drops(packet::Rts{.envelope = envelope, .size = 8, .send_id = 0, .address = 0}));
    EXPECT_TRUE(drops(packet::Rts{.envelope = envelope, .size = 8, .send_id = 1, .address = 0}, 8));
    EXPECT_TRUE(drops(packet::Rts{.envelope = envelope, .size = 8, .send_id = 1, .address = 1},
                      Transport::max_bulk_key + 1));
    EXPECT_TRUE(
        drops(packet::Rts{{.kind = packet::Kind::rts, .with_data = 1}, envelope, 8, 1, 0}, 7));
    EXPECT_TRUE(drops(packet::Cancel{.envelope = envelope, .send_id = 0}));
    EXPECT_TRUE(drops(packet::Surplus{.bytes = 1}));
    EXPECT_TRUE(drops(packet::Credit{.bytes = UINT64_MAX}));
    EXPECT_FALSE(drops(packet::Credit{.bytes = uint64_t{1} << 40}));
    EXPECT_TRUE(drops(packet::Credit{.bytes = uint64_t{1} << 40}));
    EXPECT_EQ(probe(0, METHANE_ANY, {.tag = METHANE_ANY}), nullptr);
}

TEST_F(MalformedPacket, InTheMiddleOfAnEagerMessage) {
    send(1, 0, medium_size);
    deliver(1, 0);
    EXPECT_TRUE(drops(packet::More{}, medium_size));
    Operation& in = receive(0, 1, medium_size);
    EXPECT_TRUE(drops(packet::More{}, medium_size));
    EXPECT_TRUE(drops(packet::Eager{.envelope = envelope, .size = 8}, 8));
    settle();
    EXPECT_TRUE(in.received(medium_size));
}

TEST_F(MalformedPacket, AboutASend) {
    Operation& out = send(0, 1, long_size);
    EXPECT_TRUE(drops(packet::Cts{.delivery = Delivery::none_needed, .send_id = out.id + 1}));
    EXPECT_TRUE(drops(packet::Cts{.delivery = Delivery::none_needed, .send_id = out.id}, 0, 2));
    EXPECT_TRUE(drops(packet::Cts{.delivery = Delivery{7}, .send_id = out.id}));
    EXPECT_TRUE(drops(
        packet::Cts{.delivery = Delivery::bulk, .send_id = out.id, .bulk_size = long_size + 1}));
    EXPECT_TRUE(drops(packet::Cts{.delivery = Delivery::bulk, .send_id = out.id}));
    EXPECT_TRUE(drops(packet::Cancelled{.send_id = out.id}, 0, 2));
    EXPECT_TRUE(drops(packet::Data{.receive_id = out.id}, 8));
    Operation& in = receive(1, 0, long_size);
    settle();
    EXPECT_TRUE(out.ended());
    EXPECT_TRUE(in.received(long_size));
}

TEST_F(MalformedPacket, AboutAReceive) {
    network.faults.decline_bulk = 100;
    Operation& in = receive(0, 1, long_size);
    send(1, 0, long_size);
    deliver(1, 0);
    const uint64_t id = in.id;
    EXPECT_TRUE(drops(packet::Data{.receive_id = id}, long_size + 1));
    EXPECT_TRUE(drops(packet::Data{.receive_id = id}, 8, 2));
    EXPECT_TRUE(drops(packet::Cancelled{.send_id = id}));
    settle();
    EXPECT_TRUE(drops(packet::Data{.receive_id = id}));
    EXPECT_TRUE(in.received(long_size));
}

TEST_F(MalformedPacket, FromALostPeer) {
    messenger(0).lose(1);
    EXPECT_TRUE(drops(packet::Short{.envelope = envelope}, 8));
    EXPECT_EQ(probe(0, 1), nullptr);
}

TEST_F(MalformedPacket, OnTheShortPath) {
    Operation& in = receive(0, METHANE_ANY, 8, {.tag = METHANE_ANY});
    EXPECT_TRUE(drops(packet::Short{.envelope = {0, -7, -7}}));
    EXPECT_TRUE(in.pending());
}

}  // namespace
}  // namespace methane::test
