// The contexts and VCIs of new communicators, and the leftovers of freed ones.
#include "ch4/comm/comm_factory.hpp"

#include <gtest/gtest.h>

#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

using Peers = std::vector<PeerId>;

// One rank of a made-up job of four ranks on two nodes, with three VCIs that reach other nodes.
struct Member {
    using Choice = std::pair<uint32_t, bool>;

    Member(int rank, Vci& any)
        : job([rank] {
              static constexpr std::array node_of{0, 0, 1, 1};
              methane_host host{};
              host.rank = rank;
              host.size = node_of.size();
              host.node_of = node_of.data();
              return host;
          }()),
          directory({1, 2}, rank, job.size, {}),
          factory(job, directory, 3, [this, &any](uint32_t index, bool networked) -> Vci& {
              choice = {index, networked};
              return any;
          }) {}

    Choice choice_for(const Peers& peers, uint32_t vci_hint) {
        const auto group = std::make_shared<const Group>(peers);
        (void)factory.make(group, group, group->rank_of(job.rank), {2, vci_hint}, {2, vci_hint});
        return choice;
    }

    Job job;
    Directory directory;
    CommFactory factory;
    Choice choice;
};

TEST(CommFactory, OnlyCommunicatorsOfOneWorldSpreadOverNetworks) {
    run_job({.ranks = 1}, [](Rank& rank) {
        Member member(0, *rank.world.in.vci);
        EXPECT_EQ(member.choice_for({0, 1}, 5), Member::Choice(5, false));
        EXPECT_EQ(member.choice_for({0, 2}, 5), Member::Choice(2, true));
        EXPECT_EQ(member.choice_for({0, 2}, 6), Member::Choice(0, false));
        const PeerId foreign = member.directory.number({9, 0});
        EXPECT_EQ(member.choice_for({0, foreign}, 5), Member::Choice(0, false));
    });
}

TEST(CommFactory, LeftoverMessageDoesNotMatchOnALaterCommunicator) {
    run_job({.ranks = 1}, [](Rank& rank) {
        const Communicator freed = rank.duplicate_world(2, 0);
        rank.send(freed, pattern(8, 1), 0);
        CommFactory::retire(freed);
        const Communicator later = rank.duplicate_world(2 | 1U << METHANE_GENERATION_SHIFT, 0);
        rank.send(later, pattern(8, 2), 0);
        EXPECT_EQ(rank.receive(later, 8, 0), pattern(8, 2));
    });
}

TEST(CommFactory, RetiringACommunicatorSparesTheFinalBarrier) {
    run_job({.ranks = 1}, [](Rank& rank) {
        // A communicator with context id 0 whose generation happens to be 0.
        Communicator unlucky = rank.world;
        unlucky.in.context = unlucky.out.context = 0;
        Request early;
        unlucky.aim_send(early, {}, 0, 0, offset_of(Space::device));
        Vci::Access(*unlucky.out.vci).send(early, false);
        rank.device.progress().test();
        CommFactory::retire(unlucky);
        EXPECT_NE(Vci::Access(*unlucky.in.vci)->probe(early.envelope), nullptr);
    });
}

}  // namespace
}  // namespace methane::test
