#include "coll/comm_collectives.hpp"

#include "base/log.hpp"
#include "coll/node/collectives.hpp"

namespace methane::coll {
namespace {

bool suits_team(const Device& device, const Communicator& comm, const Call& call) {
    if (!among(call.kind, reductions)) {
        return among(call.kind, kinds_of(METHANE_BARRIER, METHANE_BCAST, METHANE_ALLTOALL) |
                                    allgathers | scatters);
    }
    const Buffer& in = call.in.whole;
    if (call.reduction.by_host != nullptr || in.size == 0 || !contiguous(in)) {
        return false;
    }
    if (among(call.kind, whole_reductions)) {
        return true;
    }
    // Messages let the low ranks of a scan run further ahead, which pays where ranks share cores.
    return comm.local->size() <= Place::max_fan_in &&
           (among(call.kind, scans) ? device.node().has_core_each() : call.in.list == nullptr);
}

// A result's bits may not change when the team takes over. The team combines in the order of the
// ranks, which the algorithms do only where one stage covers them all.
bool needs_team(const Communicator& comm, const Call& call) {
    return among(call.kind, reductions) && rounds(call.reduction) &&
           comm.local->size() > Place::max_fan_in;
}

// Without a team the algorithms serve, so the reason goes only to the log.
bool succeeds(auto&& step) try {
    step();
    return true;
} catch (const std::exception& failure) {
    METHANE_LOG(coll, warn, "a communicator gets no team: %s", failure.what());
    return false;
}

}  // namespace

void CommCollectives::run(Device& device, const Communicator& comm, const Selection& selection,
                          const Call& call) {
    comm.revocation.check();
    const bool by_team = suits_team(device, comm, call) && selection.forced(call.kind) == nullptr;
    if (by_team && !team_.ready() && team_.due(device, comm, needs_team(comm, call))) [[unlikely]] {
        form_team(device, comm, selection);
    }
    const bool in_team = by_team && team_.ready();
    if (in_team && team_.team() == nullptr) [[unlikely]] {
        std::rethrow_exception(why_no_team_);
    }
    if (!in_team || !shm::perform(*team_.team(), call)) {
        run_algorithm(context(device, comm), selection, call);
    } else if (call.kind == METHANE_BARRIER) {
        // MPI does not promise it, but programs expect a probe to find what was sent before.
        device.progress().catch_up();
    }
    // A member that never has to wait would otherwise never answer the others' messages.
    constexpr uint32_t calls_per_poll = 16;
    if (++calls_ % calls_per_poll == 0) [[unlikely]] {
        device.progress().test_ignoring_errors();
    }
}

void CommCollectives::abandon(Device& device, const Communicator& comm) {
    if (shm::Team* team = team_.team()) {
        team->give_up();
    }
    CommContext& own = context(device, comm);
    VciExecutor::of(own).break_off(own);
}

void CommCollectives::run_algorithm(CommContext& context, const Selection& selection,
                                    const Call& call) {
    Submission submission(context, call, selection.plan(context, call), false);
    VciExecutor& executor = VciExecutor::of(context);
    executor.start(submission);
    if (!submission.ended.load(std::memory_order_acquire)) {
        executor.wait(submission);
    }
    submission.check([&](PeerId peer) { return executor.describe_loss(peer); });
}

// The first member allocates the memory. Each attaches it, and all learn whether all could.
void CommCollectives::form_team(Device& device, const Communicator& comm,
                                const Selection& selection) {
    shm::Heap::Place place{};
    uint8_t able = 0;
    const auto share = [&](Kind kind, Bytes data) {
        Call call{};
        call.kind = kind;
        call.in.whole = call.out.whole = buffer_over(data);
        call.in.each = call.out.each = data.size();
        call.reduction = {METHANE_BAND, METHANE_UINT8, 1, true, nullptr, 0, 0};
        call.errflags = why_no_team_ ? METHANE_OTHER_FAILURE : 0;
        try {
            run_algorithm(context(device, comm), selection, call);
        } catch (...) {
            why_no_team_ = why_no_team_ ? why_no_team_ : std::current_exception();
        }
    };
    if (comm.rank == 0) {
        succeeds([&] { place = team_.allocate(comm); });
    }
    share(METHANE_BCAST, writable_bytes_of(place));
    able = !why_no_team_ && place.exists() && succeeds([&] { team_.attach(comm, place); }) ? 1 : 0;
    share(METHANE_ALLREDUCE, writable_bytes_of(able));
    team_.commit(able != 0, why_no_team_ != nullptr);
}

}  // namespace methane::coll
