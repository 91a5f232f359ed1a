// Partitioned sends and receives between devices.
#include "ch4/p2p/partitioned.hpp"

#include <gtest/gtest.h>

#include "unit/support/shm_job.hpp"
#include "unit/support/threads.hpp"

namespace methane::test {
namespace {

// One end of a partitioned transfer from rank 0 to the last rank.
class End {
public:
    End(Rank& rank, bool sending, size_t size, int partitions, size_t element = 0)
        : data(ByteVector(size), element),
          rank_(rank),
          vci_(rank.world.vci(sending)),
          partitioned_(Partitioned::create(*Vci::Access(vci_), plan(sending, partitions))) {}
    ~End() { (*this)->release(); }

    struct Locked {
        Partitioned* operator->() const { return &partitioned; }

        Vci::Access access;
        Partitioned& partitioned;
    };
    Locked operator->() const { return {Vci::Access(vci_), partitioned_}; }

    void fill(uint64_t seed) {
        std::ranges::copy(pattern(data.bytes.size(), seed), data.bytes.begin());
    }

    Outcome wait() {
        rank_.wait_until([&] { return finished.load(); });
        finished = false;
        return outcome_;
    }

    Data data;
    std::atomic<bool> finished{false};

private:
    Partitioned::Plan plan(bool sending, int partitions) {
        const int peer = sending ? rank_.size - 1 : 0;
        const uint32_t context = rank_.world.in.context;
        return {sending,
                data.buffer(),
                partitions,
                peer,
                rank_.world.peer_of(peer),
                {context + offset_of(Space::partitioned), 0, 0},
                context + offset_of(Space::partitioned) + 1,
                &rank_.world.revocation,
                done,
                this};
    }

    static void done(void* owner, const Outcome* outcome) {
        static_cast<End*>(owner)->outcome_ = *outcome;
        static_cast<End*>(owner)->finished = true;
    }

    Rank& rank_;
    Vci& vci_;
    Outcome outcome_{};
    Partitioned& partitioned_;
};

void run_rounds(size_t size, int sent_parts, int received_parts, size_t element) {
    run_job({.threaded = true}, [&](Rank& rank) {
        const bool sending = rank.self == 0;
        End end(rank, sending, size, sending ? sent_parts : received_parts, element);
        for (uint64_t round = 0; round < 3; ++round) {
            end.fill(sending ? round : ~round);
            end->start();
            in_threads(sending ? 2 : 0, [&](unsigned thread) {
                for (int part = sent_parts - 1 - static_cast<int>(thread); part >= 0; part -= 2) {
                    EXPECT_TRUE(end->mark_ready(part));
                }
            });
            EXPECT_EQ(end.wait().error, METHANE_OK);
            EXPECT_TRUE(end.data.bytes == pattern(size, round)) << size << " in " << sent_parts;
        }
    });
}

TEST(Partitioned, MovesEachRoundHoweverTheSidesCutIt) {
    run_rounds(0, 0, 0, 0);
    run_rounds(0, 4, 2, 0);
    run_rounds(480, 4, 5, 0);
    run_rounds(131 * 24, 131, 2, 12);  // More partitions than batches, and a short last batch.
    run_rounds(480000, 4, 1, 0);
    run_rounds(480000, 4, 8, 12);
}

TEST(Partitioned, PartitionArrivesOnceAllThatOverlapItAreReady) {
    run_job({.ranks = 1}, [](Rank& rank) {
        End in(rank, false, 600, 2);
        in->start();
        EXPECT_FALSE(in->arrived(0));
        End out(rank, true, 600, 3);
        out->start();
        EXPECT_TRUE(out->mark_ready(0));
        EXPECT_FALSE(out->mark_ready(0));
        rank.device.progress().test();
        EXPECT_FALSE(in->arrived(0));
        EXPECT_TRUE(out->mark_ready(1));
        rank.wait_until([&] { return in->arrived(0); });
        EXPECT_FALSE(in->arrived(1));
        EXPECT_FALSE(in.finished);
        EXPECT_TRUE(out->mark_ready(2));
        EXPECT_EQ(in.wait().size, 600U);
        EXPECT_TRUE(in->arrived(1));
    });
}

TEST(Partitioned, PairsMatchInTheOrderOfTheirMaking) {
    run_job({.ranks = 1}, [](Rank& rank) {
        End first_out(rank, true, 8, 1);
        End second_out(rank, true, 16, 1);
        End first_in(rank, false, 16, 1);
        End second_in(rank, false, 8, 1);
        for (End* out : {&second_out, &first_out}) {
            (*out)->start();
            EXPECT_TRUE((*out)->mark_ready(0));
        }
        second_in->start();
        first_in->start();
        EXPECT_EQ(first_in.wait().size, 8U);
        EXPECT_EQ(second_in.wait().error, METHANE_TRUNCATED);
    });
}

}  // namespace
}  // namespace methane::test
