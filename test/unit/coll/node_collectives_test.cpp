// The collectives of a node against a plain oracle, on machines that are made up.
#include <set>

#include "unit/support/team_job.hpp"

namespace methane::test {
namespace {

using shm::Call;
using enum Call::Kind;

constexpr size_t kib = 1 << 10;
constexpr size_t mib = 1 << 20;

// All inputs are cut from this. Magnitudes differ, so a sum in another order has other bits.
const std::vector<double>& terms() {
    static const std::vector<double> all = [] {
        std::vector<double> made(9 * mib / sizeof(double));
        double* term = made.data();
        for (uint64_t index = 0, end = made.size(); index < end; ++index) {
            const uint64_t word = mix(1, index);
            term[index] = static_cast<double>(static_cast<int64_t>(word) >> word % 40) / 3;
        }
        return made;
    }();
    return all;
}

// One call, and what each member must have after it.
class Case {
public:
    Case(const Call& call, bool in_place, uint32_t members, size_t number)
        : call_(call), in_place_(in_place), members_(members), number_(number) {
        if (call.kind == reduce || call.kind == allreduce) {
            const size_t count = call.size / sizeof(double);
            sum_.assign(terms_of(0), terms_of(0) + count);
            double* sum = sum_.data();
            for (uint32_t member = 1; member < members; ++member) {
                const double* term = terms_of(member);
                for (size_t index = 0; index < count; ++index) {
                    sum[index] += term[index];
                }
            }
        }
    }

    void check(shm::Team& team) const {
        const uint32_t self = team.self();
        const ByteVector expected = result_of(self);
        constexpr size_t margin = 64;
        const size_t size = expected.size();
        ByteVector room(margin + size + margin);
        std::byte* out = &room[margin];
        const std::byte* in = input_of(self);
        if (call_.kind == bcast ? self == call_.root : in_place_ && size != 0) {
            std::byte* place = out + (call_.kind == allgather ? self * call_.size : 0);
            std::memcpy(place, in, call_.kind == alltoall ? size : call_.size);
            in = place;
        }
        EXPECT_EQ(perform(team, call_, in, out), call_.size);
        constexpr std::array<std::byte, margin> zeroes{};
        EXPECT_TRUE((size == 0 || std::memcmp(out, expected.data(), size) == 0) &&
                    std::memcmp(out - margin, zeroes.data(), margin) == 0 &&
                    std::memcmp(out + size, zeroes.data(), margin) == 0)
            << "member " << self << ", kind " << static_cast<int>(call_.kind) << ", " << call_.size
            << " bytes, root " << call_.root << (in_place_ ? ", in place" : "");
    }

private:
    // Each case has other bytes, so that stale ones show.
    [[nodiscard]] const double* terms_of(uint32_t member) const {
        return &terms()[member * 1009 + number_ % 997];
    }
    [[nodiscard]] const std::byte* input_of(uint32_t member) const {
        return reinterpret_cast<const std::byte*>(terms_of(member));
    }

    [[nodiscard]] ByteVector result_of(uint32_t self) const {
        const size_t size = call_.size;
        ByteVector result;
        result.reserve(call_.kind >= allgather ? members_ * size : size);
        const auto add = [&](const std::byte* bytes) {
            result.insert(result.end(), bytes, bytes + size);
        };
        if (call_.kind == bcast) {
            add(input_of(call_.root));
        } else if (call_.kind == allreduce || (call_.kind == reduce && self == call_.root)) {
            add(reinterpret_cast<const std::byte*>(sum_.data()));
        }
        for (uint32_t member = 0; call_.kind >= allgather && member < members_; ++member) {
            add(input_of(member) + (call_.kind == alltoall ? self * size : 0));
        }
        return result;
    }

