// The parts of a window that need no MPI: layouts, the heap, the lock, regions and packet checks.
#include <gtest/gtest.h>

#include "random.hpp"
#include "shm_job.hpp"
#include "win/founder.hpp"

namespace methane::test {
namespace {

using namespace win;

TEST(Layout, WalkVisitsEveryByteInOrderHoweverItIsCut) {
    Random random(1);
    for (int round = 0; round < 300; ++round) {
        const int64_t extent = static_cast<int64_t>(random.below(400)) - 100;
        Layout layout(extent);
        std::vector<int64_t> bytes;
        int64_t offset = -20;
        for (uint32_t runs = 1 + random.below(3); runs > 0; --runs) {
            const uint64_t length = 1 + random.below(6);
            const int64_t step =
                random.percent(30) ? length : static_cast<int64_t>(random.below(30)) - 10;
            for (uint32_t blocks = 1 + random.below(4); blocks > 0; --blocks, offset += step) {
                layout.add(offset, length);
                for (uint64_t byte = 0; byte < length; ++byte) {
                    bytes.push_back(offset + byte);
                }
            }
        }
        ASSERT_EQ(layout.size(), bytes.size());
        ASSERT_EQ(layout.low(), std::ranges::min(bytes));
        ASSERT_EQ(layout.high(), std::ranges::max(bytes) + 1);
        Walk walk(&layout, 1000);
        for (size_t passed = 0; passed < 5 * bytes.size();) {
            const uint64_t most = 1 + random.below(40);
            const Stride part = walk.next(most);
            ASSERT_TRUE(part.size() > 0 && part.size() <= most);
            for (uint64_t byte = 0; byte < part.size(); ++byte, ++passed) {
                ASSERT_EQ(part.block(byte / part.length) + byte % part.length,
                          1000 + passed / bytes.size() * extent + bytes[passed % bytes.size()]);
            }
        }
    }
}

TEST(Layout, RegularBlocksTakeOneStride) {
    Layout layout(0);
    for (int64_t block = 0; block < 1000; ++block) {
        layout.add(32 * block, 4);
        layout.add(32 * block + 4, 4);
    }
    EXPECT_EQ(layout.strides().size(), 1U);
    EXPECT_EQ(layout.blocks(), 1000U);
}

TEST(Heap, BlocksAreApartAlignedAndSeenByAnotherRank) {
    const auto ranks = join_ranks(2);
    shm::Heap owner(ranks[0]->node);
    shm::Heap other(ranks[1]->node);
    Random random(1);
    std::map<std::byte*, ByteVector> blocks;
    for (int round = 0; round < 400; ++round) {
        const size_t size = round % 100 == 0 ? 5 << 20 : random.below(20000);
        const size_t alignment = size_t{1} << random.below(15);
        std::byte* block = nullptr;
        ASSERT_TRUE(owner.allocate(size, alignment, block).ok());
        ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % alignment, 0U);
        ASSERT_FALSE(blocks.contains(block));
        copy_bytes(block, blocks[block] = pattern(size, round));
        if (random.percent(50)) {
            const auto victim = std::next(blocks.begin(), random.below(blocks.size()));
            ASSERT_TRUE(owner.release(victim->first));
            blocks.erase(victim);
        }
    }
    for (const auto& [block, contents] : blocks) {
        std::shared_ptr<std::byte> mapped;
        ASSERT_TRUE(other.map(owner.place_of({block, contents.size()}), mapped).ok());
        EXPECT_TRUE(std::equal(contents.begin(), contents.end(), mapped.get()));
        EXPECT_TRUE(owner.release(block));
    }
    ByteVector foreign(8);
    EXPECT_FALSE(owner.place_of(foreign).exists());
    EXPECT_FALSE(owner.release(foreign.data()));
    std::byte* block = nullptr;
    const uint64_t end = ranks[0]->node.claim_heap(0);
    EXPECT_EQ(owner.allocate(SIZE_MAX, 64, block).code(), METHANE_NO_MEMORY);
    EXPECT_EQ(ranks[0]->node.claim_heap(0), end);
}

TEST(Heap, FreedNeighboursMakeRoomForALargerBlock) {
    const auto ranks = join_ranks(1);
    shm::Heap heap(ranks[0]->node);
    std::array<std::byte*, 4> blocks{};
    for (std::byte*& block : blocks) {
        ASSERT_TRUE(heap.allocate(1024, 64, block).ok());
    }
    for (const int index : {0, 2, 1}) {
        heap.release(blocks[index]);
    }
    std::byte* joined = nullptr;
    ASSERT_TRUE(heap.allocate(3072, 64, joined).ok());
    EXPECT_EQ(joined, blocks[0]);
}

TEST(WindowLock, GrantsInOrderAlsoWhenItsCountsWrap) {
    for (const uint64_t start : {uint64_t{0}, uint64_t{UINT32_MAX}, UINT64_MAX, UINT64_MAX << 32}) {
        const std::array tickets{start, start};
        WindowLock lock{};
        std::memcpy(static_cast<void*>(&lock), tickets.data(), sizeof tickets);
        std::vector<WindowLock::Claim> claims;
        for (const Hold hold :
             {Hold::shared, Hold::shared, Hold::exclusive, Hold::shared, Hold::exclusive}) {
            claims.push_back(lock.request(hold));
        }
        ASSERT_EQ(claims.front().ahead, start);
        for (const char* expected : {"yy---", "y---", "y--", "y-", "y"}) {
            std::string marks;
            for (WindowLock::Claim& claim : claims) {
                marks += lock.try_take(claim) ? 'y' : '-';
            }
            EXPECT_EQ(marks, expected) << start;
            lock.release(claims.front().hold);
            claims.erase(claims.begin());
        }
    }
}

TEST(WindowLock, GuestOvertakesAWaitingWriterLateButNeverOneThatHolds) {
    WindowLock lock{};
    auto reader = lock.request(Hold::shared);
    auto writer = lock.request(Hold::exclusive);
    ASSERT_TRUE(lock.try_take(reader));
    const auto overtake = [&](WindowLock::Claim& guest) {
        const Clock::time_point asked = Clock::now();
        while (!lock.try_take(guest) && guest.giving_way()) {
        }
        EXPECT_GT(guest.deadline, asked);
        return lock.try_take(guest);
    };
    auto guest = lock.request(Hold::guest);
    EXPECT_TRUE(overtake(guest));
    lock.release(Hold::shared);
    EXPECT_FALSE(lock.try_take(writer));
    lock.release(Hold::guest);
    EXPECT_TRUE(lock.try_take(writer));
    guest = lock.request(Hold::guest);
    EXPECT_FALSE(overtake(guest));
    lock.release(Hold::exclusive);
    EXPECT_TRUE(lock.try_take(guest));
}

TEST(Exposure, CoversOnlyWhatIsAttached) {
    Exposure exposure;
    for (const int64_t offset : {100, 110, 130}) {
        ASSERT_TRUE(exposure.attach(offset, 10, nullptr).ok());
    }
    EXPECT_EQ(exposure.attach(119, 2, nullptr).code(), METHANE_RMA_ATTACH);
    EXPECT_EQ(exposure.detach(101).code(), METHANE_RMA_ATTACH);
    EXPECT_TRUE(exposure.covers({100, 20, 1, 0}, 0));
    EXPECT_TRUE(exposure.covers({130, 10, 2, -20}, 0));
    EXPECT_FALSE(exposure.covers({100, 20, 1, 0}, 1));
    EXPECT_FALSE(exposure.covers({100, 4, 4, 10}, 0));
    EXPECT_FALSE(exposure.covers({100, 4, 3, INT64_MIN}, 0));
    EXPECT_FALSE(exposure.covers({INT64_MAX, 4, 1, 0}, 0));
    ASSERT_TRUE(exposure.detach(110).ok());
    EXPECT_FALSE(exposure.covers({105, 10, 1, 0}, 0));
}

// A window of one rank over the middle of a buffer, which sends itself packets.
TEST(Window, BadPacketsAreDroppedOrRefusedAndWriteNothing) {
    run_job({.ranks = 1}, [](Rank& rank) {
        ByteVector memory(192);
        methane_win_plan plan{};
        plan.part = {&memory[64], 64, 1};
        plan.hints.get = [](void*, const char*) -> const char* { return nullptr; };
        plan.allgather = [](void*, const void* mine, void* all, int size) {
            std::memcpy(all, mine, size);
            return METHANE_OK;
        };
        const auto window = Founder(rank.device, rank.world, plan).found();
        Courier& courier = Courier::of(rank.device);
        const auto dropped = [&](const Header& header, size_t operands,
                                 std::vector<Stride> list = {}) {
            const uint64_t before = courier.read(METHANE_RMA_PACKETS_DROPPED);
            const ConstBytes strides = std::as_bytes(std::span(list));
            const auto fill = [&](Bytes room) {
                std::ranges::fill(room, std::byte{1});
                copy_bytes(room.data(), bytes_of(header));
                copy_bytes(room.data() + sizeof header, strides);
            };
            EXPECT_TRUE(Courier::Access(courier)->try_send(
                courier.route_to(0), sizeof header + strides.size() + operands, fill));
            courier.poll(true);
            return courier.read(METHANE_RMA_PACKETS_DROPPED) != before;
        };
        const Header good{.kind = Kind::update,
                          .op = METHANE_SUM,
                          .element = METHANE_INT32,
                          .window = window->target(0).window,
                          .size = 8};
        const auto with = [&](auto Header::*field, auto value) {
            Header header = good;
            header.*field = value;
            return header;
        };
        for (const Header& header :
             {with(&Header::kind, Kind{200}), with(&Header::kind, Kind::put),
              with(&Header::kind, Kind::unlock), with(&Header::kind, Kind::answer),
              with(&Header::op, 200), with(&Header::op, METHANE_MINLOC),
              with(&Header::element, 200), with(&Header::rank, 1), with(&Header::rank, -1),
              with(&Header::window, good.window + 1), with(&Header::size, 12),
              with(&Header::strides, UINT32_MAX)}) {
            EXPECT_TRUE(dropped(header, 8));
        }
        const Header strided = with(&Header::strides, 1);
        EXPECT_TRUE(dropped(with(&Header::size, 6), 6));
        EXPECT_TRUE(dropped(strided, 8, {{0, 4, 3, 4}}));
        EXPECT_TRUE(dropped(strided, 8, {{0, 4, (uint64_t{1} << 62) + 2, 0}}));
        // These are well formed, and the origin would hear of the refusal.
        EXPECT_FALSE(dropped(with(&Header::offset, 60), 8));
        EXPECT_FALSE(dropped(with(&Header::offset, -4), 8));
        EXPECT_FALSE(dropped(strided, 8, {{0, 4, 2, 64}}));
        EXPECT_TRUE(memory == ByteVector(192));

        EXPECT_FALSE(dropped(with(&Header::offset, 56), 8));
        EXPECT_EQ(std::ranges::count(memory, std::byte{1}), 8);
        EXPECT_EQ(memory[127], std::byte{1});
    });
}

}  // namespace
}  // namespace methane::test
