#include "coll/task/context.hpp"

#include "coll/task/operation.hpp"

namespace methane::coll {

const Place& Context::place(bool in_rank_order) {
    if (!in_rank_order || place_.topology().in_rank_order()) {
        return place_;
    }
    if (!without_nodes_) {
        without_nodes_.emplace(std::make_shared<Topology>(place_.size()), place_.rank());
    }
    return *without_nodes_;
}

void Context::each_at_work(const std::function<void(const Operation&)>& visit) {
    for (uint64_t number = started_; number < started_ + lanes; ++number) {
        if (const List<Operation>& queue = queues_[number % lanes]; !queue.empty()) {
            visit(queue.front());
        }
    }
    int left = lanes;
    for (auto next = queues_[lanes].begin(); next != queues_[lanes].end() && left-- > 0; ++next) {
        visit(*next);
    }
}

void Context::break_off(int culprit) {
    if (culprit_) {
        return;
    }
    culprit_ = culprit;
    for (List<Operation>& queue : queues_) {
        for (Operation& operation : queue) {
            operation.abandon({.cause = Failure::Cause::broken, .rank = culprit});
        }
    }
    executor_.broken(*this);
}

}  // namespace methane::coll
