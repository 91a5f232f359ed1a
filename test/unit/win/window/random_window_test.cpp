// Seeded random one-sided programs on whole devices, held against a model. The netmod retries,
// delays, reorders and refuses registrations, or else memory runs out.
#include <gtest/gtest.h>

#include "unit/support/allocation_failure.hpp"
#include "unit/support/random.hpp"
#include "unit/support/window.hpp"

namespace methane::test {
namespace {

using Cells = std::vector<uint64_t>;

// A window holds a counter that all ranks add to, and then this many cells for each origin.
constexpr size_t cells_per_origin = 3000;

// No other rank touches an origin's cells, so it knows what they hold.
class Origin {
public:
    Origin(Rank& rank, uint64_t seed)
        : rank_(rank),
          random_(mix(seed, rank.self)),
          memory_(1 + rank.size * cells_per_origin),
          model_(rank.size, Cells(cells_per_origin)),
          passed_(rank.size) {
        window = make_window(rank, memory_);
        every_other_.shape->add(0, sizeof(uint64_t));
    }

    // Within an epoch, each operation takes cells that no earlier one has.
    void operate(int target, int granted = AllocationFailure::never) {
        const size_t step = 1 + random_.below(2);
        const size_t count = 1 + random_.below(size_t{1} << random_.below(11));
        const size_t first = passed_[target];
        if (first + step * count > cells_per_origin) {
            return;
        }
        passed_[target] += step * count;
        const auto verb = static_cast<methane_verb>(random_.below(4));
        Buffers& buffers = buffers_.emplace_back(Buffers{Cells(count), Cells(count), Cells(count)});
        for (uint64_t& operand : buffers.operands) {
            operand = random_.below(UINT32_MAX);
        }
        const uint64_t size = count * sizeof(uint64_t);
        const methane_operation operation{verb,
                                          target,
                                          place_of(first),
                                          {nullptr, size, step == 2 ? &every_other_ : nullptr},
                                          {buffers.operands.data(), size, nullptr},
                                          {buffers.results.data(), size, nullptr},
                                          random_.percent(80) ? METHANE_SUM : METHANE_MAX,
                                          METHANE_UINT64};
        try {
            const AllocationFailure failure(granted);
            window->operate(operation);
        } catch (const std::bad_alloc&) {
            ++allocations_failed;
            buffers.expected.clear();
            restore(target, first, step * count);
            return;
        }
        for (size_t index = 0; index < count; ++index) {
            uint64_t& cell = model_[target][first + step * index];
            buffers.expected[index] = verb == METHANE_GET || verb == METHANE_FETCH ? cell : 0;
            cell = outcome(operation, cell, buffers.operands[index]);
        }
    }

    void count_at(int target) {
        static constexpr uint64_t one = 1;
        const methane_data operand{const_cast<uint64_t*>(&one), sizeof one, nullptr};
        window->operate({METHANE_UPDATE,
                         target,
                         0,
                         {nullptr, sizeof one, nullptr},
                         operand,
                         {},
                         METHANE_SUM,
                         METHANE_UINT64});
    }

    // After the epoch.
    void check_results() {
        for (const Buffers& buffers : buffers_) {
            EXPECT_TRUE(buffers.expected.empty() || buffers.results == buffers.expected);
        }
        buffers_.clear();
        std::ranges::fill(passed_, 0);
    }

    void check_memory(int target, uint64_t counted) {
        Cells cells(cells_per_origin);
        uint64_t counter = 0;
        window->locks.lock(target, true, true);
        move_cells(*window, METHANE_GET, target, place_of(0), cells);
        move_cells(*window, METHANE_GET, target, 0, {&counter, 1});
        window->locks.unlock(target);
        EXPECT_TRUE(cells == model_[target]) << "at rank " << target;
        EXPECT_EQ(counter, counted);
    }

    void meet() { barrier(rank_); }

private:
    struct Buffers {
        Cells operands;
        Cells results;
        Cells expected;  // Empty if the operation has failed.
    };

    static uint64_t outcome(const methane_operation& operation, uint64_t cell, uint64_t operand) {
        if (operation.verb == METHANE_PUT || operation.verb == METHANE_GET) {
            return operation.verb == METHANE_PUT ? operand : cell;
        }
        return operation.op == METHANE_SUM ? cell + operand : std::max(cell, operand);
    }

    [[nodiscard]] int64_t place_of(size_t cell) const {
        return static_cast<int64_t>(1 + rank_.self * cells_per_origin + cell);
    }

    // An operation that has failed may have done a part of its work, on its own cells alone.
    void restore(int target, size_t first, size_t count) {
        window->flush(target, true);
        move_cells(*window, METHANE_PUT, target, place_of(first),
                   std::span(model_[target]).subspan(first, count));
    }

