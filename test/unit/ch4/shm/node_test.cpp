// What a node makes of its ranks' machines, and how messages fare on machines that are made up.
#include <gtest/gtest.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "unit/support/shm_job.hpp"

namespace methane::test {
namespace {

using namespace std::chrono_literals;

TEST(NodeOnMachine, CountsTheCoresAndDomainsOfAllRanks) {
    const auto ranks =
        join_ranks(6, {.machine = machine_with(1), .adjust = [](Machine& machine, unsigned rank) {
                           bind_to_domain(machine, rank % 3, 2);
                       }});
    const shm::Node& node = ranks.back()->node;
    EXPECT_EQ(node.cores(), 6U);
    EXPECT_EQ(node.numa_domains(), 3U);
    EXPECT_TRUE(node.has_core_each());
    EXPECT_FALSE(node.crowded());
}

TEST(NodeOnMachine, PutsEachInboxInItsReadersDomainIfThereAreSeveral) {
    constexpr size_t page = 64 << 10;
    for (const unsigned domains : {1, 2}) {
        std::array<std::vector<std::pair<Bytes, unsigned>>, 3> placed;
        const auto ranks =
            join_ranks(3, {.adjust = [&](Machine& machine, unsigned rank) {
                           bind_to_domain(machine, rank % domains, 2);
                           machine.page_size = page;
                           machine.prefer_domain = [&, rank](Bytes pages, unsigned domain) {
                               placed[rank].emplace_back(pages, domain);
                           };
                       }});
        for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
            const shm::Node& node = ranks[rank]->node;
            const size_t size = node.geometry().inbox_offset(1) - node.geometry().inbox_offset(0);
            ASSERT_EQ(placed[rank].size(), domains == 1 ? 0 : node.geometry().vcis + 1);
            for (uint32_t lane = 0; lane < placed[rank].size(); ++lane) {
                const auto [pages, domain] = placed[rank][lane];
                const auto* inbox = reinterpret_cast<std::byte*>(&node.inbox(rank, lane));
                EXPECT_EQ(domain, rank % 2);
                EXPECT_TRUE(pages.data() >= inbox && pages.data() + pages.size() <= inbox + size);
                EXPECT_TRUE(pages.size() % page == 0 && pages.size() + 2 * page > size);
            }
        }
    }
}

TEST(NumaDomain, IsPreferredThroughEveryMappingOfAFile) {
    const Machine machine = Machine::detect();
    const Descriptor file = shm::create_shared_file(machine.page_size);
    const shm::Mapping readers = shm::map_shared(file);
    const shm::Mapping senders = shm::map_shared(file);
    int policy = -1;
    if (syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
        policy != MPOL_DEFAULT) {
        GTEST_SKIP() << "the kernel has no policies, or the process has its own";
    }
    prefer_numa_domain({readers.get(), machine.page_size}, machine.numa_domain);
    syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, senders.get(), long{MPOL_F_ADDR});
    EXPECT_EQ(policy, MPOL_PREFERRED);
}

TEST(NodeOnMachine, IsCrowdedUnderAQuotaUntilEnoughRanksRest) {
    Machine machine = machine_with(64);
    machine.cpu_quota = 2.5;
    const auto ranks = join_ranks(4, {.machine = machine});
    const shm::Node& node = ranks[0]->node;
    EXPECT_FALSE(node.has_core_each());
    EXPECT_EQ(node.awake_per_core(), 2U);
    ranks[1]->node.leave();
    EXPECT_TRUE(node.crowded());
    ranks[2]->node.arm();
    EXPECT_FALSE(node.crowded());
    node.wake(node.rank(2));
    EXPECT_TRUE(node.crowded());
}

TEST(NodeOnMachine, FindsTheLastToArriveOnEachCore) {
    const auto ranks =
        join_ranks(5, {.machine = machine_with(2), .adjust = [](Machine& machine, unsigned rank) {
                           machine.current_core = [rank] { return static_cast<int>(rank % 2); };
                       }});
    for (const auto& [step, expected] : {std::pair(1, "-----"), {2, "---LL"}}) {
        std::string marks;
        for (const auto& rank : ranks) {
            marks += rank->node.arrives_last_on_core(5, step) ? 'L' : '-';
        }
        EXPECT_EQ(marks, expected);
    }
}

TEST(NodeOnMachine, DemotesOnlyWithTheInstructionAndACoreEach) {
    for (const unsigned cores : {1, 2}) {
        for (const bool cldemote : {false, true}) {
            Machine machine = machine_with(cores);
            machine.processor.cldemote = cldemote;
            EXPECT_EQ(join_ranks(2, {.machine = machine})[1]->node.demotes(),
                      cldemote && cores == 2);
        }
    }
}

void wake_often(const shm::Node& node, uint32_t rank, uint32_t times) {
    for (; times > 0; --times) {
        node.wake(node.rank(rank));
    }
}

