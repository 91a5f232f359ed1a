// One budget bounds what all senders on all VCIs can have waiting.
#include "ch4/p2p/credit.hpp"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace methane::test {
namespace {

constexpr uint64_t limit = 32 << 20;
constexpr uint64_t max_lent = 1 << 30;

TEST(CreditLedger, HasOneBudgetHoweverManyAsk) {
    for (const uint64_t senders : {1, 16, 256, 32'768}) {
        const CreditBudget budget = CreditBudget::shared(limit, max_lent, 2 * senders);
        std::array ledgers{CreditLedger(budget), CreditLedger(budget)};
        uint64_t total = 0;
        for (uint64_t connection = 0; connection < 2 * senders; ++connection) {
            CreditLedger& ledger = ledgers[connection % 2];
            CreditAccount account = ledger.open();
            ledger.lend(account, ledger.prompt_room(account));
            ASSERT_LE(budget.initial + account.borrowed, limit);
            total += budget.initial + account.borrowed;
        }
        EXPECT_EQ(total, senders == 1 ? 2 * limit : 5 * limit);
    }
}

TEST(CreditLedger, LetsAStuckSenderReachItsLimitOnceAllIsLent) {
    CreditLedger ledger(CreditBudget::shared(limit, max_lent, 1024));
    CreditAccount first = ledger.open();
    CreditAccount second = ledger.open();
    ledger.lend(first, ledger.room_when_stuck(first));
    EXPECT_EQ(ledger.budget().initial + first.borrowed, limit + max_lent);
    EXPECT_EQ(ledger.prompt_room(second), 0U);
    ledger.lend(second, ledger.room_when_stuck(second));
    EXPECT_EQ(ledger.budget().initial + second.borrowed, limit);
    EXPECT_EQ(ledger.excess(second), second.borrowed);

    ledger.take_back(first, ledger.excess(first));
    EXPECT_EQ(ledger.excess(first) + ledger.excess(second), 0U);
}

TEST(CreditLedger, DoublesASmallWindowWithEachReturn) {
    CreditLedger ledger(CreditBudget::shared(limit, max_lent, 131'072));
    CreditAccount account = ledger.open();
    for (int returns = 0; returns < 10; ++returns) {
        ledger.lend(account, ledger.growth(account));
    }
    EXPECT_EQ(account.max_owed, 16U << 10);
}

TEST(CreditLedger, TakesBackHalfOfItsBudgetFromSendersThatKeepTheirLoans) {
    CreditLedger ledger(CreditBudget::shared(limit, max_lent, 1024));
    std::vector accounts(8, ledger.open());
    for (CreditAccount& account : accounts) {
        ledger.lend(account, ledger.prompt_room(account));
    }
    for (CreditAccount& account : accounts) {
        ledger.take_back(account, ledger.excess(account));
    }
    EXPECT_EQ(ledger.budget().lent->load(), ledger.budget().prompt / 2);
}

TEST(CreditLedger, LendsOnlyUpToAFixedLimit) {
    CreditLedger ledger(CreditBudget::fixed(0));
    CreditAccount account = ledger.open();
    EXPECT_EQ(account.window(), 64U << 10);
    EXPECT_EQ(ledger.prompt_room(account) + ledger.room_when_stuck(account), 0U);
    ledger.learn_initial(account, 1024);
    EXPECT_EQ(ledger.prompt_room(account), 63U << 10);
}

}  // namespace
}  // namespace methane::test
