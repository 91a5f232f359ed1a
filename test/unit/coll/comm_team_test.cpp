// When a communicator gets a team, and what becomes of its memory.
#include "coll/comm_team.hpp"

#include <barrier>

#include "base/opaque_slot.hpp"
#include "unit/support/team_job.hpp"

namespace methane::test {
namespace {

TEST(CommTeam, IsDueOnceAtTheEighthCollectiveOrAnUrgentOne) {
    run_job({}, [](Rank& rank) {
        for (const int urgent : {0, 3}) {
            CommTeam team;
            for (int count = 1; count < 20; ++count) {
                EXPECT_EQ(team.due(rank.device, rank.world, count == urgent),
                          count == (urgent != 0 ? urgent : 8));
            }
            EXPECT_FALSE(team.ready());
        }
    });
}

TEST(CommTeam, WorksOnlyIfAllCouldAttachAndGivesItsMemoryBack) {
    std::barrier<> all(3);
    shm::Heap::Place place{};
    JobPlan plan{.ranks = 3, .machine = machine_with(3)};
    plan.machine.page_size = 64 << 10;
    run_job(plan, [&](Rank& rank) {
        for (const bool all_could : {true, false}) {
            {
                OpaqueSlot<sizeof(CommTeam)> slot;
                CommTeam& team = slot.fill<CommTeam>();
                EXPECT_TRUE(team.due(rank.device, rank.world, true));
                if (rank.self == 0) {
                    place = team.allocate(rank.world);
                }
                all.arrive_and_wait();
                team.attach(rank.world, place);
                all.arrive_and_wait();
                EXPECT_EQ(rank.device.heap().blocks_on_loan(), rank.self == 0 ? 1U : 0U);
                team.commit(all_could, false);
                ASSERT_EQ(slot.fill<CommTeam>().ready(), all_could);
                if (std::array<std::byte, 3> got{}; all_could) {
                    const auto own = static_cast<std::byte>(rank.self + 1);
                    perform(*team.team(), {1, 0, shm::Call::Kind::allgather}, &own, got.data());
                    EXPECT_EQ(got, (std::array{std::byte{1}, std::byte{2}, std::byte{3}}));
                }
            }
            all.arrive_and_wait();
            EXPECT_EQ(rank.device.heap().blocks_on_loan(), 0U);
        }
    });
}

}  // namespace
}  // namespace methane::test
