#include "coll/vci_executor.hpp"

#include <set>

#include "base/log.hpp"
#include "ch4/diag/stall_report.hpp"

namespace methane::coll {
namespace {

constexpr uint32_t data_offset = offset_of(Space::collective);
// News that a context is broken, whose tag is the culprit.
constexpr uint32_t notice_offset = data_offset + 1;

constexpr int max_ranks = 1 << (31 - Label::lane_bits);

CommContext& own(Context& context) { return static_cast<CommContext&>(context); }

void break_off_if_revoked(CommContext& context) {
    if (context.comm.revoked()) [[unlikely]] {
        context.break_off(context.comm.rank);
    }
}

// A message's source is its lane, and its sender as the receiver numbers ranks.
Envelope envelope_to(const CommContext& context, int rank, Label label, uint32_t offset) {
    const Communicator& comm = context.comm;
    const bool remote = rank >= comm.local->size();
    const int sender = comm.rank + (remote ? comm.remote->size() : 0);
    return {(remote ? comm.out : comm.in).context + offset, sender << Label::lane_bits | label.lane,
            label.tag};
}

}  // namespace

VciExecutor::VciExecutor(Device& device, Vci& vci, Messenger& messenger)
    : device_(device), vci_(vci), messenger_(messenger) {
    running_.hostless = true;
}

std::unique_ptr<CommContext> VciExecutor::make_context(Device& device, const Communicator& comm) {
    if (comm.local->size() + (comm.local != comm.remote ? comm.remote->size() : 0) > max_ranks) {
        throw_error(METHANE_UNSUPPORTED,
                    "a collective can have at most " + std::to_string(max_ranks) + " ranks");
    }
    Vci& vci = comm.collective_vci();
    const Vci::Access access(vci);
    if (!access.client()) {
        access.client() = std::make_unique<VciExecutor>(device, vci, *access);
    }
    auto& self = static_cast<VciExecutor&>(*access.client());
    const std::shared_ptr<const Topology> topology = self.topology_of(comm.local);
    const int node = topology->node_of(comm.rank);
    std::vector<int> domains;
    for (int index = 0;
         index < topology->size_of(node) && topology->size_of(node) > Place::max_fan_in; ++index) {
        const PeerId peer = (*comm.local)[topology->rank_at(topology->start_of(node) + index)];
        const shm::Node& here = device.node();
        domains.push_back(static_cast<int>(here.rank(here.rank_of(peer).value()).numa_domain));
    }
    return std::make_unique<CommContext>(self, Place(topology, comm.rank, domains), comm);
}

// No rank knows where those of other worlds are, so then all must do without.
std::shared_ptr<const Topology> VciExecutor::topology_of(
    const std::shared_ptr<const Group>& group) {
    if (last_group_.lock() != group) {
        std::vector<int> nodes(group->size());
        for (int rank = 0; rank < group->size(); ++rank) {
            nodes[rank] = device_.job().node((*group)[rank]);
        }
        last_topology_ = std::ranges::min(nodes) < 0 ? std::make_shared<Topology>(group->size())
                                                     : std::make_shared<Topology>(nodes);
        last_group_ = group;
    }
    return last_topology_;
}

void VciExecutor::start(Submission& submission) {
    const Vci::Access access(vci_);
    submission.ended.store(false, std::memory_order_relaxed);
    break_off_if_revoked(own(submission.context()));
    submission.start();
    if (!submission.ended.load(std::memory_order_relaxed)) {
        if (CommContext& context = own(submission.context()); !context.linked()) {
            busy_.push_back(context);
        }
        const Call& call = submission.call();
        if (submission.report != nullptr &&
            (!among(call.kind, reductions) || call.reduction.by_host == nullptr)) {
            submission.in_background = true;
            vci_.add_background_work();
            if (among(call.kind, reductions) && rounds(call.reduction)) {
                fegetmode(&program_modes_.emplace());
            }
        }
    }
    run_and_report();
}

void VciExecutor::wait(Submission& submission) {
    const CommContext& context = own(submission.context());
    const auto explain = [&](StallReport& report) {
        std::set<PeerId> missing;
        {
            const Vci::Access access(vci_);
            submission.each_pending(
                [&](const Transfer& transfer) { missing.insert(transfer.peer); });
        }
        for (const PeerId peer : missing) {
            report.waits_for(report.process(peer) + " to take part in a collective on " +
                             report.name_of(context.comm.in.context));
        }
    };
    const auto ended = [&] { return submission.ended.load(std::memory_order_acquire); };
    const auto wants_host = [&] { return submission.wants_host.load(std::memory_order_relaxed); };
    try {
        while (!ended()) {
            device_.progress().wait_explained([&] { return ended() || wants_host(); }, explain,
                                              news::completion, &vci_);
            while (wants_host() && fold_next(&submission)) {
            }
        }
    } catch (...) {
        give_up(submission);
    }
}

// The submission is on its owner's stack, so it has to end now.
void VciExecutor::give_up(Submission& submission) {
    if (const Vci::Access access(vci_); !submission.ended.load()) {
        submission.abandon(
            {.cause = Failure::Cause::exception, .thrown = std::current_exception()});
        run_and_report();
    }
    while (fold_next(&submission)) {
    }
    if (!submission.ended.load()) {
        fatal("ran out of memory for incoming messages in the middle of a collective");
    }
}

void VciExecutor::break_off(CommContext& context) {
    const Vci::Access access(vci_);
    context.break_off(context.comm.rank);
    run_and_report();
}

bool VciExecutor::is_needed(const CommContext& context) {
    const Vci::Access access(vci_);
    run_and_report();
    return context.busy();
}

bool VciExecutor::fold_for_host(Device& device) {
    bool any = false;
    for (const auto& vci : device.progress().vcis()) {
        if (folds_wanted.load() != 0) {
            auto* self = static_cast<VciExecutor*>(Vci::Access(*vci).client().get());
            while (self != nullptr && self->fold_next(nullptr)) {
                any = true;
            }
        }
    }
    return any;
}

// For that submission, or else for any that has a `report`. Returns whether one may be left.
bool VciExecutor::fold_next(Submission* only) {
    Submission* submission = only;
    Stream::Fold fold{};
    Stream* stream = nullptr;
    {
        const Vci::Access access(vci_);
        if (only == nullptr && folding_.empty()) {
            return false;
        }
        submission = only != nullptr ? only : &folding_.front();
        stream = submission->take_fold(fold);
        if (!submission->has_fold()) {
            submission->wants_host.store(false, std::memory_order_relaxed);
            if (only == nullptr) {
                List<Submission, FoldTag>::remove(*submission);
                folds_wanted.fetch_sub(1);
            }
        }
    }
    if (stream == nullptr) {
        return false;
    }
    const ErrorCode error = submission->fold_by_host(fold);
    const Vci::Access access(vci_);
    submission->end_fold(*stream, error);
    run_and_report();
    return true;
}

// The progress thread has to round as the program would, or the ranks' results could differ.
void VciExecutor::run_in_any_thread() {
    if (messenger_.unattended() && program_modes_) {
        fesetmode(&*program_modes_);
    }
    run();
}

void VciExecutor::run_and_report() {
    run();
    while (!unreported_.empty()) {
        Submission& submission = unreported_.front();
        List<Submission, Submission>::remove(submission);
        submission.report(submission);
        messenger_.count_completion();
    }
    for (Step* step : {&running_, &reporting_}) {
        if (step->linked()) {
            step->unlink();
        }
    }
}

bool VciExecutor::try_send(Context& context, int rank, Label label, ConstBytes data) {
    return vci_.try_send_locked(own(context).peer_of(rank),
                                envelope_to(own(context), rank, label, data_offset), data);
}

void VciExecutor::send(Context& context, Label label, Transfer& transfer) {
    transfer.envelope = envelope_to(own(context), transfer.rank, label, data_offset);
    transfer.peer = own(context).peer_of(transfer.rank);
    transfer.hostless = true;
    messenger_.send(transfer, false);
}

[[gnu::flatten]] void VciExecutor::receive(Context& context, Label label, Transfer& transfer) {
    transfer.envelope = {own(context).comm.in.context + data_offset,
                         transfer.rank << Label::lane_bits | label.lane, label.tag};
    transfer.peer = own(context).peer_of(transfer.rank);
    transfer.hostless = true;
    messenger_.receive(transfer);
}

// Without memory to ask its receiver, a send can only run its course.
void VciExecutor::cancel(Transfer& transfer) try {
    messenger_.cancel(transfer);
} catch (const std::bad_alloc&) {
}

void VciExecutor::schedule() {
    if (!running_.linked()) {
        messenger_.defer(running_);
    }
}

// Counting a completion wakes whoever can do it.
void VciExecutor::needs_host(Operation& operation) {
    auto& submission = static_cast<Submission&>(operation);
    if (!submission.wants_host.exchange(true) && submission.report != nullptr) {
        folding_.push_back(submission);
        folds_wanted.fetch_add(1);
    }
    messenger_.count_completion();
}

void VciExecutor::finished(Operation& operation) {
    auto& submission = static_cast<Submission&>(operation);
    if (CommContext& context = own(operation.context()); !context.busy() && context.linked()) {
        context.unlink();
    }
    if (std::exchange(submission.in_background, false)) {
        vci_.end_background_work();
    }
    if (submission.report != nullptr) {
        unreported_.push_back(submission);
        if (!reporting_.linked()) {
            messenger_.defer(reporting_);
        }
    }
    submission.ended.store(true, std::memory_order_release);
    messenger_.count_completion();
}

// Each rank that hears of it tells the next ones, and then ever more distant ones, of both groups.
void VciExecutor::broken(Context& context) {
    constexpr int64_t max_told_in_a_row = 64;
    const Communicator& comm = own(context).comm;
    if (comm.revoked()) {
        return;  // They hear of that anyway.
    }
    const int culprit = context.culprit().value_or(comm.rank);
    const int here = comm.local->size();
    const int there = context.remote_size();
    METHANE_LOG(coll, warn, "context %#x is broken, because of rank %d", comm.in.context, culprit);
    const auto tell = [&](int rank, int blamed) {
        auto notice = std::make_unique<Request>(
            [](methane_request* request, const Outcome*) { delete &Request::stored_in(request); });
        notice->envelope = envelope_to(own(context), rank, {0, blamed}, notice_offset);
        notice->peer = own(context).peer_of(rank);
        notice->buffer = {};
        notice->hostless = true;
        messenger_.send(*notice, false);
        (void)notice.release();
    };
    try {
        for (int64_t distance = 0; distance < std::max(here, there);
             distance += distance < max_told_in_a_row ? 1 : distance) {
            if (distance != 0 && distance < here) {
                tell(static_cast<int>((comm.rank + distance) % here), culprit);
            }
            if (distance < there) {
                tell(here + static_cast<int>((comm.rank + distance) % there),
                     culprit < here ? culprit + there : culprit - here);
            }
        }
    } catch (const std::exception& failure) {
        METHANE_LOG(coll, warn, "cannot tell the other ranks: %s", failure.what());
    }
}

void VciExecutor::each_pending(const std::function<void(const std::string&, uint32_t)>& visit) {
    for (CommContext& context : busy_) {
        context.each_at_work([&](const Operation& operation) {
            if (static_cast<const Submission&>(operation).report != nullptr) {
                visit(operation.describe(), context.comm.in.context);
            }
        });
    }
}

// A receive that stood posted for notices would slow the matching of every message.
void VciExecutor::do_housekeeping() {
    for (CommContext& context : busy_) {
        break_off_if_revoked(context);
        if (const Message* notice = messenger_.probe(
                {context.comm.in.context + notice_offset, METHANE_ANY, METHANE_ANY})) {
            context.break_off(notice->envelope.tag);
        }
    }
    run_and_report();
}

}  // namespace methane::coll
