// Every algorithm on made-up machines, against the results that MPI defines.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <set>

#include "coll/pattern/pieces.hpp"
#include "simulator/sampled_data.hpp"
#include "simulator/simulation.hpp"
#include "unit/support/error_of.hpp"
#include "unit/support/random.hpp"

namespace methane::coll {
namespace {

using simulator::Arithmetic;
using simulator::Case;
using simulator::Machine;
using simulator::Model;
using simulator::Part;
using simulator::RealData;
using simulator::Simulation;
using test::Random;

constexpr uint64_t kib = 1024;
constexpr Kinds block_for_each_rank = allgathers | alltoalls | reduce_scatters | gathers | scatters;

// Mostly, no send ends before its receive has begun, so whatever can deadlock does.
Model model_for(Random& random) { return {.eager_limit = random.percent(70) ? -1 : 8192}; }

// One collective on all ranks.
struct Collective {
    Collective(Simulation& simulation, const Machine& machine, const Case& own,
               const Selection& selection = {}, bool persistent = false)
        : chosen(own), data(machine, own) {
        for (int rank = 0; rank < machine.size(); ++rank) {
            parts.push_back(&simulation.add(rank, data.call(rank), selection, persistent));
        }
    }

    [[nodiscard]] Error error_on(int rank) const {
        return test::error_of([&] {
            parts[rank]->check([](PeerId peer) { return "lost " + std::to_string(peer); });
        });
    }
    [[nodiscard]] bool has_ended() const {
        return std::ranges::all_of(parts, [](const Part* part) { return part->end.has_value(); });
    }
    [[nodiscard]] bool is_right_on(int rank) {
        const RealData::Packed result = data.result(rank);
        const RealData::Packed expected = data.expected(rank);
        return result.size() == expected.size() &&
               (result.empty() || std::memcmp(result.data(), expected.data(), result.size()) == 0);
    }
    void check() {
        ASSERT_TRUE(has_ended()) << name_of(chosen.kind) << " hangs";
        for (const Part* part : parts) {
            ASSERT_EQ(error_on(part->rank).code(), METHANE_OK) << error_on(part->rank).what();
            ASSERT_TRUE(is_right_on(part->rank)) << name_of(chosen.kind) << ", rank " << part->rank;
        }
    }

    const Case chosen;
    RealData data;
    std::vector<Part*> parts;
};

// A communicator whose ranks start at random times, and whose messages overtake each other.
struct Job {
    Job(Machine own, Random& random_own) : Job(std::move(own), random_own, model_for(random_own)) {}
    Job(Machine own, Random& random_own, const Model& model)
        : machine(std::move(own)), random(random_own), simulation(machine, model) {
        simulation.network().delay_randomly(random.below(1 << 30));
    }

    Collective& add(const Case& chosen, const Selection& selection = {}, bool persistent = false) {
        return collectives.emplace_back(simulation, machine, chosen, selection, persistent);
    }
    void run(bool in_any_order = false) {
        for (int rank = 0; rank < machine.size(); ++rank) {
            const double delay = random.below(20000);
            for (Collective& collective : collectives) {
                simulation.start(*collective.parts[rank],
                                 in_any_order ? random.below(20000) : delay);
            }
        }
        simulation.run();
    }
    void run_and_check(bool in_any_order = false) {
        run(in_any_order);
        for (Collective& collective : collectives) {
            collective.check();
        }
        EXPECT_EQ(simulation.network().unmatched(), 0U);
    }

