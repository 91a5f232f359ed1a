// The small parts that the algorithms stand on, and the simulator's own model and bound.
#include "coll/selection.hpp"

#include <gtest/gtest.h>

#include "simulator/bound.hpp"
#include "simulator/sampled_data.hpp"
#include "simulator/simulation.hpp"
#include "unit/support/error_of.hpp"

namespace methane::coll {
namespace {

using simulator::Bounds;
using simulator::Machine;

std::string chosen(const Selection& selection, Kind kind, uint64_t size, int ranks = 8) {
    return selection.choose({kind, size, false, Topology(ranks)}).name;
}

std::string complaint_about(const char* overrides) {
    return test::error_of([&] { (void)Selection(overrides); }).what();
}

TEST(Selection, TakesAnAlgorithmForOneCollectiveOrForAll) {
    EXPECT_EQ(chosen({}, METHANE_BCAST, 8), "tree");
    const Selection one("Bcast:Rails");
    EXPECT_EQ(chosen(one, METHANE_BCAST, 8), "rails");
    EXPECT_EQ(chosen(one, METHANE_REDUCE, 8), "tree");
    const Selection all("rails, reduce:tree");
    EXPECT_EQ(chosen(all, METHANE_ALLREDUCE, 8), "rails");
    EXPECT_EQ(chosen(all, METHANE_REDUCE, 1 << 20), "tree");
    EXPECT_EQ(chosen(all, METHANE_SCAN, 8), "doubling");
}

TEST(Selection, PassesOverAnAlgorithmThatWouldNeedTooMuchScratch) {
    const Selection selection("gather:tree");
    EXPECT_EQ(chosen(selection, METHANE_GATHER, 4096), "tree");
    EXPECT_EQ(chosen(selection, METHANE_GATHER, 1 << 20), "direct");
}

TEST(Selection, SaysWhatIsWrongWithASetting) {
    EXPECT_EQ(complaint_about(""), "");
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "must be rails or tree",
                        complaint_about("bcast:ring"));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "must be rails or tree", complaint_about("bcast:"));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "no collective is called",
                        complaint_about("tree,cast:tree"));
}

TEST(Topology, ListsRanksNodeByNodeInTheOrderOfTheirLowest) {
    const Topology topology(std::vector{7, 3, 7, 9, 3, 7});
    EXPECT_EQ(topology.nodes(), 3);
    EXPECT_EQ(topology.smallest_node(), 1);
    EXPECT_EQ(topology.largest_node(), 3);
    EXPECT_FALSE(topology.in_rank_order());
    const std::array order{0, 2, 5, 1, 4, 3};
    const std::array nodes{0, 0, 0, 1, 1, 2};
    for (int position = 0; position < topology.size(); ++position) {
        EXPECT_EQ(topology.rank_at(position), order[position]);
        EXPECT_EQ(topology.position_of(order[position]), position);
        EXPECT_EQ(topology.node_of(order[position]), nodes[position]);
    }
    EXPECT_TRUE(Topology(std::vector{5, 5, 2, 2, 2}).in_rank_order());
    EXPECT_EQ(Topology(4).node_of(3), 3);
}

TEST(Arena, GivesAlignedMemoryThatDoesNotOverlap) {
    BlockPool pool;
    Arena arena;
    std::vector<Bytes> given;
    for (const size_t size : {1, 0, 63, 64, 2048, 2048, 2049, 2048, 2048, 5, 3 << 20, 100}) {
        const Bytes bytes{arena.allocate(pool, size), size};
        EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes.data()) % (size < 64 ? 16 : 64), 0U);
        for (const Bytes earlier : given) {
            EXPECT_TRUE(bytes.data() >= earlier.data() + earlier.size() ||
                        bytes.data() + size <= earlier.data());
        }
        given.push_back(bytes);
    }
    arena.rewind(pool, {});
}

