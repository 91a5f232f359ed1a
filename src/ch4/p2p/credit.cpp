#include "ch4/p2p/credit.hpp"

#include <algorithm>
#include <bit>

#include "base/assert.hpp"

namespace methane {
namespace {

constexpr uint64_t small_window = uint64_t{64} << 10;

uint64_t how_far_above(uint64_t value, uint64_t mark) { return value - std::min(value, mark); }

}  // namespace

CreditBudget CreditBudget::fixed(uint64_t limit, uint64_t max_lent) {
    // MPICH's collectives, like most programs, count on a little buffering.
    limit = std::max(limit, small_window);
    return {.limit = limit, .initial = limit, .prompt = UINT64_MAX, .max_lent = max_lent};
}

CreditBudget CreditBudget::shared(uint64_t limit, uint64_t max_lent, uint64_t connections) {
    // Finalize and the ports' handshake need a short message. A connection itself takes as much.
    constexpr uint64_t min_initial = 1024;
    return {.limit = limit,
            .initial = std::bit_floor(std::clamp(2 * limit / connections, min_initial, limit)),
            .prompt = 3 * limit,
            .max_lent = max_lent};
}

uint64_t CreditLedger::below_limit(const CreditAccount& account) const {
    return how_far_above(budget_.limit, account.window());
}

uint64_t CreditLedger::above_limit(const CreditAccount& account) const {
    return how_far_above(account.window(), budget_.limit);
}

// VCIs that lend at the same moment may pass the budget by one loan each.
uint64_t CreditLedger::prompt_room(const CreditAccount& account) const {
    return std::min(below_limit(account), how_far_above(budget_.prompt, budget_.lent->load()));
}

uint64_t CreditLedger::room_when_stuck(const CreditAccount& account, uint64_t senders) const {
    return below_limit(account) + (budget_.max_lent - above_limits_) / senders;
}

uint64_t CreditLedger::growth(const CreditAccount& account) const {
    return account.window() < small_window ? std::min(account.window(), prompt_room(account)) : 0;
}

// Half of the budget stays free, since a sender that computes gives nothing back.
uint64_t CreditLedger::excess(const CreditAccount& account) const {
    const uint64_t wanted = how_far_above(budget_.lent->load(), budget_.prompt / 2);
    return std::max(above_limit(account), std::min(account.borrowed, wanted));
}

void CreditLedger::learn_initial(CreditAccount& account, uint64_t initial) {
    set(account, std::min(account.initial, initial), account.borrowed);
}

void CreditLedger::lend(CreditAccount& account, uint64_t amount) {
    METHANE_ASSERT(amount <= room_when_stuck(account), "loans are bounded in total");
    set(account, account.initial, account.borrowed + amount);
}

void CreditLedger::take_back(CreditAccount& account, uint64_t amount) {
    METHANE_ASSERT(amount <= account.borrowed, "only a loan is paid back");
    set(account, account.initial, account.borrowed - amount);
}

void CreditLedger::set(CreditAccount& account, uint64_t initial, uint64_t borrowed) {
    if (borrowed != account.borrowed) {
        budget_.lent->fetch_add(borrowed - account.borrowed);
    }
    above_limits_ -= above_limit(account);
    account = {initial, borrowed, std::min(initial + borrowed, budget_.limit) / 4};
    above_limits_ += above_limit(account);
}

}  // namespace methane
