// One member's part in one agreement, which all survivors end with the same decision.
//
// Contributions go up a tree, and the root's decision comes back down. A member returns as soon as
// it knows that, but goes on answering (after Herault and others, "Practical scalable consensus for
// pseudo-synchronous distributed systems", 2015). A member with a new parent contributes again, and
// one with new children asks them, in case they have decided already. test/model/agreement.pml
// checks this.
#pragma once

#include <functional>

#include "ft/tree.hpp"

namespace methane::ft {

// It knows no threads and no network. Its owner passes on nothing from a member that is gone.
class Agreement {
public:
    enum class Step : uint8_t { contribution, question, decision };
    using Send = std::function<void(int to, Step, const Ballot&)>;

    void start(const Ballot& own);
    void receive(int from, Step step, const Ballot& ballot);
    // Follows those two, and each change of the tree.
    void advance(int self, const Tree& tree, const Send& send);

    [[nodiscard]] const std::optional<Ballot>& decision() const { return decision_; }
    // The members without which it cannot go on.
    [[nodiscard]] std::vector<int> awaited(int self, const Tree& tree) const;

private:
    void add(const Ballot& ballot);
    [[nodiscard]] std::vector<int> missing_children(int self, const Tree& tree) const;
    void contribute(int self, const Tree& tree, const Send& send);

    bool started_ = false;
    std::optional<Ballot> sum_;
    std::optional<Ballot> decision_;
    MemberSet contributors_;
    MemberSet asked_;
    MemberSet unanswered_;  // Have contributed or asked.
    std::optional<int> contributed_to_;
};

}  // namespace methane::ft
