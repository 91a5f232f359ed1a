// Bounce buffers: who holds them, and that packets keep their bytes and their order beside the
// ring's.
#include <gtest/gtest.h>

#include "unit/support/random.hpp"
#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

using shm::BounceBuffer;

// Two ranks, of which the first has taken a ring of its own and so holds bounce buffers.
struct BounceBuffers : testing::Test {
    void SetUp() override {
        for (uint32_t count = 0; count < shm::Channel::packets_before_own_ring; ++count) {
            ASSERT_EQ(held_by(0), 0U);
            ASSERT_TRUE(ranks[0]->send(1, pattern(8)));
        }
        ranks[1]->drain();
        ranks[1]->got.packets.clear();
    }

    [[nodiscard]] size_t held_by(Address rank) const {
        return ranks[rank]->channel->bounce_buffers_for(1 - rank);
    }

    const std::vector<std::unique_ptr<ShmRank>> ranks = join_ranks(2);
    const ByteVector load = pattern(BounceBuffer::min_packet(this_processor));
};

TEST_F(BounceBuffers, CarryOnlyLongPackets) {
    ASSERT_TRUE(ranks[0]->send(1, pattern(BounceBuffer::min_packet(this_processor) - 1)));
    EXPECT_EQ(held_by(0), BounceBuffer::per_ring);
    ASSERT_TRUE(ranks[0]->send(1, load));
    EXPECT_EQ(held_by(0), BounceBuffer::per_ring - 1U);
}

TEST_F(BounceBuffers, BringTheAnswerBack) {
    for (const Address from : {0, 1}) {
        ASSERT_TRUE(ranks[from]->send(1 - from, load));
        ranks[1 - from]->drain();
        EXPECT_EQ(ranks[1 - from]->got.packets,
                  std::vector{Recorder::Packet(ShmRank::peer_at(from), load)});
        EXPECT_EQ(held_by(1), 1 - from);
    }
    EXPECT_EQ(held_by(0), BounceBuffer::per_ring);
}

TEST_F(BounceBuffers, LeaveOneWayTrafficToTheRing) {
    for (uint64_t index = 0; index < uint64_t{3} * BounceBuffer::per_ring; ++index) {
        ASSERT_TRUE(ranks[0]->send(1, pattern(load.size(), index)));
        ranks[1]->drain();
        EXPECT_EQ(ranks[1]->got.packets.at(index).second, pattern(load.size(), index));
    }
    EXPECT_EQ(held_by(0), 0U);
    EXPECT_EQ(held_by(1), BounceBuffer::per_ring);
}

TEST_F(BounceBuffers, StayWithTheSenderWhileItsRingIsFull) {
    while (ranks[0]->send(1, pattern(8))) {
    }
    EXPECT_FALSE(ranks[0]->send(1, load));
    EXPECT_EQ(held_by(0), BounceBuffer::per_ring);
}

TEST_F(BounceBuffers, KeepTheirPacketWhenTheSinkThrows) {
    struct Exhausted final : Recorder {
        bool deliver(PeerId /*sender*/, ConstBytes /*packet*/) override { throw std::bad_alloc(); }
    } exhausted;
    ASSERT_TRUE(ranks[0]->send(1, load));
    EXPECT_THROW(ranks[1]->channel->poll(exhausted), std::bad_alloc);
    EXPECT_EQ(held_by(1), 0U);
    ranks[1]->drain();
    EXPECT_EQ(ranks[1]->got.packets.at(0).second, load);
    EXPECT_EQ(held_by(1), 1U);
}

TEST_F(BounceBuffers, DoNotMarkThePacketAfterOneThatWasNeverCommitted) {
    ASSERT_NE(ranks[0]->channel->reserve(1, load.size()), nullptr);
    ASSERT_TRUE(ranks[0]->send(1, pattern(8)));
    ranks[1]->drain();
    EXPECT_EQ(ranks[1]->got.packets.at(0).second, pattern(8));
}

TEST(BounceBufferRoom, IsGivenUpBeforeTheRings) {
    shm::Geometry geometry{.ranks = 4, .vcis = 1, .rings = 4};
    for (const uint32_t rings_left : {4, 0}) {
        const size_t before = geometry.segment_size();
        ASSERT_TRUE(geometry.shrink());
        EXPECT_LT(geometry.segment_size(), before);
        EXPECT_EQ(geometry.rings, rings_left);
    }
    EXPECT_FALSE(geometry.shrink());
}

TEST(BounceBufferTraffic, KeepsBytesAndOrderBetweenAllRanks) {
    constexpr Address size = 3;
    const auto packet_of = [](Address from, Address to, uint64_t index) {
        const uint64_t seed = mix(from * size + to, index);
        return pattern(1 + seed % (seed % 7 == 0 ? shm::Ring::max_size : 4096), seed);
    };
    for (uint32_t rings = 0; rings <= size; ++rings) {
        const auto ranks = join_ranks(size, {.rings = rings});
        Random random(rings);
        std::array<std::array<uint64_t, size>, size> sent{};
        for (int turn = 0; turn < 2000; ++turn) {
            const Address from = random.below(size);
            const Address to = random.below(size);
            sent[from][to] += ranks[from]->send(to, packet_of(from, to, sent[from][to])) ? 1 : 0;
            if (random.below(10) == 0) {
                ranks[random.below(size)]->drain();
            }
        }
        for (Address to = 0; to < size; ++to) {
            ranks[to]->drain();
            for (Address from = 0; from < size; ++from) {
                uint64_t next = 0;
                for (const auto& [peer, packet] : ranks[to]->got.packets) {
                    ASSERT_TRUE(peer != ShmRank::peer_at(from) ||
                                packet == packet_of(from, to, next++));
                }
                EXPECT_EQ(next, sent[from][to]);
            }
        }
    }
}

}  // namespace
}  // namespace methane::test
