// Whole devices that are asked what they are doing, at bad moments too.
#include <gtest/gtest.h>
#include <unistd.h>

#include <latch>

#include "ch4/diag/inquiry/collector.hpp"
#include "ch4/diag/inquiry/stream.hpp"
#include "ch4/failure/connections.hpp"
#include "unit/support/threads.hpp"
#include "unit/support/window.hpp"

namespace methane::test {
namespace {

using namespace inquiry;
using namespace std::chrono_literals;

const std::atomic<bool> not_stopped{false};

// For the first rank of a node, which has written the facts itself.
Table table_of(const Rank& rank) {
    const Descriptor& file = rank.device.node().heap_file();
    JobFacts facts{};
    EXPECT_EQ(pread(file.get(), &facts, sizeof facts, 0), static_cast<ssize_t>(sizeof facts));
    return {file, facts};
}

TEST(Respondent, ThreadsAnswerWhileOthersPassMessages) {
    constexpr int last_tag = 9;
    std::latch started(1);
    std::atomic<bool> collected{false};
    std::vector<Status> statuses;
    run_job({.threaded = true, .settings = {.spin_us = 0}}, [&](Rank& rank) {
        const int other = 1 - rank.self;
        in_threads(2, [&](unsigned thread) {
            if (thread == 0) {
                for (bool more = true; more; std::this_thread::sleep_for(1ms)) {
                    const ByteVector own(collected.load() ? 0 : 8);
                    rank.send(rank.world, own, other);
                    more = !rank.receive(rank.world, 8, other).empty() && !own.empty();
                }
            } else if (rank.self == 1) {
                Data data{ByteVector(8)};
                Request last;
                rank.start_receive(rank.world, last, data, other, last_tag);
                started.count_down();
                rank.device.progress().await(*rank.world.in.vci, last);
            } else {
                started.wait();
                statuses = collect(table_of(rank), not_stopped);
                collected.store(true);
                rank.send(rank.world, pattern(8), other, last_tag);
            }
        });
    });
    EXPECT_TRUE(std::ranges::any_of(statuses, [](const Status& status) {
        return status.rank == 1 && status.activity == Activity::waiting &&
               status.text.starts_with("\n  It waits for a message from rank 0 with tag 9 on ");
    }));
}

TEST(Respondent, AJobFinalizesWhileItsCollectorsWork) {
    on_faulty_network({}, {.spin_us = 0}, [](Rank& rank) {
        const Table table = table_of(rank);
        const failure::Packet packet{
            .kind = failure::Packet::Kind::question,
            .question = {table.job().secret, static_cast<uint64_t>(1 + rank.self)}};
        Stream stream(60s, not_stopped);
        ASSERT_TRUE(stream.connect(rank.device.detector().address()));
        ASSERT_TRUE(stream.send(bytes_of(packet)));
        const Clock::time_point deadline = Clock::now() + 60s;
        while (table.header().questions.load() == 0 && Clock::now() < deadline) {
            std::this_thread::sleep_for(1ms);
        }
        EXPECT_NE(table.header().questions.load(), 0U);
    });
}

}  // namespace
}  // namespace methane::test