TEST(Arena, ReusesWhatItIsRewoundOver) {
    BlockPool pool;
    Arena arena;
    arena.allocate(pool, 100);
    const Arena::Mark mark = arena.mark();
    const std::byte* small = arena.allocate(pool, 100);
    const std::byte* large = arena.allocate(pool, 100000);
    const size_t peak = pool.peak();
    arena.rewind(pool, mark);
    EXPECT_EQ(arena.allocate(pool, 100), small);
    EXPECT_EQ(arena.allocate(pool, 100000), large);
    EXPECT_EQ(pool.peak(), peak);
    arena.rewind(pool, {});
}

// Rank 0 is the root.
double time_of(const Machine& machine, Kind kind, uint64_t size) {
    simulator::SampledData data(machine.size(), {kind, size / 8});
    simulator::Simulation simulation(machine, {}, &data.trace());
    std::vector<simulator::Part*> parts;
    for (int rank = 0; rank < machine.size(); ++rank) {
        simulation.start(*parts.emplace_back(&simulation.add(rank, data.call(rank), {})));
    }
    EXPECT_FALSE(data.is_right(kind == METHANE_BCAST ? 1 : 0));
    simulation.run();
    double time = 0;
    for (const simulator::Part* part : parts) {
        EXPECT_TRUE(data.is_right(part->rank));
        time = std::max(time, part->end.value_or(-1));
    }
    return time;
}

TEST(Simulation, ChargesWhatTheModelSays) {
    const Machine one_node = Machine::regular(1, 2);
    const Machine two_nodes = Machine::regular(2, 1);
    // Eagerly: overhead and a copy at each end.
    EXPECT_DOUBLE_EQ(time_of(one_node, METHANE_BCAST, 1000), 2 * (100 + 200) + 200);
    EXPECT_DOUBLE_EQ(time_of(two_nodes, METHANE_BCAST, 1000), 2 * (100 + 200) + 1000 + 40);
    EXPECT_DOUBLE_EQ(time_of(one_node, METHANE_REDUCE, 1000), 2 * (100 + 200) + 200 + 200);
    // By rendezvous, until the sender has heard of the end.
    EXPECT_DOUBLE_EQ(time_of(one_node, METHANE_BCAST, 10000), 3 * 100 + 2 * 200 + 2000);
    EXPECT_DOUBLE_EQ(time_of(two_nodes, METHANE_BCAST, 10000), 4 * 100 + 4 * 1000 + 400);
}

TEST(Simulation, HasBoundsThatCanBeWorkedOutByHand) {
    EXPECT_DOUBLE_EQ(Bounds({}, 1, 2).of(METHANE_BARRIER, 0).time, 400);
    EXPECT_DOUBLE_EQ(Bounds({}, 4, 1).of(METHANE_BARRIER, 0).time, 1400);
    // The first rank sends to both ranks of the other node, and then to its neighbour.
    EXPECT_DOUBLE_EQ(Bounds({}, 2, 2).of(METHANE_BARRIER, 0).time, 1300);
    EXPECT_DOUBLE_EQ(Bounds({}, 2, 1).of(METHANE_BCAST, 25000).time, 1200 + 1000);
    EXPECT_DOUBLE_EQ(Bounds({}, 1, 2).of(METHANE_ALLREDUCE, 10000).time, 3 * 2000.0 / 2);
}

TEST(Simulation, NeverBeatsItsBounds) {
    for (const auto& [nodes, node_size] : {std::pair{1, 3}, {2, 1}, {5, 1}, {3, 4}}) {
        const Bounds bounds({}, nodes, node_size);
        for (const Kind kind : {METHANE_BCAST, METHANE_REDUCE, METHANE_ALLREDUCE, METHANE_ALLGATHER,
                                METHANE_ALLTOALL, METHANE_REDUCE_SCATTER_BLOCK}) {
            for (const uint64_t size : {8, 200000}) {
                EXPECT_GE(time_of(Machine::regular(nodes, node_size), kind, size),
                          bounds.of(kind, size).time)
                    << name_of(kind) << " of " << size << " on " << nodes << " of " << node_size;
            }
        }
    }
}

}  // namespace
}  // namespace methane::coll
