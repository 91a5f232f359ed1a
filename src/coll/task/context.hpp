// The operations of one communicator, and the order in which they run.
#pragma once

#include <functional>
#include <optional>

#include "coll/task/executor.hpp"

namespace methane::coll {

// Operations take its lanes in turn, and those of one lane run one after another. So few are at
// work at once, however many are pending, and a message needs no number to find its operation.
// Ranks may start persistent operations in different orders, so those run apart from the lanes.
class Context {
public:
    static constexpr int lanes = 16;

    Context(Executor& executor, Place place, int remote_size = 0)
        : executor_(executor), place_(std::move(place)), remote_size_(remote_size) {}

    [[nodiscard]] Executor& executor() const { return executor_; }
    // With `in_rank_order`, each node's ranks are consecutive, if need be by having no nodes.
    const Place& place(bool in_rank_order = false);
    [[nodiscard]] int remote_size() const { return remote_size_; }
    [[nodiscard]] bool busy() const { return pending_ != 0; }

    // Visits the first operation of each lane, and a few of the persistent ones.
    void each_at_work(const std::function<void(const Operation&)>& visit);

    // Fails every operation, now and from now on, since messages could no longer be told apart.
    void break_off(int culprit);
    [[nodiscard]] std::optional<int> culprit() const { return culprit_; }

private:
    friend class Operation;

    Executor& executor_;
    const Place place_;
    std::optional<Place> without_nodes_;
    const int remote_size_;
    std::optional<int> culprit_;
    uint64_t started_ = 0;
    uint32_t persistent_made_ = 0;
    int pending_ = 0;
    std::array<List<Operation>, lanes + 1> queues_;  // The last has the persistent ones.
};

}  // namespace methane::coll
