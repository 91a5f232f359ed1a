// A team of all the ranks of a made-up node, each in a thread that sleeps whenever it has to wait.
#pragma once

#include <gtest/gtest.h>
#include <poll.h>

#include <deque>
#include <numeric>

#include "coll/node/collectives.hpp"
#include "unit/support/shm_job.hpp"
#include "unit/support/threads.hpp"

namespace methane::test {

class SleepingHost final : public shm::Team::Host {
public:
    explicit SleepingHost(const shm::Node& node) : node_(node) {}

    // Only the doorbell ends a sleep, so a lost wake-up fails the test.
    void wait(shm::Team::Condition& condition) override {
        constexpr int looks_before_sleeping = 32;
        constexpr int limit_ms = 60'000;
        for (int looks = 0; !condition(); ++looks) {
            if (looks >= looks_before_sleeping) {
                node_.arm();
                pollfd doorbell{node_.doorbell(), POLLIN, 0};
                const bool sleeps = !condition();
                EXPECT_TRUE(!sleeps || poll(&doorbell, 1, limit_ms) != 0) << "a wake-up was lost";
                node_.disarm(sleeps);
            }
        }
    }
    [[nodiscard]] std::string describe_loss(PeerId peer) const override {
        return "lost " + std::to_string(peer);
    }

private:
    const shm::Node& node_;
};

class TeamJob {
public:
    TeamJob(uint32_t size, const NodePlan& plan) : ranks(join_ranks(size, plan)) {
        const std::shared_ptr<shm::CollectiveSegment[]> segments(new shm::CollectiveSegment[size]);
        shm::Team::prepare({segments.get(), size});
        const std::shared_ptr<std::byte> bytes(segments,
                                               reinterpret_cast<std::byte*>(segments.get()));
        // Members are not in the order of the node, so that one taken for the other shows.
        std::vector<uint32_t> node_ranks(size);
        std::iota(node_ranks.rbegin(), node_ranks.rend(), 0);
        for (uint32_t member = 0; member < size; ++member) {
            const shm::Node& node = ranks[node_ranks[member]]->node;
            teams.emplace_back(node, hosts_.emplace_back(node), bytes, node_ranks, member,
                               plan.single_copy);
        }
    }

    void run(const std::function<void(shm::Team&)>& program) {
        in_threads(teams.size(), [&](unsigned member) { program(teams[member]); });
    }

    std::vector<std::unique_ptr<ShmRank>> ranks;
    std::deque<shm::Team> teams;

private:
    std::deque<SleepingHost> hosts_;
};

// Does one collective as the C entry point does, with a sum for a reduction. Returns the root's
// size.
inline uint64_t perform(shm::Team& team, const shm::Call& call, const std::byte* in,
                        std::byte* out) {
    using enum shm::Call::Kind;
    uint64_t size = call.size;
    const uint64_t all = team.size() * size;
    team.begin(call, 0);
    if (call.kind == barrier) {
        shm::barrier(team);
    } else if (call.kind == bcast) {
        size = shm::bcast(team, coll::buffer_at(out, size), call.root);
    } else if (call.kind == allgather) {
        shm::allgather(team, coll::buffer_at(in, size),
                       {coll::buffer_at(out, all), size, nullptr, 0}, size);
    } else if (call.kind == alltoall) {
        shm::alltoall(team, coll::buffer_at(in, all), coll::buffer_at(out, all), size);
    } else {
        shm::reduce(team, {in, out, size, reduction_table()[METHANE_FLOAT64], METHANE_SUM,
                           call.kind == reduce ? call.root : shm::everyone});
    }
    team.end();
    return size;
}

}  // namespace methane::test
