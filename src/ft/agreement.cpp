#include "ft/agreement.hpp"

#include <utility>

namespace methane::ft {

void Agreement::add(const Ballot& ballot) {
    if (sum_) {
        sum_->combine(ballot);
    } else {
        sum_ = ballot;
    }
}

void Agreement::start(const Ballot& own) {
    started_ = true;
    add(own);
}

void Agreement::receive(int from, Step step, const Ballot& ballot) {
    if (step == Step::decision) {
        decision_ = decision_.value_or(ballot);
        return;
    }
    unanswered_.insert(from);
    if (step == Step::contribution) {
        contributors_.insert(from);
        add(ballot);
    }
}

std::vector<int> Agreement::missing_children(int self, const Tree& tree) const {
    std::vector<int> children = tree.children_of(self);
    std::erase_if(children, [&](int child) { return contributors_.contains(child); });
    return children;
}

std::vector<int> Agreement::awaited(int self, const Tree& tree) const {
    std::vector<int> members = missing_children(self, tree);
    if (members.empty() && contributed_to_) {
        members.push_back(*contributed_to_);
    }
    return members;
}

void Agreement::advance(int self, const Tree& tree, const Send& send) {
    if (started_ && !decision_) {
        contribute(self, tree, send);
    }
    if (decision_) {
        for (const int member : std::exchange(unanswered_, {})) {
            send(member, Step::decision, *decision_);
        }
    }
}

void Agreement::contribute(int self, const Tree& tree, const Send& send) {
    const std::vector<int> missing = missing_children(self, tree);
    for (const int child : missing) {
        if (!tree.gone.empty() && asked_.insert(child).second) {
            send(child, Step::question, {});
        }
    }
    if (!missing.empty()) {
        return;
    }
    sum_->failed.insert(tree.gone.begin(), tree.gone.end());
    const std::optional<int> parent = tree.parent_of(self);
    if (!parent) {
        decision_ = sum_;
    } else if (std::exchange(contributed_to_, parent) != parent) {
        send(*parent, Step::contribution, *sum_);
    }
}

}  // namespace methane::ft
