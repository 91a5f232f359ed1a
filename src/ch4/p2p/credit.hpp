// The accounts of flow control: how much each sender may have waiting at this process.
//
// A sender starts with the initial credit, which needs no packet. All beyond that is a loan.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace methane {

// In bytes. A process's VCIs each have a copy.
struct CreditBudget {
    // Each sender has `limit` from the start. Those that are stuck there may borrow `max_lent`.
    static CreditBudget fixed(uint64_t limit, uint64_t max_lent = 0);
    // The `connections` that a process can have share one budget, and borrow up to `limit` each.
    static CreditBudget shared(uint64_t limit, uint64_t max_lent, uint64_t connections);

    uint64_t limit;
    uint64_t initial;   // A power of two, if `max_lent` is not zero.
    uint64_t prompt;    // Is lent for the asking, by all VCIs together.
    uint64_t max_lent;  // By each VCI, beyond the senders' limits.
    std::shared_ptr<std::atomic<uint64_t>> lent = std::make_shared<std::atomic<uint64_t>>(0);
};

struct CreditAccount {
    [[nodiscard]] uint64_t window() const { return initial + borrowed; }

    uint64_t initial = 0;
    uint64_t borrowed = 0;
    uint64_t max_owed = 0;  // Credit goes back to the sender once more is owed.
};

// One VCI's loans.
class CreditLedger {
public:
    explicit CreditLedger(CreditBudget budget) : budget_(std::move(budget)) {}

    [[nodiscard]] const CreditBudget& budget() const { return budget_; }
    [[nodiscard]] CreditAccount open() const { return {budget_.initial, 0, budget_.initial / 4}; }

    // What may be lent at once, and what to one of so many senders that are stuck.
    [[nodiscard]] uint64_t prompt_room(const CreditAccount& account) const;
    [[nodiscard]] uint64_t room_when_stuck(const CreditAccount& account,
                                           uint64_t senders = 1) const;
    // What is lent along with returned credit, lest each message need a packet for that.
    [[nodiscard]] uint64_t growth(const CreditAccount& account) const;
    // What the sender may not keep, once its messages are received.
    [[nodiscard]] uint64_t excess(const CreditAccount& account) const;

    // A sender of another job, or with other settings, may have started with less.
    void learn_initial(CreditAccount& account, uint64_t initial);
    void lend(CreditAccount& account, uint64_t amount);
    void take_back(CreditAccount& account, uint64_t amount);

private:
    [[nodiscard]] uint64_t below_limit(const CreditAccount& account) const;
    [[nodiscard]] uint64_t above_limit(const CreditAccount& account) const;
    void set(CreditAccount& account, uint64_t initial, uint64_t borrowed);

    const CreditBudget budget_;
    uint64_t above_limits_ = 0;
};

}  // namespace methane
