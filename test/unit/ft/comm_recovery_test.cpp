// Agreements and revocations among many members, with messages and deaths in any order.
#include "ft/comm_recovery.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <numeric>

#include "unit/support/random.hpp"

namespace methane::test {
namespace {

using namespace ft;

// Messages keep their order only between two members.
struct Job {
    explicit Job(int size, uint64_t seed = 0) : random(seed), sent(size) {
        for (int self = 0; self < size; ++self) {
            members.emplace_back(self, size, [this](const Packet& packet) {
                ++sent[packet.from];
                const auto pair = std::pair(packet.from, packet.to);
                wires[pair].push_back(packet.encode());
                post([this, pair] {
                    const Packet arrived = Packet::decode(wires[pair].front()).value();
                    wires[pair].pop_front();
                    at(pair.second, [&](CommRecovery& to) { EXPECT_TRUE(to.receive(arrived)); });
                });
            });
        }
    }

    void post(std::function<void()> event) { events.push_back(std::move(event)); }
    void at(int self, const std::function<void(CommRecovery&)>& step) {
        if (!dead.contains(self)) {
            step(members[self]);
            members[self].advance();
        }
    }
    void each(const std::function<void(int, CommRecovery&)>& step) {
        for (int self = 0; self < std::ssize(members); ++self) {
            post([=, this] { at(self, [&](CommRecovery& own) { step(self, own); }); });
        }
    }
    void kill(int victim) {
        dead.insert(victim);
        each([victim](int /*self*/, CommRecovery& own) { own.lose(victim, true); });
    }
    // Low members are the likeliest victims, since the others depend on them.
    void run(int deaths = 0) {
        while (!events.empty()) {
            if (deaths > 0 && random.below(members.size()) == 0) {
                --deaths;
                kill(static_cast<int>(random.below(1 + random.below(members.size()))));
            }
            std::swap(events[random.below(events.size())], events.back());
            const std::function<void()> event = std::move(events.back());
            events.pop_back();
            event();
        }
    }
    // Each member clears the bit of its own number.
    void agree(int deaths = 0) {
        each([this](int self, CommRecovery& own) {
            std::vector<uint32_t> words(members.size() / 32 + 1, UINT32_MAX);
            words[self / 32] = ~(1U << self % 32);
            own.start({own.begin_call(), 0}, words);
        });
        run(deaths);
    }
    [[nodiscard]] std::vector<int> survivors() const {
        std::vector<int> left;
        for (int self = 0; self < std::ssize(members); ++self) {
            if (!dead.contains(self)) {
                left.push_back(self);
            }
        }
        return left;
    }

    Random random;
    std::deque<CommRecovery> members;
    std::vector<int> sent;
    MemberSet dead;
    std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> wires;
    std::vector<std::function<void()>> events;
};

TEST(Agreement, SurvivorsDecideAlikeWhoeverDiesAndWhen) {
    for (uint64_t seed = 0; seed < 300; ++seed) {
        const int size = seed % 30 == 0 ? 90 : 2 + static_cast<int>(seed % 19);
        Job job(size, seed);
        for (uint64_t call = 0; call < 2; ++call) {
            job.agree(std::min(3, (size - 1) / 2));
            const Ballot decision = job.members[job.survivors()[0]].decision({call, 0}).value();
            for (int member = 0; member < size; ++member) {
                const bool contributed = (decision.words[member / 32] >> member % 32 & 1) == 0;
                ASSERT_TRUE(contributed || decision.failed.contains(member)) << seed;
                ASSERT_TRUE(job.dead.contains(member) || !decision.failed.contains(member)) << seed;
            }
            for (const int member : job.survivors()) {
                ASSERT_EQ(job.members[member].decision({call, 0}), decision) << seed;
                job.members[member].end_call(call);
            }
        }
    }
}

TEST(Agreement, CostsEachMemberAtMostNineMessagesWithoutFailures) {
    Job job(600);
    job.agree();
    EXPECT_EQ(std::ranges::max(job.sent), 9);
    EXPECT_EQ(std::accumulate(job.sent.begin(), job.sent.end(), 0), 2 * 599);
}

TEST(Agreement, AFailureIsAcknowledgedOnlyIfAllHaveDoneSo) {
    for (const int careless : {-1, 2}) {
        Job job(4);
        job.kill(1);
        job.run();
        job.each([=](int self, CommRecovery& own) { own.acknowledge(self == careless ? 0 : 5); });
        job.run();
        job.agree();
        const Ballot decision = job.members[3].decision({0, 0}).value();
        EXPECT_EQ(decision.failed, MemberSet{1});
        EXPECT_EQ(decision.acknowledged.contains(1), careless < 0);
    }
}

TEST(Agreement, ADecisionIsForgottenOnceAllHaveLeftItsCall) {
    Job job(3);
    job.agree();
    job.members[0].end_call(0);
    job.members[1].end_call(0);
    job.agree();
    EXPECT_TRUE(job.members[0].decision({0, 0}).has_value());
    job.members[2].end_call(0);
    job.agree();
    EXPECT_FALSE(job.members[0].decision({0, 0}).has_value());
}

TEST(Agreement, ClosingWaitsForAllAndSurvivesDeaths) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        Job job(11, seed);
        job.agree();
        job.each([](int self, CommRecovery& own) { self != 10 ? own.close() : void(); });
        job.run();
        ASSERT_TRUE(job.members[0].closing() && job.members[9].closing());
        job.post([&] { job.at(10, [](CommRecovery& own) { own.close(); }); });
        job.run(3);
        for (const int member : job.survivors()) {
            ASSERT_FALSE(job.members[member].closing()) << seed;
        }
    }
}

TEST(Revocation, ReachesAllWithFewMessagesEach) {
    Job job(300);
    job.at(7, [](CommRecovery& own) { own.revoke(); });
    job.run();
    EXPECT_TRUE(std::ranges::all_of(job.members, &CommRecovery::revoked));
    EXPECT_LE(std::ranges::max(job.sent), 2 * (8 + 5));
}

TEST(Revocation, CrossesAnyRunOfDeadMembers) {
    Job job(60);
    for (int member = 1; member < 60; ++member) {
        if (member != 21) {
            job.kill(member);
        }
    }
    job.at(0, [](CommRecovery& own) { own.revoke(); });
    job.run();
    EXPECT_TRUE(job.members[21].revoked());
}

TEST(Packet, IsRefusedIfItIsCutShortOrNamesStrangers) {
    Packet packet{1, 2, 0, 1, Agreement::Step::decision, {3, 4}, {{5, 6}, {1, 2}, {2}, 7}};
    std::vector<std::byte> bytes = packet.encode();
    EXPECT_EQ(Packet::decode(bytes), packet);
    for (bytes.pop_back(); !bytes.empty(); bytes.pop_back()) {
        EXPECT_FALSE(Packet::decode(bytes).has_value());
    }
    EXPECT_TRUE(Job(3).members[0].receive(packet));
    EXPECT_FALSE(Job(3).members[2].receive(packet));
    EXPECT_FALSE(Job(2).members[0].receive(packet));
}

}  // namespace
}  // namespace methane::test
