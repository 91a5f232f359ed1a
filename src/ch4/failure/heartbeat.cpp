#include "ch4/failure/heartbeat.hpp"

#include <algorithm>
#include <cinttypes>
#include <utility>

#include "base/log.hpp"
#include "ch4/failure/topology.hpp"

namespace methane::failure {
namespace {

using namespace std::chrono_literals;
using Kind = Packet::Kind;
using State = PeerMonitor::State;

constexpr Ticks silence_before_limit = ticks_in(2s);
constexpr Ticks suspicion_delay = ticks_in(2s);
constexpr Ticks question_lifetime = ticks_in(2s);
// A run of 256 stopped or dead ranks is crossed in four steps.
constexpr size_t reach_growth = 4;
// Bounds the descriptors that connections without the key can take.
constexpr size_t max_anonymous = 16;
// One that is forgotten while it still spreads would go round again.
constexpr size_t max_questions = 1024;

Packet gone_notice(PeerId rank, Verdict verdict) {
    return {
        .subject = rank, .detail = verdict.reporter, .kind = Kind::gone, .cause = verdict.cause};
}

Packet shortage_notice(PeerId rank, uint32_t changes) {
    return {.subject = rank, .detail = changes, .kind = Kind::shortage};
}

}  // namespace

Heartbeat::Heartbeat(Directory& directory, Connections& transport, Setup setup)
    : directory_(directory),
      transport_(transport),
      setup_(std::move(setup)),
      own_ring_(rings_[directory.self().world]) {
    const auto elsewhere = [&](int node) { return node != setup_.node_of[self()]; };
    if (std::ranges::any_of(setup_.node_of, elsewhere)) {
        own_ring_.members = {next_in_ring(setup_.node_of, self())};
        parent_ = parent_in_tree(setup_.node_of, self());
    }
    own_ring_.started = true;
}

bool Heartbeat::is_on_node(PeerId peer) const {
    return !directory_.foreign(peer) && setup_.node_of[peer] == setup_.node_of[self()];
}

void Heartbeat::add_foreign(PeerId peer) {
    std::vector<PeerId>& members = ring_of(peer).members;
    if (!gone_.contains(peer) && std::ranges::find(members, peer) == members.end()) {
        members.push_back(peer);
    }
}

std::optional<PeerId> Heartbeat::member(Ring& ring, size_t index) {
    if (&ring == &own_ring_ && index != 0 && index == ring.members.size() &&
        index + 1 < setup_.node_of.size()) {
        ring.members.push_back(next_in_ring(setup_.node_of, ring.members.back()));
    }
    return index < ring.members.size() ? std::optional(ring.members[index]) : std::nullopt;
}

PeerMonitor* Heartbeat::want(PeerId peer) {
    if (monitors_.size() >= setup_.max_monitors && !monitors_.contains(peer)) {
        return nullptr;
    }
    PeerMonitor& monitor = monitors_[peer];
    monitor.wanted_until = now_;
    return &monitor;
}

// Wants the ring's members up to the first that runs. Returns whether its reach is too short.
bool Heartbeat::cover(Ring& ring) {
    // The ranks of this world spread out over another's.
    if (!ring.members.empty() && !std::exchange(ring.started, true)) {
        const auto first = static_cast<ptrdiff_t>(self() % ring.members.size());
        std::rotate(ring.members.begin(), ring.members.begin() + first, ring.members.end());
    }
    size_t monitored = 0;
    bool all_overdue = true;
    bool any_refused = false;
    std::optional<int> silent_node;  // One monitor will do for all its ranks.
    for (size_t index = 0; monitored < ring.reach; ++index) {
        const std::optional<PeerId> peer = member(ring, index);
        if (!peer) {
            return false;
        }
        const bool ours = &ring == &own_ring_;
        if (gone_.contains(*peer) || (ours && setup_.node_of[*peer] == silent_node)) {
            continue;
        }
        PeerMonitor* monitor = want(*peer);
        if (monitor == nullptr) {
            return false;
        }
        ++monitored;
        if (index != 0 && (ring.reached || is_on_node(*peer))) {
            monitor->assume_reachable();
        }
        if (monitor->runs() || monitor->state() == State::unmonitored) {
            ring.reach = monitored;
            return false;
        }
        if (ours && monitor->silence() > silence_before_limit) {
            silent_node = setup_.node_of[*peer];
        }
        all_overdue &= monitor->overdue() && monitor->path_works();
        any_refused |= monitor->state() == State::refused && (monitor->path_works() || !ours);
    }
    return all_overdue || any_refused;
}

void Heartbeat::connect() {
    const bool excluded = gone_.contains(self());
    for (auto& [world, ring] : rings_) {
        if ((&ring != &own_ring_ || !excluded) && cover(ring)) {
            ring.reach *= reach_growth;
            cover(ring);
        }
    }
    if (parent_ && !excluded && !gone_.contains(*parent_)) {
        monitors_.try_emplace(*parent_);
    }
    for (auto& [peer, monitor] : monitors_) {
        if (monitor.state() == State::unconnected) {
            connect_to(peer, monitor);
        }
    }
}

void Heartbeat::connect_to(PeerId peer, PeerMonitor& monitor) {
    if (!monitor.card && !(monitor.card = setup_.look_up(peer))) {
        return;
    }
    if (monitor.card->detector.empty()) {
        monitor.card.reset();  // A port name may have had no room for it, and a later card may.
    } else if ((monitor.connection = transport_.connect(monitor.card->detector))) {
        connections_[*monitor.connection] = {peer, monitor.card->key, true};
        METHANE_LOG(failure, debug, "connection %" PRIu64 " is to peer %u", *monitor.connection,
                    peer);
        monitor.connecting();
    }
}

void Heartbeat::tick() {
    ++now_;
    for (auto& [peer, monitor] : monitors_) {
        if (monitor.tick() && monitor.wanted_until + 1 == now_) {
            METHANE_LOG(failure, warn, "peer %u misses its heartbeats, and may be stopped", peer);
        }
    }
    connect();
    review_monitors();
    confirm_suspicions();
    check_descriptors();
    std::erase_if(rings_, [&](const auto& entry) {
        const auto gone = [&](PeerId peer) { return gone_.contains(peer); };
        return &entry.second != &own_ring_ && std::ranges::all_of(entry.second.members, gone);
    });
}

// A refusal waits for this, so that what the peer sent before it ended arrives first.
void Heartbeat::review_monitors() {
    for (auto next = monitors_.begin(); next != monitors_.end();) {
        auto& [peer, monitor] = *next;
        const bool asked = monitor.asked_until >= now_;
        const bool wanted = asked || monitor.wanted_until >= now_;
        if (!wanted && peer != parent_) {
            disconnect(monitor);
            next = monitors_.erase(next);
            continue;
        }
        if (const std::optional<Cause> cause = diagnose(peer, monitor)) {
            suspicions_.push_back({peer, *cause, now_});
        } else if (wanted && monitor.take_ping(asked)) {
            send(*monitor.connection, connections_.at(*monitor.connection),
                 {.detail = asked ? 1U : 0U, .kind = Kind::ping});
        }
        ++next;
    }
}

// A peer that has answered would have said goodbye on that very connection.
void Heartbeat::review_broken() {
    for (auto& [peer, monitor] : monitors_) {
        if (!monitor.heard()) {
            continue;
        }
        if (monitor.state() == State::unconnected && monitor.hurry(now_)) {
            connect_to(peer, monitor);
        } else if (monitor.state() == State::refused) {
            suspicions_.push_back({peer, diagnose(peer, monitor).value(), now_});
        }
    }
    confirm_suspicions();
}

void Heartbeat::confirm_suspicions() {
    for (const Suspicion& suspicion : std::exchange(suspicions_, {})) {
        const auto [peer, cause, due] = suspicion;
        if (due > now_) {
            suspicions_.push_back(suspicion);
            continue;
        }
        mark_gone(peer, {cause, self()});
        const bool whole_node = cause == Cause::silent && !directory_.foreign(peer);
        for (PeerId rank = 0; whole_node && rank < setup_.node_of.size(); ++rank) {
            if (setup_.node_of[rank] == setup_.node_of[peer]) {
                mark_gone(rank, {cause, self()});
            }
        }
    }
}

std::optional<Cause> Heartbeat::diagnose(PeerId peer, PeerMonitor& monitor) {
    const bool foreign = directory_.foreign(peer);
    const bool refused = monitor.state() == State::refused;
    const bool silent =
        setup_.silence_limit != Duration::zero() && monitor.state() < State::connected &&
        monitor.silence() >= silence_before_limit + ticks_in(setup_.silence_limit) &&
        !is_on_node(peer);
    if (!refused && !silent) {
        const bool blocked = monitor.asked_until >= now_ && lacks_descriptors(peer);
        return blocked ? std::optional(Cause::no_descriptors) : std::nullopt;
    }
    // This world's first monitors begin before any rank can end. Another world may be over by then,
    // but a firewall refuses too.
    const bool has_path = own_ring_.reached || (monitor.card && monitor.card->host == setup_.host);
    if (!monitor.path_works() && !(foreign && refused && has_path)) {
        disconnect(monitor);
        monitor.give_up();
        if (monitor.wanted_until == now_) {
            setup_.on_unmonitored(peer);
        }
        return std::nullopt;
    }
    if (silent) {
        return Cause::silent;
    }
    // Without a failure, no rank finalizes before all of its world have begun to.
    const Ring& ring = ring_of(peer);
    const bool may_have_finalized = ring.has_finalized || (foreign && !monitor.heard());
    return may_have_finalized && !ring.has_failures ? Cause::ended : Cause::died;
}

void Heartbeat::disconnect(PeerMonitor& monitor) {
    if (const auto connection = std::exchange(monitor.connection, std::nullopt)) {
        transport_.close(*connection);
        connections_.erase(*connection);
    }
}

void Heartbeat::drop(ConnectionId connection) {
    transport_.close(connection);
    ended(connection, Connections::Ending::closed);
}

void Heartbeat::suspect(PeerId peer, Cause cause) {
    if (!gone_.contains(peer)) {
        METHANE_LOG(failure, debug, "suspects peer %u: %s", peer, name_of(cause));
        suspicions_.push_back({peer, cause, now_ + suspicion_delay});
    }
}

bool Heartbeat::may_be_stopped(PeerId peer) {
    if (gone_.contains(peer)) {
        return false;
    }
    if (monitors_.size() >= setup_.max_monitors && !monitors_.contains(peer)) {
        return true;  // Its turn will come.
    }
    PeerMonitor& monitor = monitors_[peer];
    monitor.asked_until = now_ + question_lifetime;
    return monitor.may_be_stopped();
}

void Heartbeat::leave() {
    left_ = true;
    broadcast(gone_notice(self(), {Cause::left, self()}));
}

void Heartbeat::mark_gone(PeerId peer, Verdict verdict) {
    const bool ours = !directory_.foreign(peer);
    // Once the others have given up on this rank, its word counts for nothing among them.
    if ((ours && gone_.contains(self())) || !gone_.emplace(peer, verdict).second) {
        return;
    }
    METHANE_LOG(failure, debug, "peer %u is gone, says rank %u: %s", peer, verdict.reporter,
                name_of(verdict.cause));
    Ring& ring = ring_of(peer);
    (is_failure(verdict.cause) ? ring.has_failures : ring.has_finalized) = true;
    // Passing on every rank's goodbye would cost a job's end the square of its ranks.
    if (ours && (verdict.cause != Cause::left || ring.has_failures)) {
        broadcast(gone_notice(peer, verdict));
    }
    std::string host;
    if (auto entry = monitors_.extract(peer)) {
        host = entry.mapped().card.value_or(BusinessCard()).host;
        disconnect(entry.mapped());
    }
    setup_.on_verdict(peer, verdict, host);
}

void Heartbeat::accepted(ConnectionId connection) {
    connections_[connection] = {.key = directory_.key()};
    const auto anonymous = [](const auto& entry) { return entry.second.peer == no_peer; };
    if (std::cmp_greater(std::ranges::count_if(connections_, anonymous), max_anonymous)) {
        drop(std::ranges::find_if(connections_, anonymous)->first);
    }
}

bool Heartbeat::lacks_descriptors(PeerId peer) const {
    const auto shortage = shortages_.find(peer);
    return shortage != shortages_.end() && shortage->second % 2 != 0;
}

// A netmod that cannot accept a connection tells nobody, and the caller would wait in vain.
void Heartbeat::check_descriptors() {
    const bool lacked = lacks_descriptors(self());
    if ((std::exchange(called_, false) || lacked) && transport_.has_free_descriptors() == lacked) {
        if (!lacked) {
            setup_.on_shortage();
        }
        note_shortage(self(), shortages_[self()] + 1);
    }
}

void Heartbeat::note_shortage(PeerId peer, uint32_t changes) {
    if (uint32_t& known = shortages_[peer]; changes > known) {
        known = changes;
        METHANE_LOG(failure, warn, "peer %u has %s descriptors", peer,
                    changes % 2 != 0 ? "no" : "free");
        if (!directory_.foreign(peer)) {
            broadcast(shortage_notice(peer, changes));
        }
    }
}

void Heartbeat::connected(ConnectionId connection) {
    Connection& made = connections_.at(connection);
    monitors_.at(made.peer).connected();
    ring_of(made.peer).reached |= !is_on_node(made.peer);
    send(connection, made, {.kind = Kind::ping});
    open(connection, made);
}

void Heartbeat::received(ConnectionId connection, const Packet& packet) {
    if (packet.kind == Kind::question) {
        return take_question(connection, packet.question);
    }
    Connection& from = connections_.at(connection);
    const PeerId sender =
        packet.key == from.key ? directory_.number({packet.world, packet.sender}) : no_peer;
    if (sender == no_peer || (from.peer != no_peer && from.peer != sender) ||
        packet.kind > Kind::shortage || packet.cause > Cause::ended) {
        drop(connection);
        return;
    }
    if (std::exchange(from.peer, sender) == no_peer) {
        open(connection, from);
    }
    // One that has been given up on is only told so.
    if (gone_.contains(sender)) {
        return;
    }
    if (packet.kind == Kind::ping) {
        called_ |= packet.detail != 0;
        send(connection, from, {.detail = own_ring_.reached ? 1U : 0U, .kind = Kind::pong});
        // The netmods of any number of ranks may ask for this one. They reconnect if they must.
        if (packet.detail != 0 && !from.outgoing && connections_.size() > 2 * setup_.max_monitors) {
            drop(connection);
        }
    } else if (packet.kind != Kind::pong) {
        take_notice(sender, packet);
    } else if (from.outgoing) {
        monitors_.at(sender).answered();
        own_ring_.reached |= packet.detail != 0 && is_on_node(sender);
    }
}

void Heartbeat::take_notice(PeerId sender, const Packet& packet) {
    const PeerId subject = directory_.number({directory_.name_of(sender).world, packet.subject});
    if (subject == no_peer) {
        return;
    }
    if (packet.kind == Kind::shortage) {
        note_shortage(subject, packet.detail);
    } else {
        mark_gone(subject, {packet.cause, packet.detail});
    }
}

// It spreads like a notice, but only within this world.
void Heartbeat::take_question(ConnectionId connection, const Question& question) {
    const bool known = std::ranges::count(questions_, question.id) != 0;
    const bool fresh = !known && setup_.on_question && setup_.on_question(question);
    if (fresh) {
        questions_.push_front(question.id);
        questions_.resize(std::min(questions_.size(), max_questions));
        for (const auto& [id, to] : connections_) {
            if (to.open && id != connection && !directory_.foreign(to.peer)) {
                send(id, to, {.kind = Kind::question, .question = question});
            }
        }
    }
    // The command itself has no more to say.
    if (connections_.at(connection).peer == no_peer || !(known || fresh)) {
        drop(connection);
    }
}

void Heartbeat::ended(ConnectionId connection, Connections::Ending ending) {
    const Connection over = connections_.extract(connection).mapped();
    if (over.outgoing) {
        PeerMonitor& monitor = monitors_.at(over.peer);
        monitor.connection.reset();
        monitor.ended(ending);
        has_breaks_ |= monitor.heard();
    }
}

// The other side may have missed any of the notices so far.
void Heartbeat::open(ConnectionId id, Connection& connection) {
    connection.open = true;
    for (const auto& [peer, verdict] : gone_) {
        if (!directory_.foreign(peer)) {
            send(id, connection, gone_notice(peer, verdict));
        }
    }
    for (const auto& [peer, changes] : shortages_) {
        if (!directory_.foreign(peer)) {
            send(id, connection, shortage_notice(peer, changes));
        }
    }
    // An answer without this, and then silence, would look like a death.
    if (left_) {
        send(id, connection, gone_notice(self(), {Cause::left, self()}));
    }
}

void Heartbeat::send(ConnectionId id, const Connection& connection, Packet packet) {
    packet.key = connection.key;
    packet.world = directory_.self().world;
    packet.sender = self();
    transport_.send(id, packet);
}

void Heartbeat::broadcast(const Packet& packet) {
    for (const auto& [id, connection] : connections_) {
        if (connection.open) {
            send(id, connection, packet);
        }
    }
}

}  // namespace methane::failure