TEST(NodeOnMachine, WakersLeaveOutTheirFenceOnlyIfEveryRankHasMembarrier) {
    for (unsigned lacking = 0; lacking <= 3; ++lacking) {
        const auto ranks = join_ranks(3, {.adjust = [&](Machine& machine, unsigned rank) {
                                          machine.membarrier = rank != lacking;
                                      }});
        const shm::Node& node = ranks[0]->node;
        for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
            wake_often(node, rank, 2 * shm::SleepFlag::max_fences);
            EXPECT_EQ(node.rank(rank).sleep.is_awake(), lacking == 3);
            EXPECT_EQ(node.rank(rank).progress_thread_sleep.is_awake(), lacking == 3);
        }
    }
}

// Only a sleep from the state `awake` interrupts the other ranks.
TEST(NodeOnMachine, ARankStaysDrowsyUntilItIsKeptBusy) {
    const auto ranks = join_ranks(
        2, {.adjust = [](Machine& machine, unsigned /*rank*/) { machine.membarrier = true; }});
    const shm::Node& waker = ranks[0]->node;
    for (int sleep = 0; sleep < 3; ++sleep) {
        ranks[1]->node.arm();
        wake_often(waker, 1, shm::SleepFlag::max_fences);
        EXPECT_TRUE(ranks[1]->rung());
        ranks[1]->node.disarm(true);
        EXPECT_FALSE(waker.rank(1).sleep.is_awake());
    }
    wake_often(waker, 1, 1);
    EXPECT_TRUE(waker.rank(1).sleep.is_awake());
    EXPECT_FALSE(ranks[1]->rung());
}

TEST(NodeOnMachine, CopiesSinglyOnlyWithinAKnownNamespaceAndWithoutMemcheck) {
    const auto ranks = join_ranks(6, {.adjust = [](Machine& machine, unsigned rank) {
                                      machine.pid_namespace = std::array{7, 7, 8, 7, 0, 0}[rank];
                                      machine.under_memcheck = rank == 3;
                                  }});
    for (uint32_t from = 0; from < ranks.size(); ++from) {
        for (uint32_t to = 0; to < ranks.size(); ++to) {
            EXPECT_EQ(ranks[from]->node.can_copy_with(to), from == to || from + to == 1);
        }
    }
}

TEST(NodeOnMachine, LooksForDeathsTwiceASecond) {
    Clock::time_point now;
    Machine machine = machine_with(2);
    machine.now = [&] { return now; };
    auto ranks = join_ranks(2, {.machine = machine});
    EXPECT_EQ(ranks[0]->node.check_liveness(), 0U);
    ranks.pop_back();
    now += 499ms;
    EXPECT_EQ(ranks[0]->node.check_liveness(), 0U);
    now += 1ms;
    EXPECT_EQ(ranks[0]->node.check_liveness(), 1U);
}

TEST(NodeOnMachine, WakesEachOfOver64SendersThatWaitForRoom) {
    const auto ranks = join_ranks(70, {.rings = 0, .machine = machine_with(128)});
    const ByteVector packet(1000);
    while (ranks[1]->send(0, packet)) {
    }
    const auto waits = [](size_t rank) { return rank % 3 == 1 || rank == 63; };
    for (size_t rank = 1; rank < ranks.size(); ++rank) {
        ranks[rank]->node.arm();
        if (waits(rank)) {
            ranks[rank]->channel->wake_on_room(0);
        }
    }
    ranks[0]->drain();
    for (size_t rank = 1; rank < ranks.size(); ++rank) {
        EXPECT_EQ(ranks[rank]->rung(), waits(rank)) << rank;
    }
}

TEST(DeviceOnMachine, PassesMessagesOfEverySizeRoundARing) {
    std::vector<Machine> machines(7, machine_with(3));
    machines[1] = machine_with(1);
    machines[2].processor.cldemote = true;
    machines[3].processor.shared_cache = 256 << 10;
    machines[4].processor.fast_string_move = true;
    machines[5].single_copy = [](auto... /*arguments*/) { return false; };
    machines[6].membarrier = false;
    machines[6].page_size = 64 << 10;
    const ByteVector bytes = pattern(300'000);
    for (const Machine& machine : machines) {
        run_job({.ranks = 3, .settings = {.spin_us = 0}, .machine = machine}, [&](Rank& rank) {
            // The first ones earn a ring and bounce buffers.
            std::vector<size_t> sizes(shm::Channel::packets_before_own_ring, 8);
            sizes.insert(sizes.end(), {64, 448, 449, 2048, 4096, 4097, 8192, 16'385, 32'768, 32'769,
                                       98'304, 98'305, 131'073, 290'000, 290'000, 290'000});
            for (const size_t size : sizes) {
                const int left = (rank.self + 2) % 3;
                Data data(ByteVector(&bytes[rank.self], &bytes[rank.self + size]));
                Request send;
                rank.start_send(rank.world, send, data, (rank.self + 1) % 3);
                const ByteVector got = rank.receive(rank.world, size, left);
                EXPECT_TRUE(got.size() == size && std::memcmp(got.data(), &bytes[left], size) == 0)
                    << size << " bytes on machine " << &machine - machines.data();
                EXPECT_EQ(rank.wait(send).error, METHANE_OK);
            }
        });
    }
}

}  // namespace
}  // namespace methane::test
