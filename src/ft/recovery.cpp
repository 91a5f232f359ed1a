#include "ft/recovery.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "ch4/diag/stall_report.hpp"

namespace methane::ft {
namespace {

Decision as_seen_here(const Ballot& ballot, const Members& members) {
    Decision decision{ballot.words, {}, no_peer};
    for (const int member : ballot.failed) {
        decision.failed.push_back(members.rank_of(member));
        if (!ballot.acknowledged.contains(member)) {
            decision.unacknowledged = members.peer_of(member);
        }
    }
    std::ranges::sort(decision.failed);
    return decision;
}

}  // namespace

// Half of a step cannot be taken back, and the other members would wait for the rest.
Recovery::Recovery(Device& device) : device_(device) {
    device.progress().set_recovery([this] {
        try {
            poll();
        } catch (const std::bad_alloc&) {
            fatal("ran out of memory while recovering from a failure");
        }
    });
    device.progress().call_recovery();
}

void Recovery::add(Communicator& comm, uint32_t outer) {
    const std::lock_guard lock(mutex_);
    RecordPtr& record = records_[id_of(outer)];
    if (outer == comm.in.context) {
        record = std::make_shared<Record>(comm);
    }
    record->comms.push_back(&comm);
    if (record->state && record->state->revoked()) {
        CommFactory::revoke(comm);
    }
    // Those of another generation are for a communicator that has been.
    while (auto early = early_.extract(id_of(outer))) {
        if (early.mapped().packet.context == outer && addressee(early.mapped())) {
            deliver(std::move(early.mapped()));
        }
    }
}

void Recovery::remove(const Communicator& comm, uint32_t outer) {
    const std::lock_guard lock(mutex_);
    const auto found = records_.find(id_of(outer));
    if (found == records_.end() || !found->second) {
        return;
    }
    const RecordPtr& record = found->second;
    if (!record->comms.empty() && record->comms.front() == &comm) {
        record->comms.clear();
        close(record);
    }
    std::erase(record->comms, &comm);
}

void Recovery::close(const RecordPtr& record) {
    if (record->state) {
        record->state->close();
        advance(*record);
    }
}

CommRecovery& Recovery::state_of(const RecordPtr& record) {
    if (!record->state) {
        std::erase_if(active_, [](const RecordPtr& other) {
            return other.use_count() == 1 && !other->state->closing();
        });
        active_.reserve(active_.size() + 1);
        Members& members = record->members;
        members.order_groups(device_.directory());
        record->state =
            std::make_unique<CommRecovery>(members.self(), members.size(), [&](Packet packet) {
                packet.context = members.context_at(packet.to);
                packet.senders_context = members.context();
                send(members.peer_of(packet.to), packet);
            });
        active_.push_back(record);
        if (record->comms.empty()) {
            record->state->close();
        }
    }
    take_losses(*record);
    return *record->state;
}

void Recovery::take_losses(Record& record) {
    const failure::Detector& detector = device_.detector();
    for (; record.losses_taken != detector.losses(); ++record.losses_taken) {
        const failure::Loss& loss = detector.loss(record.losses_taken);
        if (const int member = record.members.member_of(loss.peer); member >= 0) {
            record.state->lose(member, !loss.finalized);
        }
    }
}

void Recovery::advance(Record& record) {
    take_losses(record);
    record.state->advance();
    for (Communicator* comm : record.comms) {
        if (record.state->revoked() && !comm->revoked()) {
            CommFactory::revoke(*comm);
            device_.progress().announce(news::any);
        }
    }
}

void Recovery::send(PeerId peer, const Packet& packet) {
    Vci::Access(device_.progress().vci(0))->send_control(peer, packet.encode());
}

void Recovery::revoke(const Communicator& comm) {
    const std::lock_guard lock(mutex_);
    state_of(record_of(comm)).revoke();
    advance(*record_of(comm));
}

std::pair<std::vector<int>, size_t> Recovery::failed(const Communicator& comm, size_t count) {
    device_.detector().check_node();
    const std::lock_guard lock(mutex_);
    const RecordPtr& record = record_of(comm);
    CommRecovery& state = state_of(record);
    state.acknowledge(count);
    std::vector<int> ranks;
    std::vector<PeerId> acknowledged;
    for (const int member : state.failed()) {
        ranks.push_back(record->members.rank_of(member));
        if (acknowledged.size() < state.acknowledged()) {
            acknowledged.push_back(record->members.peer_of(member));
        }
    }
    std::ranges::sort(acknowledged);
    const Vci::Access access(*comm.in.vci);
    record->comms.front()->senders.acknowledged = std::move(acknowledged);
    return {std::move(ranks), state.acknowledged()};
}

void Recovery::agree(const Communicator& comm, std::vector<uint32_t> words, Decided decided) {
    const std::lock_guard lock(mutex_);
    const RecordPtr& record = record_of(comm);
    CommRecovery& state = state_of(record);
    calls_.push_back({record, {state.begin_call(), 0}, std::move(decided)});
    state.start(calls_.back().round, std::move(words));
    advance(*record);
    device_.progress().call_recovery();
}

// One that is still closing may have had the very context of a later one.
Recovery::RecordPtr Recovery::addressee(const Arrival& arrival) {
    const Packet& packet = arrival.packet;
    const auto fits = [&](const RecordPtr& record) {
        if (!record || record->members.context() != packet.context) {
            return false;
        }
        state_of(record);
        const Members& members = record->members;
        return packet.from >= 0 && packet.from < members.size() &&
               members.peer_of(packet.from) == arrival.sender &&
               members.context_at(packet.from) == packet.senders_context;
    };
    const auto current = records_.find(id_of(packet.context));
    if (current != records_.end() && fits(current->second)) {
        return current->second;
    }
    const auto older = std::ranges::find_if(active_, fits);
    return older != active_.end() ? *older : nullptr;
}

void Recovery::deliver(Arrival arrival) {
    const Packet& packet = arrival.packet;
    if (const RecordPtr record = addressee(arrival)) {
        if (!record->state->receive(packet)) {
            METHANE_LOG(failure, warn, "drops a malformed packet from peer %u", arrival.sender);
        }
        advance(*record);
    } else if (packet.round.call != Round::closing) {
        early_.emplace(id_of(packet.context), std::move(arrival));
    } else if (packet.step != Agreement::Step::decision) {
        // This process had the communicator, so it has seen it closed.
        send(arrival.sender, {packet.senders_context, packet.context, packet.from, packet.to,
                              Agreement::Step::decision, packet.round});
    }
}

std::list<Recovery::Call> Recovery::take_decided() {
    const std::lock_guard lock(mutex_);
    const auto messages = Vci::Access(device_.progress().vci(0))->take_control();
    for (const auto& [sender, bytes] : messages) {
        if (std::optional<Packet> packet = Packet::decode(bytes)) {
            deliver({sender, std::move(*packet)});
        }
    }
    if (const uint32_t losses = device_.detector().losses();
        std::exchange(losses_taken_, losses) != losses) {
        for (const RecordPtr& record : active_) {
            advance(*record);
        }
    }
    std::list<Call> decided;
    for (auto next = calls_.begin(); next != calls_.end();) {
        if (const auto call = next++; call->record->state->decision(call->round)) {
            decided.splice(decided.end(), calls_, call);
        }
    }
    return decided;
}

void Recovery::poll() {
    for (Call& call : take_decided()) {
        CommRecovery& state = *call.record->state;
        std::unique_lock lock(mutex_);
        const Decision decision = as_seen_here(*state.decision(call.round), call.record->members);
        lock.unlock();
        std::vector<uint32_t> words = call.decided(decision);
        lock.lock();
        if (words.empty()) {
            state.end_call(call.round.call);
            continue;
        }
        ++call.round.number;
        state.start(call.round, std::move(words));
        advance(*call.record);
        calls_.push_back(std::move(call));
        device_.progress().call_recovery();
    }
    device_.progress().announce(news::other);
}

// That a rank of this node has finalized is no loss to the detector.
void Recovery::finish() {
    {
        const std::lock_guard lock(mutex_);
        for (const RecordPtr& record : active_) {
            close(record);
        }
        if (!active_.empty()) {
            device_.finalizer().expect_losses();
        }
    }
    const shm::Node& node = device_.node();
    const auto lose_those_that_left = [&](Record& record) {
        for (const int member : record.state->awaited({Round::closing, 0})) {
            const auto rank = node.rank_of(record.members.peer_of(member));
            if (rank && node.rank(*rank).life.load() == shm::Life::left) {
                record.state->lose(member, false);
                advance(record);
            }
        }
    };
    const auto closed = [&] {
        const std::lock_guard lock(mutex_);
        return std::ranges::none_of(active_, [&](const RecordPtr& record) {
            lose_those_that_left(*record);
            return record->state->closing();
        });
    };
    device_.progress().wait_explained(
        closed, [](StallReport& report) { report.waits_for("the other ranks to finalize"); });
}

void Recovery::explain(StallReport& report) {
    const std::lock_guard lock(mutex_);
    for (const Call& call : calls_) {
        const Members& members = call.record->members;
        for (const int member : call.record->state->awaited(call.round)) {
            report.waits_for(report.process(members.peer_of(member)) +
                             " to take part in an agreement on " +
                             report.name_of(members.context()));
        }
    }
}

}  // namespace methane::ft