    Rank& rank_;
    Random random_;
    Cells memory_;
    std::vector<Cells> model_;
    std::vector<size_t> passed_;
    std::deque<Buffers> buffers_;
    methane_layout every_other_{std::make_shared<Layout>(2 * sizeof(uint64_t))};

public:
    std::unique_ptr<methane_win> window;  // Goes before the memory that it uses.
    int allocations_failed = 0;
};

void run_epochs(Rank& rank, Origin& origin) {
    constexpr int epochs = 6;
    enum { fence, lock_all, exclusive_locks, kinds };
    win::Window& window = *origin.window;
    for (int epoch = 0; epoch < epochs; ++epoch) {
        const int kind = epoch % kinds;
        if (kind != exclusive_locks) {
            kind == fence ? window.fence.pass(false, true, true) : window.locks.lock_all(true);
        }
        for (int target = 0; target < rank.size; ++target) {
            if (kind == exclusive_locks) {
                window.locks.lock(target, true, true);
            }
            for (int operations = 0; operations < 5; ++operations) {
                origin.operate(target);
            }
            origin.count_at(target);
            if (kind == exclusive_locks) {
                window.locks.unlock(target);
            }
        }
        if (kind != exclusive_locks) {
            kind == fence ? window.fence.pass(true, false, true) : window.locks.unlock_all();
        }
        origin.check_results();
    }
    origin.meet();
    for (int target = 0; target < rank.size; ++target) {
        origin.check_memory(target, epochs * rank.size);
    }
    origin.meet();
}

TEST(RandomWindows, HoldTheModelsDataOnEveryPath) {
    for (uint64_t seed = 0; seed < 6 && !HasFailure(); ++seed) {
        netmod::FakeBehaviour behaviour{.seed = seed, .buffer_refusal_percent = 20};
        behaviour.abilities.max_size = 1000;  // So that a refusal may come midway.
        Settings settings{.spin_us = 0};
        // Packets; native operations where a window can be registered; and everywhere.
        if (seed % 3 == 1) {
            behaviour.abilities.emulated = false;
            behaviour.refusal_percent = 40;
        } else if (seed % 3 == 2) {
            settings.rma_path = static_cast<uint64_t>(RmaPath::native);
            settings.rma_atomicity = static_cast<uint64_t>(Atomicity::network);
        }
        on_faulty_network(behaviour, settings, [&](Rank& rank) {
            SCOPED_TRACE(testing::Message() << "seed " << seed << ", rank " << rank.self);
            Origin origin(rank, seed);
            run_epochs(rank, origin);
        });
    }
}

TEST(RandomWindows, FailOnAllRanksIfARegistrationThatTheyNeedIsRefused) {
    std::atomic<int> refusals = 0;
    const Settings native{.rma_path = static_cast<uint64_t>(RmaPath::native), .spin_us = 0};
    on_faulty_network({.refusal_percent = 50}, native, [&](Rank& rank) {
        for (int attempt = 0; attempt < 8; ++attempt) {
            std::string reason = "none";
            try {
                Origin(rank, 0).meet();
            } catch (const Error& error) {
                reason = error.what();
                EXPECT_EQ(error.code(), METHANE_UNSUPPORTED);
                EXPECT_NE(reason.find(netmod::FakeOneSided::refusal), std::string::npos) << reason;
                EXPECT_EQ(reason.find("cannot register"), reason.rfind("cannot register"));
                ++refusals;
            }
            const size_t mine = std::hash<std::string>()(reason);
            std::array<size_t, 3> all{};
            fake_allgather(&rank, &mine, all.data(), sizeof mine);
            EXPECT_EQ(std::ranges::count(all, mine), rank.size) << reason;
        }
    });
    EXPECT_GT(refusals, 0);
}

TEST(RandomWindows, StayUsableWhenAnAttachIsRefused) {
    for (const RmaPath path : {RmaPath::automatic, RmaPath::native}) {
        netmod::FakeBehaviour behaviour{.refusal_percent = 100};
        behaviour.abilities.emulated = false;
        const Settings settings{.rma_path = static_cast<uint64_t>(path), .spin_us = 0};
        on_faulty_network(behaviour, settings, [&](Rank& rank) {
            const auto window = make_window(rank, {}, METHANE_DYNAMIC);
            uint64_t cell = 0;
            if (path == RmaPath::native) {
                const Error error = error_of([&] { window->attach(&cell, sizeof cell); });
                EXPECT_EQ(error.code(), METHANE_RMA_ATTACH);
                EXPECT_NE(std::strstr(error.what(), netmod::FakeOneSided::refusal), nullptr);
                EXPECT_EQ(code_of([&] { window->detach(&cell); }), METHANE_RMA_ATTACH);
            } else {
                window->attach(&cell, sizeof cell);
            }
            const int64_t mine = reinterpret_cast<int64_t>(&cell) / 8;
            std::array<int64_t, 3> places{};
            fake_allgather(&rank, &mine, places.data(), sizeof mine);
            uint64_t value = 7;
            window->fence.pass(false, true, true);
            if (const int next = (rank.self + 1) % rank.size; path != RmaPath::native) {
                move_cells(*window, METHANE_PUT, next, places[next], {&value, 1});
            }
            window->fence.pass(true, false, true);
            EXPECT_EQ(cell, path == RmaPath::native ? 0 : value);
        });
    }
}

// Memory that runs out inside a wait makes the window unusable, which is a clean error too.
TEST(RandomWindows, GiveTheModelsDataOrAnErrorWhenMemoryRunsOut) {
    int failures = 0;
    int finished = 0;
    for (uint64_t seed = 0; seed < 10; ++seed) {
        run_job({.settings = {.spin_us = 0}}, [&](Rank& rank) {
            Origin origin(rank, seed);
            try {
                for (int epoch = 0; epoch < 10 && rank.self == 0; ++epoch) {
                    origin.window->locks.lock_all(false);
                    for (uint64_t operation = 0; operation < 20; ++operation) {
                        origin.operate(1, static_cast<int>(mix(seed + epoch, operation) % 2));
                    }
                    origin.window->locks.unlock_all();
                    origin.check_results();
                    origin.check_memory(1, 0);
                    ++finished;
                }
            } catch (const Error& error) {
                EXPECT_EQ(error.code(), METHANE_NO_MEMORY);
            }
            if (rank.self == 0) {
                failures += origin.allocations_failed;
            }
            origin.meet();
        });
    }
    EXPECT_GT(failures, 0);
    EXPECT_GT(finished, 0);
}

}  // namespace
}  // namespace methane::test
