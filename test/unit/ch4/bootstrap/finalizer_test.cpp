// What disconnecting, ending a session and finalizing wait for. Each rank is a thread.
#include "ch4/bootstrap/finalizer.hpp"

#include <gtest/gtest.h>

#include <latch>

#include "netmod/fake_netmod.hpp"
#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

constexpr size_t long_size = 300'000;

TEST(Finalizer, DisconnectWaitsForTheCommunicatorsOwnTransfers) {
    std::latch posted(1);
    run_job({}, [&](Rank& rank) {
        const Communicator leaving = rank.duplicate_world(2, 0);
        if (rank.self == 1) {
            posted.wait();
            rank.send(leaving, pattern(long_size), 0);
            rank.send(rank.world, rank.receive(rank.world, 8, 0), 0);
            return;
        }
        Data data{ByteVector(long_size)};
        Data other_data{ByteVector(8)};
        Request receive;
        Request other;
        rank.start_receive(leaving, receive, data, 1);
        rank.start_receive(rank.world, other, other_data, 1);
        posted.count_down();
        rank.device.finalizer().disconnect(leaving);
        EXPECT_TRUE(receive.done());
        EXPECT_FALSE(other.done());
        rank.send(rank.world, pattern(8), 1);
        rank.wait(other);
    });
}

TEST(Finalizer, WantedSendsEndBeforeTheirReceiveIsPosted) {
    run_job({}, [](Rank& rank) {
        if (rank.self == 1) {
            rank.receive(rank.world, 8, 0, 3);
            EXPECT_TRUE(rank.receive(rank.world, long_size, 0, 1) == pattern(long_size));
            return;
        }
        Data data(pattern(long_size));
        Request send;
        rank.start_send(rank.world, send, data, 1, 1);
        rank.device.finalizer().finish_sends([](const Request&) { return false; });
        EXPECT_FALSE(send.done());
        rank.device.finalizer().finish_sends([](const Request&) { return true; });
        EXPECT_TRUE(send.done());
        std::ranges::fill(data.bytes, std::byte{});
        rank.send(rank.world, pattern(8), 1, 3);
    });
}

TEST(Finalizer, CompletesSendsThatHaveEndedInTheBackground) {
    run_job({}, [](Rank& rank) {
        if (rank.self == 1) {
            EXPECT_TRUE(rank.receive(rank.world, long_size, 0, 1) == pattern(long_size));
            return;
        }
        Data data(pattern(long_size), 4);
        Request send;
        Vci& vci = *rank.world.out.vci;
        rank.start_send(rank.world, send, data, 1, 1);
        Vci::Access(vci).move_to_background(send);
        while (vci.needs_service()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        EXPECT_FALSE(send.done());
        rank.device.finalizer().finish_sends([](const Request&) { return true; });
        EXPECT_TRUE(send.done());
    });
}

void expect_no_rank_to_finalize_early(const JobPlan& plan) {
    std::atomic<int> arrived = 0;
    run_job(plan, [&](Rank& rank) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10 * rank.self));
        ++arrived;
        rank.device.finish();
        EXPECT_EQ(arrived, rank.size);
        rank.dies = true;
    });
}

TEST(Finalizer, NoRankLeavesBeforeAllHaveCome) {
    expect_no_rank_to_finalize_early({.ranks = 5});
    netmod::FakeFabric fabric;
    expect_no_rank_to_finalize_early(
        {.ranks = 3, .make_netmod = [&] { return std::make_unique<netmod::FakeNetmod>(fabric); }});
}

}  // namespace
}  // namespace methane::test
