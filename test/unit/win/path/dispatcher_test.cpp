// Which way an operation takes, and that a flush covers every way.
#include <gtest/gtest.h>

#include <numeric>

#include "unit/support/window.hpp"

namespace methane::test {
namespace {

using namespace win;

TEST(Dispatcher, PostsLongBlocksAndPacksManyShortOnes) {
    const Settings native{.rma_path = static_cast<uint64_t>(RmaPath::native), .spin_us = 0};
    on_faulty_network({}, native, [](Rank& rank) {
        std::vector<uint64_t> cells(96);
        const auto window = make_window(rank, cells);
        std::array<uint64_t, 32> values{};
        std::iota(values.begin(), values.end(), 1);
        if (rank.self == 0) {
            const auto& posts = window->targets.process.counters[METHANE_RMA_NATIVE_PUTS];
            const methane_layout every_other{std::make_shared<Layout>(2 * sizeof(uint64_t))};
            every_other.shape->add(0, sizeof(uint64_t));
            window->locks.lock_all(false);
            move_cells(*window, METHANE_PUT, 1, 0, values, &every_other);
            EXPECT_EQ(posts, 0);
            move_cells(*window, METHANE_PUT, 1, 64, values);
            EXPECT_GT(posts, 0);
            window->dispatcher.flush(1, true);
            EXPECT_TRUE(window->dispatcher.buffers_free(1));
        }
        barrier(rank);
        for (size_t index = 0; rank.self == 1 && index < values.size(); ++index) {
            EXPECT_EQ(cells[2 * index], values[index]);
            EXPECT_EQ(cells[64 + index], values[index]);
        }
        barrier(rank);
    });
}

// Three blocks with gaps between them, of three posts each.
void put_and_get_back(Window& window, int64_t place, uint64_t first_value) {
    constexpr size_t block = 300 * sizeof(uint64_t);
    const methane_layout spaced{std::make_shared<Layout>(block + sizeof(uint64_t))};
    spaced.shape->add(0, block);
    std::vector<uint64_t> values(900);
    std::iota(values.begin(), values.end(), first_value);
    const std::vector<uint64_t> expected = values;
    // The buffer is the program's again as soon as a request would be complete.
    const auto await_buffer = [&] {
        while (!window.dispatcher.buffers_free(1)) {
            window.targets.poll();
        }
    };
    move_cells(window, METHANE_PUT, 1, place, values, &spaced);
    await_buffer();
    std::ranges::fill(values, 0);
    window.dispatcher.flush(1, true);
    move_cells(window, METHANE_GET, 1, place, values, &spaced);
    await_buffer();
    EXPECT_TRUE(values == expected);
}

TEST(Dispatcher, SendsInPacketsWhatTheNetmodCannotRegister) {
    constexpr uint64_t rounds = 12;
    const Settings native{.rma_path = static_cast<uint64_t>(RmaPath::native), .spin_us = 0};
    for (const methane_flavor flavor : {METHANE_CREATED, METHANE_DYNAMIC}) {
        netmod::FakeBehaviour behaviour{.buffer_refusal_percent = 20};
        behaviour.abilities.max_size = 1000;
        std::vector<uint64_t> cells(903);  // Rank 1's.
        on_faulty_network(behaviour, native, [&](Rank& rank) {
            const bool dynamic = flavor == METHANE_DYNAMIC;
            const std::span<uint64_t> mine = std::span(cells).first(rank.self == 1 ? 903 : 0);
            const auto window = make_window(rank, dynamic ? std::span<uint64_t>() : mine, flavor);
            if (dynamic) {
                window->attach(mine.data(), mine.size_bytes());
            }
            barrier(rank);
            if (rank.self == 0) {
                const auto& counters = window->targets.process.counters;
                const auto posts = [&] {
                    return counters[METHANE_RMA_NATIVE_PUTS] + counters[METHANE_RMA_NATIVE_GETS];
                };
                int refused_midway = 0;
                window->locks.lock_all(false);
                for (uint64_t round = 1; round <= rounds; ++round) {
                    const uint64_t before = posts();
                    put_and_get_back(*window,
                                     dynamic ? reinterpret_cast<int64_t>(cells.data()) / 8 : 0,
                                     1000 * round);
                    refused_midway += (posts() - before) % 9 != 0 ? 1 : 0;
                }
                window->locks.unlock_all();
                EXPECT_GT(refused_midway, 0);
            }
            barrier(rank);
        });
        for (size_t index = 0; index < cells.size(); ++index) {
            EXPECT_EQ(cells[index], index % 301 == 300 ? 0 : 1000 * rounds + index - index / 301);
        }
    }
}

}  // namespace
}  // namespace methane::test