    const Machine machine;
    Random& random;
    Simulation simulation;
    std::deque<Collective> collectives;
};

// Its nodes may be uneven, and its ranks dealt round them or shuffled.
Machine made_up(Random& random, int nodes, int node_size) {
    Machine machine;
    const bool uneven = random.percent(40);
    const uint32_t order = random.below(4);
    for (int node = 0; node < nodes; ++node) {
        machine.nodes.insert(machine.nodes.end(), uneven ? 1 + random.below(node_size) : node_size,
                             node);
    }
    for (int rank = 0; rank < machine.size(); ++rank) {
        if (order == 0) {
            machine.nodes[rank] = rank % nodes;
        } else if (order == 1) {
            std::swap(machine.nodes[rank], machine.nodes[random.below(rank + 1)]);
        }
        machine.domains.push_back(static_cast<int>(random.below(3)));
    }
    return machine;
}

// As nodes, and ranks on each.
using Shapes = std::vector<std::pair<int, int>>;
const Shapes small_shapes{{1, 1}, {1, 2}, {1, 5}, {2, 1}, {2, 3}, {3, 2}, {4, 4}, {5, 1}, {11, 1}};
const Shapes large_shapes{{1, 16}, {1, 37}, {2, 35}, {3, 19}, {7, 5}, {13, 3}, {23, 2}, {67, 1}};

Machine made_up(Random& random, const Shapes& shapes) {
    const auto [nodes, node_size] = shapes[random.below(shapes.size())];
    return made_up(random, nodes, node_size);
}

// Each rank's larger buffer has about `size` bytes.
Case made_up(Random& random, const Machine& machine, Kind kind, uint64_t size) {
    const bool by_host = among(kind, reductions) && random.percent(40);
    const Arithmetic arithmetic = by_host ? Arithmetic::matrix_product : Arithmetic::integer_sum;
    const uint64_t blocks = among(kind, block_for_each_rank) ? machine.size() : 1;
    return {.kind = kind,
            .count = divide_up(size, blocks * unit_of(arithmetic)),
            .root = static_cast<int>(random.below(machine.size())),
            .arithmetic = arithmetic,
            .in_place = random.percent(40),
            .strided = random.percent(size <= 16 * kib ? 40 : 10),
            .seed = random.below(1 << 30)};
}

std::vector<Kind> kinds_in(Kinds kinds) {
    std::vector<Kind> all;
    for (int kind = 0; kind < METHANE_COLLECTIVE_KINDS; ++kind) {
        if (among(static_cast<Kind>(kind), kinds)) {
            all.push_back(static_cast<Kind>(kind));
        }
    }
    return all;
}

Kind any_of(Random& random, Kinds kinds) {
    const std::vector<Kind> all = kinds_in(kinds);
    return all[random.below(all.size())];
}

// --gtest_random_seed gives other machines and cases.
Random random_for(uint64_t test) { return Random(mix(test, GTEST_FLAG_GET(random_seed))); }

class EachAlgorithm : public testing::TestWithParam<size_t> {
protected:
    // Whether the table would let it do this at all.
    [[nodiscard]] bool is_able(const Machine& machine, Kind kind, uint64_t size) const {
        const Topology topology(machine.nodes);
        return &selection.choose({kind, size, false, topology}) == &algorithm;
    }
    // Another of the same shape may do, if this one does not.
    Machine machine_of(std::pair<int, int> shape) {
        Machine machine = made_up(random, shape.first, shape.second);
        return is_able(machine, kinds_in(algorithm.kinds).front(), 8)
                   ? machine
                   : Machine::regular(shape.first, shape.second);
    }
    void try_on(std::pair<int, int> shape, uint64_t size) {
        SCOPED_TRACE(testing::Message()
                     << shape.first << " nodes of " << shape.second << ", " << size << " bytes");
        Job job(machine_of(shape), random);
        job.add(made_up(random, job.machine, any_of(random, algorithm.kinds), size), selection);
        job.run_and_check();
    }

