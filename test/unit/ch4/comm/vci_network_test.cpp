// Whole devices whose VCIs reach other nodes, each over a network of its own.
#include <gtest/gtest.h>

#include <latch>
#include <set>

#include "netmod/fake_netmod.hpp"
#include "unit/support/shm_job.hpp"
#include "unit/support/threads.hpp"

namespace methane::test {
namespace {

using netmod::FakeFabric;

JobPlan across(FakeFabric& fabric, int ranks = 2, const Settings& settings = {}) {
    return {.ranks = ranks, .threaded = true, .settings = settings, .make_netmod = [&fabric] {
                return std::make_unique<netmod::FakeNetmod>(fabric);
            }};
}

TEST(VciNetworks, CarryEachThreadsMessagesApart) {
    for (uint64_t seed = 1; seed <= 5; ++seed) {
        FakeFabric fabric({.seed = seed});
        run_job(across(fabric, 3, {.spin_us = 0}), [](Rank& rank) {
            std::vector<Communicator> communicators;
            std::set<const net::Network*> networks;
            for (uint32_t lane = 1; lane <= 5; ++lane) {
                communicators.push_back(rank.duplicate_world(2 * lane, lane));
                networks.insert(communicators.back().in.vci->network());
            }
            EXPECT_EQ(networks.size(), 4U);
            in_threads(5, [&](unsigned thread) {
                const Communicator& on = communicators[thread];
                const int left = (rank.self + rank.size - 1) % rank.size;
                for (const size_t size : {8, 20000, 0, 3000}) {
                    Data out(pattern(size, mix(rank.self, thread)));
                    Request send;
                    rank.start_send(on, send, out, (rank.self + 1) % rank.size);
                    EXPECT_TRUE(rank.receive(on, size, left) == pattern(size, mix(left, thread)));
                    EXPECT_EQ(rank.wait(send).error, METHANE_OK);
                }
            });
            for (const net::Network* network : networks) {
                EXPECT_GE(network->packets_received(), 4U);
            }
        });
    }
}

TEST(VciNetworks, AreNoMoreThanTheSettingsAndTheThreadLevelAllow) {
    const auto count = [](bool threaded, const Settings& settings) {
        FakeFabric fabric;
        JobPlan plan = across(fabric, 2, settings);
        plan.threaded = threaded;
        std::atomic<size_t> networks = 0;
        run_job(plan, [&](Rank& rank) {
            for (uint32_t lane = 1; lane < 10; ++lane) {
                rank.duplicate_world(2 * lane, lane);
            }
            networks = rank.device.progress().networks().all().size();
        });
        return networks.load();
    };
    EXPECT_EQ(count(false, {}), 1U);
    EXPECT_EQ(count(true, {.vcis = 1}), 1U);
    EXPECT_EQ(count(true, {.net_vcis = 6}), 6U);
    EXPECT_EQ(count(true, {.net_vcis = 6, .vcis = 3}), 3U);
}

void send_before_the_receiver_has_the_communicator(bool refused_once) {
    FakeFabric fabric;
    std::latch left(1);
    run_job(across(fabric), [&](Rank& rank) {
        if (rank.self == 1) {
            left.wait();
            EXPECT_TRUE(rank.receive(rank.duplicate_world(2, 1), 8, 0) == pattern(8));
            return;
        }
        const Communicator early = rank.duplicate_world(2, 1);
        fabric.refuse_a_channel = refused_once;
        EXPECT_EQ(rank.send(early, pattern(8), 1).error, METHANE_OK);
        // With no poll, so that both ranks' progress threads have to do it all.
        while (!early.out.vci->network()->drained()) {
            std::this_thread::yield();
        }
        left.count_down();
    });
}

TEST(VciNetworks, AFirstMessageLeavesBeforeItsReceiverHasTheCommunicator) {
    send_before_the_receiver_has_the_communicator(false);
}

TEST(VciNetworks, AnAddressRequestIsAnsweredWithoutAChannelOfItsOwn) {
    send_before_the_receiver_has_the_communicator(true);
}

TEST(VciNetworks, AllLoseAPeerThatOneHasLost) {
    FakeFabric fabric;
    std::latch vanished(1);
    std::latch noticed(1);
    run_job(across(fabric), [&](Rank& rank) {
        rank.dies = true;
        if (rank.self == 1) {
            fabric.vanish(rank.device.progress().network()->business_card().address);
            vanished.count_down();
            noticed.wait();
            return;
        }
        const auto wildcard_fails = [&](const Communicator& on, const auto& meanwhile) {
            Data data{ByteVector(8)};
            Request receive;
            rank.start_receive(on, receive, data, METHANE_ANY);
            meanwhile();
            EXPECT_EQ(rank.wait(receive).error, METHANE_PEER_LOST);
        };
        vanished.wait();
        wildcard_fails(rank.duplicate_world(2, 1),
                       [&] { rank.send(rank.world, pattern(100'000), 1); });
        wildcard_fails(rank.duplicate_world(4, 2), [] {});
        noticed.count_down();
    });
}

}  // namespace
}  // namespace methane::test
