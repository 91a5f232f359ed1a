#include "ch4/bootstrap/finalizer.hpp"

#include "base/log.hpp"
#include "ch4/diag/stall_report.hpp"

namespace methane {
namespace {

// Those that the progress thread has ended are not among them, so they are completed first.
void each_pending(Vci& vci, const std::function<void(const Request&)>& visit) {
    const Vci::Access access(vci);
    access->finish_ended();
    access->each_pending(visit);
}

// Whether any of the program's own sends and receives on the communicator is pending.
bool has_transfers(const Communicator& communicator) {
    bool found = false;
    each_pending(*communicator.out.vci, [&](const Request& request) {
        found |= !request.is_receive() && request.envelope.context == communicator.out.context &&
                 communicator.remote->rank_of(request.peer) >= 0;
    });
    each_pending(*communicator.in.vci, [&](const Request& request) {
        found |= request.is_receive() && request.envelope.context == communicator.in.context;
    });
    return found;
}

}  // namespace

void Finalizer::finalize(bool only_warn, am::Lane& lane) {
    const net::Networks& networks = progress_.networks();
    net::Network* network = networks.first();
    if (network != nullptr) {
        // Other worlds take no part in the barrier, and may still be about to receive.
        const auto connected = [&](PeerId peer) {
            return directory_.foreign(peer) && !network->has_left(peer);
        };
        wait_for("connected jobs to receive what it has sent", [&] {
            return !Vci::Access(*world_.out.vci)->sending_to(connected) && networks.drained();
        });
    }
    barrier();
    if (network != nullptr) {
        // Sends to such a rank have completed and been lost, and it may wait for them for ever.
        wait_for("its last frames to leave", [&] { return networks.drained(); });
        if (const PeerId rank = networks.unreachable_rank(); rank != no_peer && !expects_losses_) {
            if (!only_warn) {
                throw_error(METHANE_PEER_LOST, detector_.describe(rank));
            }
            say("finalizing, although " + detector_.describe(rank));
        }
        close_links(lane);
    }
    // Their requests would keep communicators and datatypes from being freed.
    for (const auto& vci : progress_.vcis()) {
        Vci::Access(*vci)->abandon_rendezvous();
    }
}

void Finalizer::finish_sends(const std::function<bool(const Request&)>& wanted) {
    const auto wait_for_all_but = [&](Request::Step step) {
        progress_.wait([&] {
            bool over = true;
            for (const auto& vci : progress_.vcis()) {
                each_pending(*vci, [&](const Request& request) {
                    over &= request.step == step || request.is_receive() || !wanted(request);
                });
            }
            return over;
        });
    };
    wait_for_all_but(Request::Step::awaiting_cts);
    // A receiver may be waiting for what this process does next.
    for (const auto& vci : progress_.vcis()) {
        Vci::Access(*vci)->ask_for_loans(wanted);
    }
    wait_for_all_but(Request::Step::idle);
}

void Finalizer::close_links(am::Lane& lane) {
    const net::Networks& networks = progress_.networks();
    networks.say_goodbye();
    wait_for("its peers to close their connections", [&] {
        const bool lane_left = lane.leave();
        return networks.all_said_goodbye() && lane_left;
    });
    // Every RTS has come by now. A library may be unable to close with a send under way.
    for (const auto& vci : progress_.vcis()) {
        Vci::Access(*vci)->decline_rendezvous();
    }
    const Clock::time_point limit = Clock::now() + std::chrono::seconds(10);
    wait_for("long messages that nobody waited for to end",
             [&] { return networks.bulks_ended() || Clock::now() > limit; });
}

void Finalizer::wait_for(const char* what, const std::function<bool()>& done) {
    METHANE_LOG(bootstrap, debug, "finalize waits for %s", what);
    const auto explain = [&](StallReport& report) { report.waits_for(what); };
    // Another world's sender may be finalizing too, and waiting for this one in its turn. Or it
    // may be about to cancel, so its messages are kept for a while.
    const Clock::time_point kept_until = Clock::now() + std::chrono::seconds(1);
    const auto discard_and_check = [&] {
        if (progress_.network() != nullptr && Clock::now() > kept_until) {
            Vci::Access(*world_.in.vci)->discard([&](const Message& message) {
                return directory_.foreign(message.sender) &&
                       space_of(message.envelope.context) != Space::device;
            });
        }
        return done();
    };
    try {
        progress_.wait_explained(discard_and_check, explain);
    } catch (const PollError&) {
        fatal("ran out of memory while finalizing");
    }
}

// Until all ranks are here, another may still need this one to answer, or to copy from its memory.
// A lost peer ends only the steps that it was part of.
void Finalizer::barrier() {
    Vci& vci = *world_.in.vci;
    const int64_t size = world_.local->size();
    for (int64_t distance = 1; distance < size; distance *= 2) {
        Request send;
        Request receive;
        world_.aim_send(send, {}, static_cast<int>((world_.rank + distance) % size), 0,
                        offset_of(Space::device));
        world_.aim_receive(receive, {}, static_cast<int>((world_.rank - distance + size) % size), 0,
                           offset_of(Space::device));
        Vci::Access(vci).send(send, false);
        Vci::Access(vci)->receive(receive);
        wait_for("the other ranks to finalize", [&] { return send.done() && receive.done(); });
    }
}

void Finalizer::disconnect(const Communicator& communicator) {
    METHANE_LOG(comm, debug, "communicator %#x disconnects", communicator.in.context);
    // Looking takes time linear in all that is pending, so it is done only after a completion.
    uint64_t seen = progress_.completions() - 1;
    bool over = false;
    const auto transfers_over = [&] {
        const uint64_t completions = progress_.completions();
        if (!over && std::exchange(seen, completions) != completions) {
            over = !has_transfers(communicator);
        }
        return over;
    };
    const auto fail_stranded = [&] {
        if (detector_.losses() != 0) {
            Vci::Access(*communicator.in.vci)->fail_stranded_in(communicator.in.context);
        }
    };
    progress_.wait(transfers_over, nullptr, true,
                   [&] { return WaitInfo{.news = news::completion, .review = fail_stranded}; });
    net::Network* network = progress_.network();
    const auto is_remote = [&](PeerId peer) {
        return directory_.foreign(peer) && communicator.remote->rank_of(peer) >= 0;
    };
    const auto explain = [](StallReport& report) { report.waits_for("its messages to leave"); };
    progress_.wait_explained([&] { return network == nullptr || network->drained(is_remote); },
                             explain);
}

}  // namespace methane
