// Which algorithm a team takes on which machine, and what becomes of a call that goes wrong.
#include "unit/support/error_of.hpp"
#include "unit/support/team_job.hpp"

namespace methane::test {
namespace {

using shm::Call;
using enum Call::Kind;
using enum BulkPreference;

constexpr size_t kib = 1 << 10;

void perform_on_zeroes(shm::Team& team, const Call& call) {
    ByteVector bytes(2 * team.size() * call.size + 1);
    perform(team, call, bytes.data(), &bytes[team.size() * call.size]);
}

uint64_t steps_of(const Call& call, uint32_t members, unsigned cores) {
    TeamJob job(members, {.machine = machine_with(cores)});
    job.run([&](shm::Team& team) { perform_on_zeroes(team, call); });
    return job.teams.back().step();
}

TEST(TeamAlgorithm, BarrierGoesThroughTheFirstMemberBeyond32WithACoreEach) {
    EXPECT_EQ(steps_of({}, 32, 64), 1U);
    EXPECT_EQ(steps_of({}, 33, 33), 2U);
    EXPECT_EQ(steps_of({}, 33, 32), 1U);
}

TEST(TeamAlgorithm, ShortAllreduceIsSharedOutOnlyAmongManyWithACoreEach) {
    EXPECT_EQ(steps_of({8, 0, allreduce}, 17, 17), 1U);
    EXPECT_EQ(steps_of({8, 0, allreduce}, 18, 18), 2U);
    EXPECT_EQ(steps_of({256, 0, allreduce}, 18, 17), 1U);
    EXPECT_EQ(steps_of({264, 0, allreduce}, 18, 17), 2U);
}

TEST(TeamAlgorithm, UsesSingleCopyAsThisTableSays) {
    struct Row {
        Call call;
        uint32_t members;
        unsigned cores;
        BulkPreference protocol;
        bool by_kernel;
    };
    int number = 0;
    for (const Row& row :
         std::initializer_list<Row>{{{48 * kib - 1, 0, alltoall}, 3, 3, kernel, false},
                                    {{48 * kib, 0, alltoall}, 3, 3, kernel, true},
                                    {{48 * kib, 0, alltoall}, 2, 2, kernel, true},
                                    {{48 * kib, 0, alltoall}, 3, 3, pipeline, false},
                                    {{48 * kib, 0, alltoall}, 9, 2, pipeline, false},
                                    {{48 * kib, 0, alltoall}, 10, 2, pipeline, true},
                                    {{128 * kib, 0, bcast}, 2, 2, kernel, false},
                                    {{128 * kib, 0, allgather}, 2, 2, kernel, false},
                                    {{128 * kib, 0, allreduce}, 2, 2, kernel, false},
                                    {{128 * kib, 0, reduce}, 3, 2, kernel, false}}) {
        std::atomic<bool> by_kernel = false;
        NodePlan plan{.bulk_preference = row.protocol, .machine = machine_with(row.cores)};
        plan.machine.single_copy = [&](auto... /*arguments*/) { return by_kernel = true; };
        TeamJob(row.members, plan).run([&](shm::Team& team) { perform_on_zeroes(team, row.call); });
        EXPECT_EQ(by_kernel, row.by_kernel) << "row " << number;
        ++number;
    }
}

TEST(Team, TakesNothingFromTheBufferOfAMemberThatHasWithdrawn) {
    NodePlan plan{.machine = machine_with(2)};
    std::function<void()> during_copy;
    plan.machine.single_copy = [&](auto... /*arguments*/) {
        during_copy();
        return true;
    };
    TeamJob job(2, plan);
    during_copy = [&] { job.teams[1].withdraw(); };
    job.run([](shm::Team& team) {
        perform_on_zeroes(team, {48 * kib, 0, alltoall});
        EXPECT_FALSE(team.copies_singly());
    });
}

TEST(Team, RootRunsAheadByAllOfItsSlotsOrBuffers) {
    constexpr int slots = apart == 128 ? 14 : 13;
    for (const auto& [size, lead] : {std::pair<size_t, int>(232, slots), {233, 4}}) {
        TeamJob job(2, {});
        for (shm::Team& team : job.teams) {
            for (int call = 0; call < lead; ++call) {
                ByteVector data = team.self() == 0 ? pattern(size, call) : ByteVector(size);
                perform(team, {size, 0, bcast}, nullptr, data.data());
                EXPECT_EQ(data, pattern(size, call));
            }
        }
    }
}

TEST(Team, BcastTellsAReaderOfAnotherSizeAndKeepsToItsBuffer) {
    for (const size_t sent : {100, 100'000}) {
        TeamJob(2, {.machine = machine_with(2)}).run([&](shm::Team& team) {
            ByteVector data = team.self() == 0 ? pattern(sent) : ByteVector(sent);
            const size_t size = team.self() == 0 ? sent : sent / 2;
            EXPECT_EQ(perform(team, {size, 0, bcast}, nullptr, data.data()), sent);
            ByteVector expected = pattern(size);
            expected.resize(sent);
            EXPECT_TRUE(data == expected);
        });
    }
}

TEST(Team, OneMemberInAnotherCallFailsAllOfManyForGood) {
    TeamJob(34, {.machine = machine_with(34)}).run([&](shm::Team& team) {
        const Call call = team.self() == 20 ? Call{8, 0, allgather} : Call{};
        EXPECT_NE(error_of([&] { perform_on_zeroes(team, call); }).code(), METHANE_OK);
        EXPECT_NE(error_of([&] { perform_on_zeroes(team, {}); }).code(), METHANE_OK);
    });
}

TEST(Team, SaysHowTwoCallsDiffer) {
    TeamJob job(2, {});
    perform_on_zeroes(job.teams[1], {16, 0, reduce});
    const Error error = error_of([&] { perform_on_zeroes(job.teams[0], {8, 0, reduce}); });
    EXPECT_EQ(error.code(), METHANE_TRUNCATED);
    EXPECT_STREQ(error.what(),
                 "this rank is in MPI_Reduce of 8 bytes with root 0, but rank 1 of those on this "
                 "node is in MPI_Reduce of 16 bytes with root 0");
}

TEST(Team, AllBlameAMemberThatHasDied) {
    TeamJob job(34, {.machine = machine_with(34)});
    const uint32_t dead = job.teams[0].node_rank(20);
    job.ranks[0]->node.rank(dead).life = shm::Life::dead;
    job.run([&](shm::Team& team) {
        if (team.self() != 20) {
            const Error error = error_of([&] { perform_on_zeroes(team, {}); });
            EXPECT_EQ(error.code(), METHANE_PEER_LOST);
            EXPECT_EQ(error.what(), "lost " + std::to_string(ShmRank::peer_at(dead)));
        }
    });
}

}  // namespace
}  // namespace methane::test
