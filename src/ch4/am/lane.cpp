#include "ch4/am/lane.hpp"

#include "base/assert.hpp"
#include "base/log.hpp"
#include "ch4/net/sharing/addressing.hpp"

namespace methane::am {
namespace {

bool shares(ConstBytes encoded_card) {
    const std::optional<BusinessCard> card = BusinessCard::decode(encoded_card);
    return card && net::shares_channel(*card);
}

// A network that shares talks to the peer's that does, whatever channel the peer's card names.
Address address_on(net::Network& network, PeerId peer, ConstBytes encoded_card) {
    return network.address_of(peer, [&] {
        std::optional<BusinessCard> card = BusinessCard::decode(encoded_card);
        if (card && net::shares_channel(network.business_card())) {
            card->address.clear();
        }
        return card;
    });
}

}  // namespace

Lane::Lane(Progress& progress, failure::Detector& detector, bool single_copy, OpenNetwork open)
    : progress_(progress),
      detector_(detector),
      node_(progress.node()),
      open_(std::move(open)),
      shm_(node_, node_.geometry().vcis, 0, single_copy),
      room_wanted_(node_.peers().size()),
      losses_(detector) {}

// The program may have left handlers behind.
Lane::~Lane() {
    progress_.thread().stop();
    handlers_.for_each([](Handler& handler) { handler.drop_regions(); });
}

void Lane::open_network() {
    const std::lock_guard opening(opening_);
    if (network_ == nullptr) {
        std::unique_ptr<net::Network> network = open_(false, [this] { wake_progress_thread(); });
        if (network == nullptr) {
            network = open_shared();
        }
        Access(*this)->network_ = std::move(network);
        METHANE_LOG(am, info, "opened the lane's network");
        announce_network();
    }
}

// The program's messages on that channel wake the progress thread too. They count as traffic, so
// that it keeps out of the way of a program that polls.
std::unique_ptr<net::Network> Lane::open_shared() {
    return open_(true, [this] {
        shared_wakeups_.fetch_add(1, std::memory_order_relaxed);
        wake_progress_thread();
    });
}

// Whoever sleeps has a new descriptor to watch.
void Lane::announce_network() {
    wake_progress_thread();
    progress_.announce(news::other);
}

bool Lane::copy(Address peer, Bytes here, uint64_t there, bool reading) {
    if (copies_refused_.load(std::memory_order_relaxed) || !shm_.bulk().reachable(peer)) {
        return false;
    }
    const bool copied = node_.copy_with(peer, here, there, reading);
    if (!copied) {
        copies_refused_.store(true, std::memory_order_relaxed);
        METHANE_LOG(am, warn, "the kernel refused a single copy, so all data goes in packets");
    }
    return copied;
}

bool Lane::leave() {
    const Access access(*this);
    bool left = true;
    for (net::Network* network : {network_.get(), shared_network_.get()}) {
        if (network != nullptr) {
            network->say_goodbye();
            left &= network->all_said_goodbye();
        }
    }
    return left;
}

HandlerId Lane::add(Handler& handler) {
    progress_.add_source(*this);
    losses_.rewind();
    return handlers_.add(handler);
}

void Lane::remove(HandlerId id) {
    Handler* handler = find(id);
    METHANE_ASSERT(handler != nullptr, "a handler is removed once");
    if (handler->linked()) {
        handler->unlink();
    }
    handlers_.remove(id);
}

void Lane::keep_resuming(Handler& handler) {
    if (!handler.linked()) {
        resuming_.push_back(handler);
    }
}

void Lane::add_card(PeerId peer, ConstBytes encoded) {
    if (knows_card(peer)) {
        return;
    }
    // The peer may be the first to send.
    if (shared_network_ == nullptr && !node_.rank_of(peer) && shares(encoded) &&
        !net::shares_channel(network_->business_card())) {
        shared_network_ = open_shared();
        METHANE_LOG(am, info, "opened a second network, for peers that share their first channel");
        announce_network();
    }
    cards_.insert(peer, std::make_unique<std::vector<std::byte>>(encoded.begin(), encoded.end()));
}

Address Lane::network_address(PeerId peer) {
    METHANE_ASSERT(network_ != nullptr, "whoever has a peer on another node opens the network");
    return address_on(*network_, peer, *cards_.find(peer));
}

Route Lane::route_to(PeerId peer) {
    if (const auto rank = node_.rank_of(peer)) {
        return {&shm_, *rank};
    }
    if (shared_network_ != nullptr && shares(*cards_.find(peer))) [[unlikely]] {
        return {shared_network_.get(), address_on(*shared_network_, peer, *cards_.find(peer))};
    }
    return {network_.get(), network_address(peer)};
}

void Lane::push() {
    if (network_ != nullptr) {
        network_->push();
        if (shared_network_ != nullptr) [[unlikely]] {
            shared_network_->push();
        }
    }
}

// Another thread may be asleep already, and has to ask for the room before it goes on sleeping.
void Lane::want_room(Route route) {
    throttle_.reset();
    if (route.transport == &shm_ && std::exchange(room_wanted_[route.address], 1) == 0 &&
        progress_.threaded()) {
        progress_.announce(news::other);
    }
}

bool Lane::poll_locked() {
    bool moved = shm_.poll_into(*this);
    if (network_ != nullptr) {
        moved |= network_->poll(*this);
        moved |= shared_network_ != nullptr && shared_network_->poll(*this);
    }
    const bool was_timed = std::exchange(timed_, false);
    for (Handler& handler : resuming_) {
        moved |= handler.resume();
    }
    if (timed_ && !was_timed) {
        wake_progress_thread();
    }
    moved |= !backlog_.empty() && backlog_.flush([&](Route route, ConstBytes packet) {
        return try_send(route, packet.size(), [&](Bytes room) { copy_bytes(room.data(), packet); });
    });
    if (node_.deaths() != 0) [[unlikely]] {
        detector_.check_node();
        moved |= shm_.pass_abandoned_record();
    }
    if (losses_.pending()) [[unlikely]] {
        losses_.deliver([&](const failure::Loss& loss) { lose(loss.peer); });
        moved = true;
    }
    if (moved) {
        throttle_.reset();
    }
    return moved;
}

// The first test of a finished request must succeed, even if the progress thread is still here.
bool Lane::poll(bool thorough) {
    if (thorough || open_requests_.load(std::memory_order_acquire) != 0) {
        lock_.lock();
    } else if (!throttle_.due() || !lock_.try_lock()) {
        return false;
    }
    std::unique_lock guard(lock_, std::adopt_lock);
    increment(program_polls_);
    const bool moved = poll_locked();
    const bool completes = !finished_.empty();
    for (Request& request : finished_) {
        List<Request>::remove(request);
        request.complete();
        open_requests_.fetch_sub(1, std::memory_order_release);
    }
    guard.unlock();
    if (completes) {
        progress_.note_host_completion();
    }
    if (moved && progress_.threaded()) {
        progress_.announce(news::other);
    }
    return moved || completes;
}

Lane::Activity Lane::serve(bool thorough) {
    bool moved = false;
    bool unfinished = true;
    try {
        std::unique_lock guard(lock_, std::defer_lock);
        thorough ? guard.lock() : (void)guard.try_lock();
        if (guard) {
            if (!resuming_.empty()) {
                detector_.check_node();  // What a handler waits for may be a dead rank's.
            }
            moved = poll_locked();
            unfinished = timed_ || !backlog_.empty() ||
                         (network_ != nullptr && network_->unfinished()) ||
                         (shared_network_ != nullptr && shared_network_->unfinished());
        }
    } catch (const std::bad_alloc&) {
        // The program's next poll meets it too, and can report it.
    }
    if (moved) {
        progress_.announce(news::other);
    }
    return {traffic_.load() + shared_wakeups_.load(), program_polls_.load(), moved, unfinished};
}

void Lane::wake_on_room() {
    const Access access(*this);
    for (Address peer = 0; peer < room_wanted_.size(); ++peer) {
        if (room_wanted_[peer] != 0) {
            shm_.wake_on_room(peer);
        }
    }
}

net::Watch Lane::arm_for_service() {
    const Access access(*this);
    if (shared_network_ != nullptr) {
        return watches_.join(network_->arm(), shared_network_->arm());
    }
    return network_ == nullptr ? net::Watch() : network_->arm();
}

net::Watch Lane::arm() {
    const net::Watch watch = arm_for_service();
    // The attempt may have used up an event that was to wake the progress thread.
    if (watch.wait == netmod::Channel::Wait::busy) {
        wake_progress_thread();
    }
    throttle_.reset();
    return watch;
}

void Lane::explain(StallReport& report) {
    Access(*this)->handlers_.for_each([&](Handler& handler) { handler.explain(report); });
}

bool Lane::deliver(PeerId sender, ConstBytes packet) {
    HandlerId id = 0;
    ConstBytes rest = packet;
    Handler* handler = take(rest, id) ? find(id) : nullptr;
    if (handler != nullptr && handler->receive(sender, packet)) [[likely]] {
        increment(taken_);
    } else {
        increment(dropped_);
        METHANE_LOG(am, debug, "dropped a packet from peer %u: %s", sender,
                    handler == nullptr ? "it has no handler" : "it is malformed");
    }
    increment(traffic_);
    return true;
}

void Lane::bulk_finished(uint64_t token, bool /*succeeded*/) {
    if (Handler* handler = find(token)) {
        handler->post_finished();
    }
}

void Lane::lose(PeerId peer) {
    handlers_.for_each([&](Handler& handler) { handler.lose(peer); });
    if (const auto rank = node_.rank_of(peer)) {
        backlog_.drop({&shm_, *rank});
    }
}

}  // namespace methane::am
