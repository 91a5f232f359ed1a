// What a communicator keeps for its collectives, and the way that a blocking one takes.
#pragma once

#include "coll/comm_team.hpp"
#include "coll/selection.hpp"
#include "coll/vci_executor.hpp"

namespace methane::coll {

// Each part is made when it is first needed. One thread at a time, as MPI demands of the calls that
// start a communicator's collectives.
class CommCollectives {
public:
    CommContext& context(Device& device, const Communicator& comm) {
        if (!context_) [[unlikely]] {
            context_ = VciExecutor::make_context(device, comm);
        }
        return *context_;
    }

    // By the node's team if that can, and otherwise by an algorithm.
    void run(Device& device, const Communicator& comm, const Selection& selection,
             const Call& call);
    void abandon(Device& device, const Communicator& comm);
    bool any_active() { return context_ && VciExecutor::of(*context_).is_needed(*context_); }

private:
    static void run_algorithm(CommContext& context, const Selection& selection, const Call& call);
    void form_team(Device& device, const Communicator& comm, const Selection& selection);

    CommTeam team_;
    std::unique_ptr<CommContext> context_;
    std::exception_ptr why_no_team_;  // If forming it has failed.
    uint32_t calls_ = 0;
};

}  // namespace methane::coll
