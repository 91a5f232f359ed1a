// The heartbeat protocol, by which the processes of all nodes learn who is gone.
//
// Each rank monitors the next one in a ring. If that one does not answer its pings, it is
// monitoring nobody, so the rank monitors those after it too, up to the first that runs. A rank
// also keeps a connection to its parent in a tree. Notices are passed on over every connection: the
// tree makes that fast, and the ring gets it past ranks that are stopped or dead, so the tree needs
// no repair.
//
// The known processes of another world form a ring as well, and the first of them that runs brings
// all the notices of that world.
#pragma once

#include <deque>
#include <utility>

#include "ch4/directory.hpp"
#include "ch4/failure/peer_monitor.hpp"

namespace methane::failure {

// Knows no threads, clock or sockets.
class Heartbeat final : public Connections::Events {
public:
    struct Setup {
        std::span<const int> node_of;
        std::string host;
        Duration silence_limit;  // For a host to answer. Zero for none.
        size_t max_monitors;
        // May have no answer yet.
        std::function<std::optional<BusinessCard>(PeerId)> look_up;
        // Once for each process, which may be this one. `host` is empty if it is not at hand.
        std::function<void(PeerId, Verdict, const std::string& host)> on_verdict;
        std::function<void(PeerId)> on_unmonitored;
        std::function<void()> on_shortage;
        // Returns whether the question is genuine. If so, it is passed on, and does not come again.
        std::function<bool(const Question&)> on_question{};
    };

    Heartbeat(Directory& directory, Connections& transport, Setup setup);

    // A process of another world, whose business card is in the directory.
    void add_foreign(PeerId peer);
    // Begins the connections that are due, without waiting for the next tick.
    void connect();
    void tick();
    // So that a death need not wait for two ticks: the first says whether the connection to a peer
    // that ran has just ended or been refused. The second follows soon after, and acts on that.
    bool take_breaks() { return std::exchange(has_breaks_, false); }
    void review_broken();

    // For a verdict that was reached elsewhere in this process. It is passed on after a delay, in
    // which the peer's kernel may give a better one.
    void suspect(PeerId peer, Cause cause);
    // Monitors the peer for as long as this is asked every second or so.
    bool may_be_stopped(PeerId peer);
    void leave();

    void accepted(ConnectionId connection) override;
    void cannot_accept() override { called_ = true; }
    void connected(ConnectionId connection) override;
    void received(ConnectionId connection, const Packet& packet) override;
    void ended(ConnectionId connection, Connections::Ending ending) override;

private:
    struct Ring {
        // In monitoring order. This world's are added as they are needed.
        std::vector<PeerId> members;
        size_t reach = 1;  // How many of those that are not gone may be monitored.
        bool started = false;
        bool reached = false;  // On another node, if need be by a rank that this one monitors.
        bool has_failures = false;
        bool has_finalized = false;  // Some member has.
    };
    struct Connection {
        PeerId peer = no_peer;  // Of an accepted one, unknown until it has shown the key.
        uint64_t key = 0;
        bool outgoing = false;
        bool open = false;  // To notices.
    };
    struct Suspicion {
        PeerId peer;
        Cause cause;
        Ticks due;
    };

    [[nodiscard]] PeerId self() const { return directory_.self().rank; }
    [[nodiscard]] bool is_on_node(PeerId peer) const;
    Ring& ring_of(PeerId peer) { return rings_[directory_.name_of(peer).world]; }
    std::optional<PeerId> member(Ring& ring, size_t index);
    PeerMonitor* want(PeerId peer);
    bool cover(Ring& ring);
    void connect_to(PeerId peer, PeerMonitor& monitor);
    std::optional<Cause> diagnose(PeerId peer, PeerMonitor& monitor);
    void disconnect(PeerMonitor& monitor);
    void drop(ConnectionId connection);

    void review_monitors();
    void confirm_suspicions();
    void mark_gone(PeerId peer, Verdict verdict);
    void take_notice(PeerId sender, const Packet& packet);
    void take_question(ConnectionId connection, const Question& question);
    [[nodiscard]] bool lacks_descriptors(PeerId peer) const;
    void check_descriptors();
    void note_shortage(PeerId peer, uint32_t changes);
    void open(ConnectionId id, Connection& connection);
    void send(ConnectionId id, const Connection& connection, Packet packet);
    void broadcast(const Packet& packet);

    Directory& directory_;
    Connections& transport_;
    const Setup setup_;
    std::optional<PeerId> parent_;
    Ticks now_ = 0;
    std::map<uint64_t, Ring> rings_;  // By world.
    Ring& own_ring_;
    std::map<PeerId, PeerMonitor> monitors_;
    std::map<ConnectionId, Connection> connections_;
    std::map<PeerId, Verdict> gone_;
    std::vector<Suspicion> suspicions_;
    // How often a rank has run out of descriptors or recovered, so odd while it has none.
    std::map<PeerId, uint32_t> shortages_;
    std::deque<uint64_t> questions_;  // The ids of the latest.
    bool left_ = false;
    bool has_breaks_ = false;
    bool called_ = false;  // Since the last tick, by a peer that may need a descriptor here.
};

}  // namespace methane::failure
