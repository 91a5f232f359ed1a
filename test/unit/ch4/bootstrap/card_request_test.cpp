// Asking a failure detector for its process's card, over loopback.
#include "ch4/bootstrap/card_request.hpp"

#include <gtest/gtest.h>

#include <list>
#include <thread>

#include "ch4/failure/detector.hpp"
#include "unit/support/data.hpp"
#include "unit/support/error_of.hpp"

namespace methane::test {
namespace {

struct CardRequestTest : testing::Test {
    CardRequestTest() {
        detector.listen({{&node, 1}, "lo", {}});
        whole.detector = named.detector = detector.address();
        detector.offer_card(whole);
    }

    static void finish(CardRequest& request) {
        while (!request.advance()) {
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
    }
    static std::string failure_of(const CardRequest& request) {
        return error_of([&] { (void)request.card(); }).what();
    }
    static std::string failure_for(const BusinessCard& known) {
        CardRequest request(known);
        finish(request);
        return failure_of(request);
    }

    const int node = 0;
    Directory directory{{.world = 7, .key = 42}, 0, 1, [](PeerId) { return std::nullopt; }};
    failure::Detector detector{directory, nullptr, [] {}};
    BusinessCard named{{7, 0}, 42, "fake", {}};
    BusinessCard whole{{7, 0}, 42, "fake", pattern(4096), "a host's name"};
};

TEST_F(CardRequestTest, EachOfManyCallersGetsTheWholeCard) {
    std::list<CardRequest> requests;
    for (int callers = 0; callers < 40; ++callers) {
        EXPECT_FALSE(requests.emplace_back(named).advance());
    }
    EXPECT_TRUE(failure_of(requests.front()).ends_with("no answer in time"));
    detector.start();
    for (CardRequest& request : requests) {
        finish(request);
        EXPECT_TRUE(request.card().encode() == whole.encode());
    }
}

TEST_F(CardRequestTest, TakesNoOtherProcesssCard) {
    detector.start();
    BusinessCard other_job = named;
    ++other_job.key;
    BusinessCard other_rank = named;
    ++other_rank.name.rank;
    for (const BusinessCard& known : {other_job, other_rank}) {
        EXPECT_TRUE(failure_for(known).ends_with("another process listens at its address"));
    }
}

TEST_F(CardRequestTest, SaysWhyThereIsNobodyToAsk) {
    detector.start();
    detector.stop();
    EXPECT_NE(failure_for(named).find("Connection refused. It has ended"), std::string::npos);
    named.detector.clear();
    EXPECT_TRUE(failure_for(named).ends_with("the name does not say where to ask"));
}

}  // namespace
}  // namespace methane::test