    const Algorithm& algorithm = algorithms()[GetParam()];
    const Selection selection{algorithm.name};
    Random random = random_for(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, EachAlgorithm, testing::Range(size_t{0}, algorithms().size()),
                         [](const testing::TestParamInfo<size_t>& info) {
                             const Algorithm& algorithm = algorithms()[info.param];
                             return std::string(name_of(kinds_in(algorithm.kinds).front())) + "_" +
                                    algorithm.name;
                         });

TEST_P(EachAlgorithm, CanBeForced) {
    for (const Kind kind : kinds_in(algorithm.kinds)) {
        EXPECT_TRUE(is_able(Machine::regular(3, 2), kind, 8)) << name_of(kind);
    }
}

TEST_P(EachAlgorithm, IsRightOnFewRanks) {
    for (const auto& shape : small_shapes) {
        for (const uint64_t limit : {uint64_t{1}, uint64_t{100}, 2 * kib, 20 * kib}) {
            try_on(shape, random.below(limit));
        }
    }
}

TEST_P(EachAlgorithm, IsRightOnManyRanks) {
    for (const auto& shape : large_shapes) {
        try_on(shape, 1 + random.below(random.percent(50) ? 500 : 9 * kib));
    }
}

TEST_P(EachAlgorithm, IsRightForLongData) {
    try_on({13, 2}, 64 * kib + random.below(64));
    try_on({2, 18}, 32 * kib + random.below(40 * kib));
    try_on(small_shapes[random.below(6)], max_uncut - 12 + random.below(24));
    try_on({3, 1}, 5 * max_uncut + random.below(kib));
}

TEST_P(EachAlgorithm, EndsOnAllRanksIfOneIsLost) {
    int noticed = 0;
    for (int round = 0; round < 6; ++round) {
        Job job(machine_of(small_shapes[2 + round]), random);
        const uint64_t size = round % 3 == 0 ? 40 * kib : 300;
        Collective& collective =
            job.add(made_up(random, job.machine, any_of(random, algorithm.kinds), size), selection);
        const int lost = round == 0 ? collective.chosen.root
                                    : static_cast<int>(random.below(job.machine.size()));
        job.simulation.disconnect(lost, round < 3 ? 0 : random.below(60000));
        job.run();
        ASSERT_TRUE(collective.has_ended());
        for (int rank = 0; rank < job.machine.size(); ++rank) {
            const ErrorCode error = collective.error_on(rank).code();
            EXPECT_TRUE(error == METHANE_OK ? collective.is_right_on(rank)
                                            : error == METHANE_PEER_LOST)
                << "round " << round << ", rank " << rank << ": " << error;
            noticed += error == METHANE_PEER_LOST ? 1 : 0;
        }
    }
    EXPECT_GT(noticed, 0);
}

// These numbers of leaders are no product of small radices, and the leaders stand apart on a node.
TEST(Algorithms, LeadersThatPairOffFindEachOther) {
    Random random = random_for(105);
    for (const auto& [kind, nodes, node_size] : {std::tuple(METHANE_ALLGATHER, 11, 22),
                                                 {METHANE_REDUCE_SCATTER_BLOCK, 13, 27},
                                                 {METHANE_ALLREDUCE, 81, 22}}) {
        Job job(Machine::regular(nodes, node_size), random);
        job.add({kind, 1}, Selection("leaders"));
        job.run_and_check();
    }
}

TEST(Algorithms, NoRankLeavesABarrierBeforeTheLastHasEntered) {
    Random random = random_for(100);
    for (const Algorithm& algorithm : algorithms()) {
        for (int round = 0; round < 8 && among(METHANE_BARRIER, algorithm.kinds); ++round) {
            Machine machine = made_up(random, round % 2 == 0 ? small_shapes : large_shapes);
            machine.split = round < 6 ? 0 : static_cast<int>(random.below(machine.size()));
            Job job(machine, random);
            Collective& barrier = job.add({METHANE_BARRIER}, Selection(algorithm.name));
            const auto late = static_cast<int>(random.below(machine.size()));
            for (Part* part : barrier.parts) {
                job.simulation.start(*part, part->rank == late ? 1e9 : 0);
            }
            job.simulation.run();
            for (const Part* part : barrier.parts) {
                ASSERT_GE(part->end.value_or(0), 1e9) << algorithm.name << ", rank " << part->rank;
            }
        }
    }
}

TEST(Algorithms, ServeIntercommunicators) {
    Random random = random_for(101);
    const Shapes shapes{{1, 2}, {2, 1}, {1, 7}, {3, 3}, {5, 4}};
    for (const Kind kind : kinds_in(~(scans | neighborhoods))) {
        for (const uint64_t size : {uint64_t{0}, uint64_t{8}, uint64_t{700}, 9 * kib, 70 * kib}) {
            const auto [nodes, node_size] = shapes[random.below(size > 9 * kib ? 4 : 5)];
            Machine machine = made_up(random, nodes, node_size);
            machine = machine.size() > 1 ? machine : Machine::regular(1, 2);
            machine.split = 1 + static_cast<int>(random.below(machine.size() - 1));
            Job job(machine, random);
            job.add(made_up(random, machine, kind, size));
            job.run_and_check();
        }
    }
}

TEST(Algorithms, ReduceBetweenGroupsInSeveralParts) {
    Random random = random_for(102);
    for (const Kind kind : {METHANE_ALLREDUCE, METHANE_REDUCE_SCATTER_BLOCK}) {
        Machine machine = Machine::regular(1, 3);
        machine.split = 1;
        Job job(machine, random);
        job.add({kind, (kind == METHANE_ALLREDUCE ? 2100 : 1050) * kib / 8});
        job.run_and_check();
    }
}

TEST(Algorithms, KeepDozensOfPendingOperationsApart) {
    Random random = random_for(103);
    for (int round = 0; round < 3; ++round) {
        Job job(made_up(random, 3, 2 + round), random);
        for (int index = 0; index < 3 * Context::lanes; ++index) {
            const uint64_t size = random.below(index % 12 == 0 ? 80 * kib : 600);
            job.add(made_up(random, job.machine, any_of(random, ~Kinds{0}), size));
        }
        job.run_and_check();
    }
}

TEST(Algorithms, RestartPersistentOperationsInAnyOrder) {
    Random random = random_for(104);
    Job job(made_up(random, 3, 3), random);
    for (const Kind kind : kinds_in(~Kinds{0})) {
        job.add(made_up(random, job.machine, kind, kind % 3 == 0 ? 66 * kib : 200), {}, true);
    }
    for (uint64_t round = 0; round < 3; ++round) {
        for (Collective& collective : job.collectives) {
            collective.data.fill(round);
        }
        job.run_and_check(true);
    }
}

// All of the result, for each rank.
std::vector<RealData::Packed> rounded_sums(const Machine& machine, const Case& chosen,
                                           const Algorithm& algorithm, Random& random) {
    Job job(machine, random);
    Collective& collective = job.add(chosen, Selection(algorithm.name));
    job.run();
    EXPECT_TRUE(collective.has_ended());
    std::vector<RealData::Packed> results;
    for (int rank = 0; rank < machine.size(); ++rank) {
        const RealData::Packed& result = results.emplace_back(collective.data.result(rank));
        const RealData::Packed expected = collective.data.expected(rank);
        for (size_t offset = 0; offset < result.size(); offset += 8 * 7) {
            EXPECT_NEAR(reinterpret_cast<const double&>(result[offset]),
                        reinterpret_cast<const double&>(expected[offset]), 1e-10);
        }
    }
    return results;
}

TEST(Algorithms, RoundAlikeOnAllRanksAndInEveryRun) {
    Random random = random_for(105);
    for (const Algorithm& algorithm : algorithms()) {
        for (int round = 0; round < 3 && (algorithm.kinds & reductions) != 0; ++round) {
            const Machine machine = made_up(random, large_shapes);
            const Kind kind = any_of(random, algorithm.kinds & reductions);
            const Case chosen{kind, among(kind, reduce_scatters) ? 3U : 50U,
                              static_cast<int>(random.below(machine.size())),
                              Arithmetic::rounded_sum};
            const auto results = rounded_sums(machine, chosen, algorithm, random);
            EXPECT_TRUE(results == rounded_sums(machine, chosen, algorithm, random));
            if (kind == METHANE_ALLREDUCE) {
                EXPECT_EQ(std::ranges::count(results, results.front()), machine.size());
            }
        }
    }
}

TEST(Algorithms, AddInRankOrderOnOneNodeOfUpTo16Ranks) {
    Random random = random_for(106);
    for (const Algorithm& algorithm : algorithms()) {
        for (const Kind kind :
             kinds_in(algorithm.kinds & kinds_of(METHANE_REDUCE, METHANE_ALLREDUCE))) {
            for (const int ranks : {3, 4, 5, 9, 16}) {
                Job job(made_up(random, 1, ranks), random);
                for (const uint64_t count : {20, 1200}) {
                    job.add({kind, count, static_cast<int>(random.below(job.machine.size())),
                             Arithmetic::rounded_sum, random.percent(50)},
                            Selection(algorithm.name));
                }
                job.run_and_check();
            }
        }
    }
}

// Rank 4 of 6 is in the second case, and the others in the first. Returns what all ranks say.
std::string complaints(const Case& usual, const Case& odd, uint64_t seed) {
    Random random = random_for(seed);
    Job job(Machine::regular(3, 2), random);
    RealData odd_data(job.machine, odd);
    Collective& collective = job.add(usual);
    collective.parts[4] = &job.simulation.add(4, odd_data.call(4), {});
    job.run();
    EXPECT_TRUE(collective.has_ended());
    std::string said;
    for (int rank = 0; rank < job.machine.size(); ++rank) {
        EXPECT_NE(collective.error_on(rank).code(), METHANE_OK) << "rank " << rank;
        said += collective.error_on(rank).what() + std::string("\n");
    }
    return said;
}

TEST(Algorithms, FailOnAllRanksIfOneDisagrees) {
    const auto expect = [](const Case& usual, const Case& odd, const char* words) {
        for (uint64_t seed = 107; seed < 110; ++seed) {
            EXPECT_PRED_FORMAT2(testing::IsSubstring, words, complaints(usual, odd, seed));
        }
    };
    expect({METHANE_ALLREDUCE}, {METHANE_BARRIER}, "is in MPI_Barrier");
    expect({METHANE_ALLREDUCE, 1}, {METHANE_ALLREDUCE, 2}, "bytes, but this rank expects");
    expect({METHANE_ALLREDUCE, 9000}, {METHANE_ALLREDUCE, 9001}, "with another size");
    expect({METHANE_ALLGATHER, 1}, {METHANE_ALLGATHER, 2}, "with another size");
}

struct Costs {
    simulator::Traffic between_nodes;
    size_t scratch;
};

// Only samples move, so size costs no time.
Costs costs_of(const Machine& machine, Kind kind, uint64_t count) {
    simulator::SampledData data(machine.size(), {kind, count, machine.size() / 2});
    Simulation simulation(machine, {}, &data.trace());
    for (int rank = 0; rank < machine.size(); ++rank) {
        simulation.start(simulation.add(rank, data.call(rank), {}));
    }
    simulation.run();
    for (int rank = 0; rank < machine.size(); ++rank) {
        EXPECT_TRUE(data.is_right(rank)) << name_of(kind) << ", rank " << rank;
    }
    return {simulation.network().between_nodes(), simulation.peak_scratch()};
}

TEST(Algorithms, NeedNoMoreScratchForLongerData) {
    const Machine machine = Machine::regular(3, 2);
    for (const Kind kind : {METHANE_BCAST, METHANE_REDUCE, METHANE_ALLREDUCE, METHANE_ALLGATHER,
                            METHANE_ALLTOALL, METHANE_REDUCE_SCATTER_BLOCK, METHANE_SCAN}) {
        const uint64_t count = 18 * kib * kib / 8 / (among(kind, block_for_each_rank) ? 6 : 1);
        const size_t scratch = costs_of(machine, kind, count).scratch;
        EXPECT_LE(scratch, 8 * kib * kib) << name_of(kind);
        EXPECT_LE(costs_of(machine, kind, 3 * count).scratch, scratch) << name_of(kind);
    }
}

TEST(Algorithms, ReachEveryNodeOnceInEachOfTheirDisjointTrees) {
    constexpr uint64_t size = 128 * kib;
    for (int nodes = 3; nodes < 24; ++nodes) {
        const Machine machine = Machine::regular(nodes, nodes % 5 == 0 ? 1 : 2);
        if (machine.size() > 4) {
            EXPECT_EQ(costs_of(machine, METHANE_BCAST, size / 8).between_nodes.bytes,
                      (nodes - 1) * size);
        }
        EXPECT_LE(costs_of(machine, METHANE_REDUCE, size / 8).between_nodes.bytes,
                  (nodes - 1) * size * 11 / 10);
    }
}

TEST(Algorithms, CrossBetweenFourNodesOfFourNoMoreThanTheyMust) {
    Machine dealt = Machine::regular(4, 4);
    for (int rank = 0; rank < dealt.size(); ++rank) {
        dealt.nodes[rank] = rank % 4;
    }
    for (const Machine& machine : {Machine::regular(4, 4), dealt}) {
        for (const Kind kind : {METHANE_BARRIER, METHANE_ALLREDUCE, METHANE_ALLGATHER,
                                METHANE_ALLTOALL, METHANE_REDUCE_SCATTER_BLOCK}) {
            EXPECT_LE(costs_of(machine, kind, 1).between_nodes.messages, 12U) << name_of(kind);
        }
        // In blocks, the least that must cross.
        for (const auto& [kind, least] : {std::pair{METHANE_BCAST, 3},
                                          {METHANE_REDUCE, 3},
                                          {METHANE_ALLREDUCE, 6},
                                          {METHANE_ALLGATHER, 48},
                                          {METHANE_REDUCE_SCATTER_BLOCK, 48},
                                          {METHANE_ALLTOALL, 192}}) {
            for (const uint64_t block : {256 * kib, 256 * kib / (least < 48 ? 1 : 16)}) {
                const uint64_t bytes = costs_of(machine, kind, block / 8).between_nodes.bytes;
                EXPECT_GE(bytes, least * block) << name_of(kind);
                EXPECT_LE(bytes, least * block * 11 / 10) << name_of(kind);
            }
        }
    }
}

}  // namespace
}  // namespace methane::coll
