// The progress engine: polls every VCI and the host, counts completions, and sleeps when idle.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "ch4/host.h"
#include "ch4/patience.hpp"
#include "ch4/side_channel.hpp"
#include "ch4/vci.hpp"

namespace methane {

class Progress {
public:
    Progress(const shm::Node& node, const Settings& settings, const methane_host& host);

    // The VCI that `lane` falls to, made when first needed.
    Vci& vci(uint32_t lane);

    // The network joins the first VCI, and stays until this engine goes.
    void attach(std::unique_ptr<netmod::Network> network);
    [[nodiscard]] netmod::Network* network() const {
        return network_.load(std::memory_order_acquire);
    }
    // From now on the channel is driven too. It outlives all waits.
    void attach(SideChannel& channel);
    // For whoever has news that no VCI's lock announces.
    void wake_sleepers() {
        if (sleepers_.any()) {
            sleepers_.wake_all();
        }
    }
    void call_service() { service_.call(); }

    // Runs now and then in a waiting or testing thread, with no lock held. Set before any waits.
    void set_housekeeping(std::function<void()> chore) { housekeeping_ = std::move(chore); }

    [[nodiscard]] uint64_t shm_packets_received() const;

    // One pass over everything, for a caller that may not block.
    [[nodiscard]] Error test();

    // Polls until `done()`, or until an error stops it. `done` runs with no lock held.
    template <class Done>
    [[nodiscard]] [[gnu::always_inline]] Error wait(Done&& done, bool spin = true) {
        for (Patience patience(node_, spin ? awake_limit_ : Duration(), network() != nullptr);
             !done();) {
            Pass pass = poll(Turn::if_free);
            if (!pass.moved && pass.error == METHANE_OK && !patience.endure()) [[unlikely]] {
                pass = sleep(std::ref(done), patience.next_sleep());
            }
            if (pass.error != METHANE_OK) [[unlikely]] {
                return done() ? METHANE_OK : pass.error;
            }
            if (pass.moved) {
                patience.renew();
            }
        }
        return METHANE_OK;
    }

    // Waits for a request on the caller's stack, which is out of the messenger's hands afterwards.
    [[nodiscard]] [[gnu::always_inline]] Error await(Vci& vci, Request& request) {
        const Error error = wait([&] { return request.done(); });
        return error == METHANE_OK ? error : give_up(vci, request, error);
    }

    [[nodiscard]] uint64_t completions() const;

    // Counts a completion that the host has made on its own, and wakes whoever may wait for it.
    void note_host_completion();

    // The host's progress function runs only while it has claimed more work than it has given up.
    void add_host_work(int change) { host_work_.fetch_add(change); }

private:
    enum class Turn : bool { if_free, always };
    struct Pass {
        bool moved = false;
        Error error = METHANE_OK;
    };

    [[nodiscard]] std::span<const std::unique_ptr<Vci>> vcis() const {
        return std::span(vcis_).first(vci_count_.load(std::memory_order_acquire));
    }
    static Error give_up(Vci& vci, Request& request, Error error);
    Pass poll(Turn turn);
    Pass sleep(const std::function<bool()>& done, Duration limit);
    void wait_for_doorbell(Duration limit);
    bool keep_house();
    bool bury_the_dead();
    Service::Round serve();

    const shm::Node& node_;
    const Settings& settings_;
    const methane_host host_;
    const Duration awake_limit_;
    std::atomic<int> host_work_{0};
    std::atomic<uint32_t> vci_count_{0};
    std::array<std::unique_ptr<Vci>, max_vcis> vcis_;  // In the order of their making.

    std::atomic<netmod::Network*> network_{nullptr};
    std::atomic<SideChannel*> side_channel_{nullptr};

    std::unique_ptr<netmod::Network> owned_network_;
    std::function<void()> housekeeping_ = [] {};
    std::mutex making_;
    std::array<Vci*, max_vcis> by_index_{};
    std::atomic<uint32_t> deaths_seen_{0};
    alignas(shm::apart) CompletionCount host_completions_;
    Sleepers sleepers_;
    Service service_;  // Last, so that its thread ends before anything that it uses.
};

}  // namespace methane
