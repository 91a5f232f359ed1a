// The roll call, which finds peers that have died or been cut off without a word from the netmod.
//
// A peer that has been silent for a while is asked whether it is there. Its answer comes from a
// helper thread if its program is computing. If it is dead, the question itself usually fails. If
// nothing at all comes back, its time runs out.
#include <algorithm>

#include "ch4/netmod/network.hpp"

namespace methane::netmod {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_rolls = 200ms;
// Rolls are called at least this often. A longer gap means that this process was stopped, and
// perhaps the whole job, so it is not held against the peers.
constexpr Duration longest_gap = 1100ms;

// Even a rank with a link to every other one averages no more than 40 questions a second here.
Duration silence_before_asking(size_t peers) {
    return std::max<Duration>(2s, static_cast<int64_t>(peers) * 25ms);
}

}  // namespace

void Network::call_roll(Clock::time_point now) {
    if (now - last_roll_ < between_rolls) {
        return;
    }
    const Duration gap = std::min(now - std::exchange(last_roll_, now), longest_gap);
    const Guard guard(lock_);
    for (PeerLink* link : links_) {
        if (link->card && !link->broken && !link->heard_goodbye && !leaving_) {
            follow_silence(*link, gap);
        }
    }
}

void Network::follow_first_contact(PeerLink& link) {
    const Clock::time_point now = Clock::now();
    link.unanswered += std::min(now - link.calling.value_or(now), longest_gap);
    link.calling = now;
    if (setup_.connect_limit != Duration::zero() && link.unanswered > setup_.connect_limit) {
        break_link(link, "no answer in time (see METHANE_CONNECT_TIMEOUT)");
    }
}

void Network::follow_silence(PeerLink& link, Duration gap) {
    if (std::exchange(link.heard, false)) {
        link.silence = link.next_question = {};
        return;
    }
    link.silence += gap;
    const Duration overdue = link.silence - silence_before_asking(std::max<size_t>(
                                                directory_.world_size(), links_.size()));
    if (setup_.peer_limit != Duration::zero() && overdue > setup_.peer_limit &&
        overdue > setup_.peer_limit + allowance_for_bulk(link)) {
        const auto seconds = std::chrono::floor<std::chrono::seconds>(link.silence).count();
        break_link(link, "it has been silent for " + std::to_string(seconds) +
                             " s (see METHANE_PEER_TIMEOUT)");
    } else if (overdue >= link.next_question) {
        // Over TCP, only a second send finds that the other end has closed.
        link.next_question = std::max<Duration>(2 * overdue, 500ms);
        send_call(link, Call::question);
    }
}

// A question or its answer may be queued behind long transfers, of which nothing tells until they
// are over, and nothing at all if they are the peer's puts. A network is taken to move at least 1
// MB a second.
Duration Network::allowance_for_bulk(PeerLink& link) {
    size_t bytes = exposed_.load(std::memory_order_relaxed);
    for (const Posting& posting : pending_) {
        if (posting.link == &link && posting.kind != Posting::Kind::frame) {
            bytes += posting.bytes.size();
        }
    }
    return static_cast<int64_t>(bytes) * 1us;
}

void Network::send_call(PeerLink& link, Call call) {
    seal(link);
    open_batch(link);
    seal_with(link, static_cast<uint8_t>(call));
}

void Network::hear_call(PeerLink& link, Call call) {
    traffic_ |= roll_traffic;
    if (call == Call::question && link.card) {
        link.owes_answer = true;
        watch(link);
    }
}

}  // namespace methane::netmod