    Call call_;
    bool in_place_;
    uint32_t members_;
    size_t number_;
    std::vector<double> sum_;
};

// Where a collective changes its algorithm, or takes one more piece or lap.
std::vector<size_t> thresholds(Call::Kind kind, size_t members) {
    constexpr size_t slot = sizeof(shm::InlineSlot::bytes);
    constexpr size_t buffer = shm::CollectiveSegment::buffer_size;
    const size_t others = members - 1;
    switch (kind) {
        case bcast:
            return {slot, 8 * kib, 4 * buffer};
        case allgather:
            return {slot, buffer, 4 * buffer};
        case alltoall:
            return {slot / others, buffer / others / 64 * 64, 48 * kib, 128 * kib};
        default:
            return {slot,
                    256,
                    4096 / others,
                    buffer / 2,
                    buffer / members / 64 * 64 * members,
                    128 * kib,
                    4 * buffer};
    }
}

enum class Kernel { copies, refuses, refuses_later };

struct Shape {
    const char* name;
    uint32_t members;
    unsigned cores;
    BulkPreference protocol = BulkPreference::kernel;
    Kernel kernel = Kernel::copies;
    Processor processor{};
    bool membarrier = true;
    size_t page_size = 4 * kib;
    unsigned numa_domains = 1;
};

void PrintTo(const Shape& shape, std::ostream* out) { *out << shape.name; }

class NodeCollectives : public testing::TestWithParam<Shape> {
protected:
    NodePlan plan() {
        NodePlan plan{.bulk_preference = shape.protocol, .machine = machine_with(shape.cores)};
        plan.machine.processor = shape.processor;
        plan.machine.membarrier &= shape.membarrier;
        plan.machine.page_size = shape.page_size;
        plan.machine.single_copy = [this](pid_t process, Bytes here, std::byte* there,
                                          bool reading) {
            const int allowed = shape.kernel == Kernel::refuses_later ? 3 : 0;
            return (shape.kernel == Kernel::copies || copies++ < allowed) &&
                   copy_in_process(process, here, there, reading);
        };
        plan.adjust = [this](Machine& machine, unsigned rank) {
            bind_to_domain(machine, rank % shape.numa_domains, shape.cores / shape.numa_domains);
        };
        return plan;
    }

    void add(Call::Kind kind, size_t size, uint32_t root, bool in_place) {
        cases.emplace_back(Call{size, static_cast<uint16_t>(root), kind}, in_place, shape.members,
                           cases.size());
    }

    // A small team tries each root at each size. In a large one, roots take turns.
    void add_sizes_of(Call::Kind kind) {
        const size_t unit = kind == reduce || kind == allreduce ? sizeof(double) : 1;
        const bool rooted = kind == bcast || kind == reduce;
        const size_t blocks = shape.members * (kind >= allgather ? shape.members : 1);
        std::set<size_t> sizes{0};
        for (const size_t threshold : thresholds(kind, shape.members)) {
            if (const size_t at = threshold / unit * unit; at * blocks <= 4500 * kib) {
                sizes.insert({at - unit, at, at + unit});
            }
        }
        for (const size_t size : sizes) {
            if (shape.members > 8) {
                add(kind, size, rooted ? cases.size() * 7 % shape.members : 0,
                    cases.size() % 2 != 0);
                continue;
            }
            for (uint32_t root = 0; root < (rooted ? shape.members : 1); ++root) {
                add(kind, size, root, false);
                if (kind != bcast) {
                    add(kind, size, root, true);
                }
            }
        }
    }

    // Nothing but the collectives keeps the members in step, so some run ahead.
    void check_all() {
        job.run([&](shm::Team& team) {
            for (const Case& each : cases) {
                each.check(team);
            }
        });
    }

