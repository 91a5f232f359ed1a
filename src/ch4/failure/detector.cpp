#include "ch4/failure/detector.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "base/assert.hpp"
#include "base/platform/thread.hpp"
#include "ch4/failure/heartbeat.hpp"
#include "ch4/failure/tcp_connections.hpp"

namespace methane::failure {
namespace {

constexpr auto no_descriptors = "cannot accept a connection: too many open files (see ulimit -n)";

// Most descriptors are left to the program and the netmod, however many ranks are stopped.
size_t max_monitors() {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return std::max<rlim_t>(descriptors.rlim_cur / 4, 8);
}

}  // namespace

Detector::Detector(Directory& directory, const shm::Node* node, std::function<void()> wake)
    : LostRanks(directory, node, std::move(wake)) {}

Detector::~Detector() { stop(); }

void Detector::listen(const Setup& setup) {
    const auto look_up = [this](PeerId peer) {
        return may_look_up_ || directory_.foreign(peer) ? directory_.card_of(peer) : std::nullopt;
    };
    const auto on_unmonitored = [this](PeerId peer) {
        say("the failure detector on host " + host_name() + " cannot reach " +
            directory_.describe(peer) +
            " by TCP, so its death may go unnoticed (see METHANE_DETECTOR_INTERFACE)");
    };
    const auto on_shortage = [this] {
        say(directory_.describe(directory_.self().rank) + " on host " + host_name() + " " +
            no_descriptors);
    };
    stop();  // A network that has failed to open may be tried again.
    const std::lock_guard lock(mutex_);
    stopping_ = has_newcomers_ = false;
    heartbeat_.reset();
    unannounced_.rewind();
    setup_ = setup;
    tcp_ = std::make_unique<TcpConnections>(setup.interface);
    heartbeat_ = std::make_unique<Heartbeat>(
        directory_, *tcp_,
        Heartbeat::Setup{setup.node_of, host_name(), setup.silence_limit, max_monitors(), look_up,
                         std::bind_front(&Detector::take_verdict, this), on_unmonitored,
                         on_shortage, on_question_});
}

std::vector<std::byte> Detector::address() {
    const std::lock_guard lock(mutex_);
    return heartbeat_ ? tcp_->address() : std::vector<std::byte>();
}

void Detector::offer_card(const BusinessCard& card) {
    const std::lock_guard lock(mutex_);
    tcp_->offer_card(card.key, card.encode());
}

void Detector::start() {
    const std::lock_guard lock(mutex_);
    METHANE_ASSERT(heartbeat_ && !thread_.joinable(), "it starts once after each listen");
    may_look_up_ = true;
    heartbeat_->connect();
    // The host goes on to use its line to the launcher without a lock, until it has started.
    may_look_up_ = false;
    thread_ = start_helper_thread("methane-watch", [this] { run(); });
    if (!thread_.joinable()) {
        throw_error(METHANE_SYSTEM, "cannot start the failure detector's thread");
    }
}

void Detector::resume() {
    const std::lock_guard lock(mutex_);
    may_look_up_ = true;
    if (std::exchange(has_newcomers_, false)) {
        heartbeat_->connect();
    }
}

PeerId Detector::add(const BusinessCard& card) {
    const PeerId peer = directory_.add(card);
    if (peer != no_peer && directory_.foreign(peer)) {
        if (const std::lock_guard lock(mutex_); heartbeat_) {
            heartbeat_->add_foreign(peer);
            has_newcomers_ = true;
        }
    }
    return peer;
}

bool Detector::may_be_stopped(PeerId peer) {
    const std::lock_guard lock(mutex_);
    return heartbeat_ && heartbeat_->may_be_stopped(peer);
}

void Detector::leave() {
    if (const std::lock_guard lock(mutex_); heartbeat_) {
        heartbeat_->leave();
    }
}

void Detector::stop() {
    if (thread_.joinable()) {
        std::unique_lock lock(mutex_);
        stopping_ = true;
        tcp_->interrupt();
        lock.unlock();
        thread_.join();
    }
}

void Detector::run() try {
    std::unique_lock lock(mutex_);
    // What a process has sent before it ended is on its way for no longer than this.
    constexpr Duration before_review = std::chrono::milliseconds(5);
    Clock::time_point review_due = Clock::time_point::max();
    for (Clock::time_point due = Clock::now() + tick_length; !stopping_;) {
        // What has come while this process was stopped is read before the next tick.
        tcp_->wait(lock, std::min(due, review_due), *heartbeat_);
        if (Clock::now() >= review_due && !stopping_) {
            review_due = Clock::time_point::max();
            heartbeat_->review_broken();
        }
        if (heartbeat_->take_breaks() && !stopping_) {
            review_due = Clock::now() + before_review;
        }
        if (Clock::now() >= due && !stopping_) {
            tick();
            due = Clock::now() + tick_length;
        }
    }
} catch (const std::bad_alloc&) {
    fatal("ran out of memory in the failure detector");
}

void Detector::tick() {
    // No ring runs through a world on one node, but connected jobs rely on its notices.
    if (std::ranges::adjacent_find(setup_.node_of, std::not_equal_to()) == setup_.node_of.end()) {
        check_node();
    }
    unannounced_.deliver([&](const Loss& loss) {
        heartbeat_->suspect(loss.peer, loss.finalized       ? Cause::ended
                                       : on_node(loss.peer) ? Cause::died
                                                            : Cause::unreachable);
    });
    heartbeat_->tick();
}

void Detector::take_verdict(PeerId peer, Verdict verdict, const std::string& host) {
    if (peer == directory_.self().rank && is_failure(verdict.cause)) {
        const std::string cause = "has given up on this process, which " + words_for(peer, verdict);
        for (PeerId rank = 0; rank < directory_.world_size(); ++rank) {
            if (!on_node(rank)) {
                declare_lost({rank, false, "", cause});
            }
        }
    } else if (!on_node(peer)) {
        declare_lost({peer, !is_failure(verdict.cause), host, words_for(peer, verdict)});
    } else if (verdict.cause == Cause::died) {
        check_node(true);
    }
}

std::string Detector::words_for(PeerId peer, Verdict verdict) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(setup_.silence_limit).count();
    const std::string reporter =
        directory_.foreign(peer) ? "" : " from rank " + std::to_string(verdict.reporter);
    switch (verdict.cause) {
        case Cause::died:
            return "ended without finalizing";
        case Cause::silent:
            return "cannot be reached" + reporter + ": its host has been silent for over " +
                   std::to_string(seconds) + " s (see METHANE_PEER_TIMEOUT)";
        case Cause::unreachable:
            return "cannot be reached" + reporter + " over the netmod";
        case Cause::no_descriptors:
            return no_descriptors;
        case Cause::left:
            return "has finalized";
        case Cause::ended:
            break;
    }
    return "has finalized or died";
}

}  // namespace methane::failure
