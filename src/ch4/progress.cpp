#include "ch4/progress.hpp"

namespace methane {

Progress::Progress(const shm::Node& node, const Settings& settings, const methane_host& host)
    : node_(node),
      settings_(settings),
      host_(host),
      awake_limit_(std::chrono::microseconds(settings.spin_us)),
      sleepers_(node),
      service_([this] { return serve(); }) {}

Vci& Progress::vci(uint32_t lane) {
    const uint32_t index = lane % node_.geometry().vcis;
    const std::lock_guard lock(making_);
    if (by_index_[index] == nullptr) {
        const uint32_t count = vci_count_.load();
        vcis_[count] =
            std::make_unique<Vci>(node_, index, settings_, host_.threaded, sleepers_, service_);
        by_index_[index] = vcis_[count].get();
        vci_count_.store(count + 1);
        deaths_seen_.store(0);
        // Packets may have been waiting for it since before the poller went to sleep.
        wake_sleepers();
    }
    return *by_index_[index];
}

void Progress::attach(std::unique_ptr<netmod::Network> network) {
    Vci::Access(vci(0)).attach(*network);
    owned_network_ = std::move(network);
    network_.store(owned_network_.get());
    service_.keep_watch();
    sleepers_.wake_all();
}

void Progress::attach(SideChannel& channel) {
    if (side_channel_.exchange(&channel) == nullptr) {
        Vci::Access(vci(0)).add_rival_to_network();
        wake_sleepers();
    }
}

Progress::Pass Progress::poll(Turn turn) {
    Pass pass;
    try {
        for (const auto& vci : vcis()) {
            pass.moved |= turn == Turn::if_free ? vci->try_poll() : Vci::Access(*vci).poll();
        }
        if (SideChannel* side = side_channel_.load(std::memory_order_acquire)) {
            pass.moved |= side->poll(turn == Turn::always);
        }
    } catch (const std::bad_alloc&) {
        pass.error = METHANE_NO_MEMORY;
        return pass;
    }
    if (host_work_.load(std::memory_order_relaxed) != 0) {
        bool moved = false;
        pass.error = host_.progress(&moved);
        pass.moved |= moved;
    }
    return pass;
}

Error Progress::give_up(Vci& vci, Request& request, Error error) {
    const Vci::Access access(vci);
    if (request.done()) {
        return METHANE_OK;
    }
    if (!access->withdraw(request)) {
        fatal(error == METHANE_NO_MEMORY
                  ? "ran out of memory for incoming messages in the middle of a blocking transfer"
                  : "a nonblocking collective failed in the middle of a blocking transfer");
    }
    return error;
}

Error Progress::test() {
    constexpr uint32_t polls_between_roll_calls = 4096;
    thread_local uint32_t idle_polls = 0;
    thread_local uint32_t polls = 0;
    const Pass pass = poll(Turn::if_free);
    idle_polls = pass.moved ? 0 : idle_polls + 1;
    if (idle_polls != 0) {
        Patience::give_way(node_, idle_polls);
    }
    if (++polls % polls_between_roll_calls == 0) {
        keep_house();
    }
    return pass.error;
}

Progress::Pass Progress::sleep(const std::function<bool()>& done, Duration limit) {
    if (keep_house()) {
        return {.moved = true};
    }
    const Sleepers::Stay stay(sleepers_);
    if (stay.poller()) {
        node_.arm();
        for (const auto& vci : vcis()) {
            Vci::Access(*vci)->wake_on_room();
        }
        if (SideChannel* side = side_channel_.load()) {
            side->wake_on_room();
        }
        node_.fence().heavy();
    }
    if (network() != nullptr) {
        Vci::Access(vci(0)).expect_network();
    }
    // What came before the doorbell was armed has rung nothing, so look once more.
    const Pass pass = poll(Turn::always);
    const bool idle = !pass.moved && pass.error == METHANE_OK && !done();
    if (idle && stay.poller()) {
        wait_for_doorbell(limit);
    } else if (idle) {
        stay.follow(limit);
    } else if (stay.poller()) {
        node_.disarm(false);
    }
    return pass;
}

// One sleep covers the node's ranks, this process's other threads, and the network.
void Progress::wait_for_doorbell(Duration limit) {
    netmod::Network* net = network();
    SideChannel* side = side_channel_.load();
    node_.disarm(netmod::sleep_on(node_.doorbell(),
                                  {net == nullptr ? netmod::Watch() : net->arm(),
                                   side == nullptr ? netmod::Watch() : side->arm()},
                                  limit));
    if (net != nullptr) {
        Vci::Access(vci(0)).expect_network();
    }
}

// Returns whether it did anything that a waiter should look at.
bool Progress::keep_house() {
    try {
        housekeeping_();
        return bury_the_dead();
    } catch (const std::bad_alloc&) {
        deaths_seen_.store(0);
        return false;
    }
}

bool Progress::bury_the_dead() {
    const uint32_t deaths = node_.call_roll();
    if (deaths == deaths_seen_.exchange(deaths)) {
        return false;
    }
    const std::vector<PeerId> dead = node_.dead_peers();
    for (const auto& vci : vcis()) {
        // What a peer sent before it died is still delivered. A ring holds no more than this.
        const Vci::Access access(*vci);
        for (uint64_t polls = 2 * shm::Ring::capacity; polls > 0 && access.poll(); --polls) {
        }
        for (const PeerId peer : dead) {
            access->lose(peer);
        }
    }
    return true;
}

Service::Round Progress::serve() {
    Service::Round round = Service::Round::finished;
    for (const auto& vci : vcis()) {
        round = std::max(round, vci->serve());
    }
    if (netmod::Network* net = network()) {
        const auto [unfinished, moved] = net->serve();
        if (moved) {
            wake_sleepers();
        }
        if (unfinished) {
            round = std::max(round, moved ? Service::Round::moved : Service::Round::stuck);
        }
    }
    return round;
}

uint64_t Progress::shm_packets_received() const {
    uint64_t count = 0;
    for (const auto& vci : vcis()) {
        count += Vci::Access(*vci).shm_packets_received();
    }
    return count;
}

uint64_t Progress::completions() const {
    uint64_t count = host_completions_.read();
    for (const auto& vci : vcis()) {
        count += vci->completions();
    }
    return count;
}

void Progress::note_host_completion() {
    if (!host_.threaded) {
        host_completions_.advance_locked();
        return;
    }
    host_completions_.advance();
    wake_sleepers();
}

}  // namespace methane