    const Shape& shape = GetParam();
    std::atomic<int> copies = 0;
    TeamJob job{shape.members, plan()};
    std::vector<Case> cases;
};

TEST_P(NodeCollectives, AgreeWithTheOracleAroundEachThreshold) {
    for (const Call::Kind kind : {allreduce, bcast, alltoall, reduce, allgather}) {
        add_sizes_of(kind);
        add(barrier, 0, 0, false);
    }
    check_all();
}

TEST_P(NodeCollectives, AgreeWithTheOracleForEveryRoot) {
    for (uint32_t root = 0; root < shape.members; ++root) {
        add(bcast, root % 2 == 0 ? 8 : 300, root, false);
        add(reduce, root % 2 == 0 ? 304 : 8, root, root % 3 == 0);
    }
    check_all();
}

// Of a scan or a reduce-scatter, in which a member's result has `count` elements.
void check_sums(shm::Team& team, coll::Kind kind, size_t count, bool in_place) {
    const bool scatters = kind == METHANE_REDUCE_SCATTER_BLOCK;
    const auto terms_of = [&](uint32_t member) { return &terms()[member * 1009 + count % 997]; };
    const double* own = terms_of(team.self());
    const std::vector<double> in(own, own + count * (scatters ? team.size() : 1));
    std::vector<double> out = in_place ? in : std::vector<double>(count);
    const uint32_t members = scatters ? team.size() : team.self() + (kind == METHANE_SCAN ? 1 : 0);
    std::vector<double> expected = out;
    for (uint32_t member = 0; member < members; ++member) {
        const double* term = terms_of(member) + (scatters ? team.self() * count : 0);
        for (size_t index = 0; index < count; ++index) {
            expected[index] = member == 0 ? term[index] : expected[index] + term[index];
        }
    }
    coll::Call call{};
    call.kind = kind;
    call.in.whole =
        coll::buffer_at(reinterpret_cast<const std::byte*>((in_place ? out : in).data()),
                        in.size() * sizeof(double));
    call.in.each = count * sizeof(double);
    call.out.whole = coll::buffer_at(reinterpret_cast<std::byte*>(out.data()), call.in.each);
    call.reduction = {METHANE_SUM, METHANE_FLOAT64, sizeof(double), true, nullptr, 0, 0};
    shm::perform(team, call);
    EXPECT_TRUE(out == expected) << "member " << team.self() << ", kind " << kind << ", " << count
                                 << (in_place ? " in place" : "");
}

// The last count takes more pieces than there are buffers.
TEST_P(NodeCollectives, ScanAndReduceScatterInTheOrderOfTheRanks) {
    job.run([&](shm::Team& team) {
        for (const coll::Kind kind : {METHANE_SCAN, METHANE_REDUCE_SCATTER_BLOCK, METHANE_EXSCAN}) {
            const size_t blocks = kind == METHANE_REDUCE_SCATTER_BLOCK ? team.size() : 1;
            const size_t many = team.size() > 8 ? 31 : 40'001 / blocks;
            for (const size_t count : {size_t{1}, size_t{29}, size_t{30}, many}) {
                check_sums(team, kind, count, false);
                check_sums(team, kind, count, true);
            }
        }
    });
}

// The blocks lie in reverse order. Some are empty, and one takes more pieces than there are
// buffers.
TEST_P(NodeCollectives, AllgatherBlocksOfDifferentSizes) {
    const auto* bytes = reinterpret_cast<const std::byte*>(terms().data());
    job.run([&](shm::Team& team) {
        const int members = static_cast<int>(team.size());
        for (const size_t longest : {size_t{0}, size_t{232}, size_t{233}, 256 * kib + 1}) {
            ByteVector expected;
            ByteVector out(longest + members * size_t{200});
            std::vector<methane_block> blocks(members);
            for (int member = members - 1; member >= 0; --member) {
                const size_t size = std::min(longest, member == 1 ? longest : member % 3 * 100UL);
                blocks[member] = {&out[expected.size()], size, nullptr};
                expected.insert(expected.end(), bytes + member, bytes + member + size);
            }
            expected.resize(out.size());
            coll::Call call{};
            call.kind = METHANE_ALLGATHERV;
            call.in.whole = coll::buffer_at(bytes + team.self(), blocks[team.self()].size);
            call.out = {{}, 0, blocks.data(), members};
            shm::perform(team, call);
            EXPECT_TRUE(out == expected) << "member " << team.self() << ", " << longest;
        }
    });
}

// The root's neighbour has the one long block, so that the part ends at the limit or just past it.
TEST_P(NodeCollectives, ScatterWhatFitsInOnePart) {
    const auto* bytes = reinterpret_cast<const std::byte*>(terms().data());
    job.run([&](shm::Team& team) {
        const size_t members = team.size();
        const size_t limit = std::min((members - 1) * 4 * kib, 64 * kib - 4 * members);
        size_t turn = 0;
        for (const size_t others : {size_t{0}, size_t{200}, limit, limit + 1, size_t{300}, limit}) {
            const size_t root = turn++ * 5 % members;
            const size_t each = std::min<size_t>(others, 3);
            std::vector<methane_block> blocks;
            for (size_t member = 0; member < members; ++member) {
                const bool takes_rest = member == (root + 1) % members;
                blocks.push_back({const_cast<std::byte*>(bytes + turn + 7 * member),
                                  takes_rest ? others - (members - 2) * each : each, nullptr});
            }
            const methane_block& own = blocks[team.self()];
            ByteVector out(own.size + 1);
            ByteVector expected = out;
            coll::Call call{};
            call.kind = METHANE_SCATTERV;
            call.root = static_cast<int>(root);
            call.out.whole = buffer_over(out);
            if (team.self() == root) {
                call.in = {{}, 0, blocks.data(), static_cast<int>(members)};
            }
            EXPECT_EQ(shm::perform(team, call), others <= limit);
            std::memcpy(expected.data(), own.base, others <= limit ? own.size : 0);
            EXPECT_TRUE(out == expected) << "member " << team.self() << ", " << others;
        }
    });
}

TEST_P(NodeCollectives, NoMemberLeavesABarrierBeforeAllHaveEntered) {
    std::atomic<uint32_t> entered = 0;
    job.run([&](shm::Team& team) {
        // More rounds than slots.
        for (uint32_t round = 1; round <= 16; ++round) {
            ++entered;
            perform(team, {}, nullptr, nullptr);
            EXPECT_GE(entered, round * shape.members);
        }
    });
}

constexpr Processor with_string_move{.fast_string_move = true, .shared_cache = 8 * mib};
constexpr Processor with_cldemote{.cldemote = true};

INSTANTIATE_TEST_SUITE_P(
    Machines, NodeCollectives,
    testing::Values(
        Shape{"PairWithACoreEach", 2, 2}, Shape{"PairOnOneCore", 2, 1},
        Shape{"PairThatPipelines", 2, 2, BulkPreference::pipeline, Kernel::copies,
              with_string_move},
        Shape{"ThreeThatWeighTheirCopies", 3, 3, BulkPreference::automatic},
        Shape{.name = "PairWithoutSingleCopy", .members = 2, .cores = 2, .kernel = Kernel::refuses},
        Shape{.name = "PairThatLosesSingleCopy",
              .members = 2,
              .cores = 2,
              .kernel = Kernel::refuses_later},
        Shape{.name = "PairWithLargePages", .members = 2, .cores = 2, .page_size = 64 * kib},
        Shape{.name = "ThreeWithCldemote", .members = 3, .cores = 4, .processor = with_cldemote},
        Shape{.name = "ThreeThatLoseSingleCopy",
              .members = 3,
              .cores = 3,
              .kernel = Kernel::refuses_later},
        Shape{.name = "FiveOnTwoCoresWithoutMembarrier",
              .members = 5,
              .cores = 2,
              .membarrier = false},
        Shape{.name = "ThirtyThreeInThreeDomains", .members = 33, .cores = 48, .numa_domains = 3},
        Shape{"ThirtyThreeOnFourCores", 33, 4},
        Shape{.name = "SixtyFiveInFourDomains",
              .members = 65,
              .cores = 128,
              .membarrier = false,
              .numa_domains = 4}),
    testing::PrintToStringParamName());

// The prefetching and streaming copies begin at 2 MiB.
TEST(LongNodeCollectives, AgreeWithTheOracle) {
    const auto check = [](const NodePlan& plan, const std::vector<Call>& calls) {
        TeamJob job(2, plan);
        for (const Call& call : calls) {
            const Case each(call, false, 2, 0);
            job.run([&](shm::Team& team) { each.check(team); });
        }
    };
    NodePlan plan{.machine = machine_with(2)};
    plan.machine.single_copy = copy_in_process;
    check(plan, {{8 * mib + 8, 0, allreduce}});
    plan.bulk_preference = BulkPreference::pipeline;
    for (const Processor& processor : {Processor{}, with_string_move}) {
        plan.machine.processor = processor;
        check(plan, {{2 * mib + 1, 1, bcast}, {mib + 1, 0, allgather}, {mib + 1, 0, alltoall}});
    }
}

}  // namespace
}  // namespace methane::test
