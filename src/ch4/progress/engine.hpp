// The progress engine: polls the VCIs, the source and the host, and counts completions.
#pragma once

#include <atomic>
#include <functional>

#include "ch4/comm/vci_table.hpp"
#include "ch4/host.h"
#include "ch4/progress/backoff.hpp"
#include "ch4/progress/progress_source.hpp"

namespace methane {

// A poll ran out of memory, or the host's progress failed. No operation in particular is to blame.
struct PollError : Error {
    using Error::Error;
};

// Adds to a report what a wait or a test is for.
using Explain = std::function<void(StallReport&)>;

// Any thread may use it, with no lock held. Whatever polls may throw a `PollError`.
class Engine : Doorbell {
public:
    // Why a spin ends: its wait is over, another thread spins on its VCI, nothing moves any more,
    // or so much moves that housekeeping is due.
    enum class SpinEnd : uint8_t { done, displaced, idle, busy };

    // No spin stays idle for longer, since a wait is observed only between spins.
    static constexpr std::chrono::microseconds max_spin{250'000};

    Engine(const shm::Node& node, failure::Detector& detector, const Settings& settings,
           const methane_host& host, std::function<void(Urgent)> call_progress_thread);

    [[nodiscard]] const shm::Node& node() const { return node_; }
    [[nodiscard]] bool threaded() const { return host_.threaded; }
    VciTable& vcis() { return vcis_; }
    Vci& vci(uint32_t number) { return vcis_[number]; }
    [[nodiscard]] const net::Networks& networks() const { return vcis_.networks(); }
    [[nodiscard]] net::Network* network() const { return networks().first(); }
    WaitQueue& waiters() { return waiters_; }
    // For whoever has news that no VCI's lock announces.
    void announce(News news) { waiters_.announce(news); }

    // From now on the source is polled too. It outlives all waits.
    void add_source(ProgressSource& source);
    [[nodiscard]] ProgressSource* source() const { return source_.load(std::memory_order_acquire); }

    // Runs now and then in a waiting or testing thread, with no lock held. Set before any waits.
    void set_housekeeping(std::function<void()> work) { housekeeping_ = std::move(work); }
    // The same, but also in the progress thread.
    void set_background_work(std::function<void()> work) { background_work_ = std::move(work); }
    // Runs in a poll that follows `call_recovery`, with no lock held. Set before any waits.
    void set_recovery(std::function<void()> work) { recovery_ = std::move(work); }
    // A peer is lost, or a control message has come. Any lock may be held.
    void call_recovery() {
        host_work_.fetch_or(recovery_due);
        announce(news::work);
    }
    // Runs up to ten times a second in each thread that tests, and is given what `test` was.
    void set_test_observer(std::function<void(const Explain*)> observe) {
        test_observer_ = std::move(observe);
    }
    // Runs the first two, looks for dead ranks and lends credit.
    void do_housekeeping();
    // The progress thread's round.
    ServiceResult serve();
    // Around a wait that may sleep. It sees to all VCIs, so the progress thread need not wake up.
    void begin_blocking_wait() { blocking_waits_.fetch_add(1); }
    void end_blocking_wait();

    // One pass over everything. Returns whether anything moved. Unless `thorough`, it skips what
    // another thread holds.
    bool poll(bool thorough);
    // The same for a program that polls in a loop of its own, with housekeeping and yields.
    void test(const Explain* explain = nullptr);
    // A failure is left for the wait of the operation that it concerns.
    void test_ignoring_errors();
    [[nodiscard]] static bool last_test_moved();  // Of the calling thread.
    // Takes in what has already arrived. A failure is left for the next poll to meet.
    void catch_up();

    // METHANE_SPIN_US is spent in this many spins of this length.
    [[nodiscard]] uint64_t spins_before_sleep() const { return spins_before_sleep_; }
    [[nodiscard]] Duration awake_limit() const { return awake_limit_; }

    // Polls until `done()`, or until the caller had better do something else. `home` is where most
    // of its work is, if anywhere. Unless `may_spin`, the first poll that finds nothing ends it.
    template <class Done>
    [[gnu::always_inline]] SpinEnd spin(Done& done, Vci* home, bool may_spin) {
        // A wake-up costs about as much as this many polls.
        constexpr uint32_t polls_for_itself = 128;
        // Other traffic may go on for ever, while the peer that this waits for is dead.
        constexpr uint32_t moves_between_housekeeping = 2048;
        if (done()) {
            return SpinEnd::done;
        }
        home = host_.threaded ? home : nullptr;
        Spinner spinner(home);
        Backoff backoff(node_, may_spin ? awake_limit_ : Duration(), network() != nullptr,
                        host_.threaded);
        uint32_t polls = 0;
        uint32_t moves = 0;
        do {
            const bool moved = home == nullptr ? poll(false) : poll_from(*home, polls);
            if (moved) {
                backoff.reset();
            }
            if (moved ? ++moves == moves_between_housekeeping : !backoff.stay_awake())
                [[unlikely]] {
                return moved ? SpinEnd::busy : SpinEnd::idle;
            }
            if (home != nullptr && ++polls > polls_for_itself && spinner.displaced()) [[unlikely]] {
                return SpinEnd::displaced;
            }
        } while (!done());
        return SpinEnd::done;
    }

    [[nodiscard]] uint64_t completions() const;
    [[nodiscard]] uint64_t host_completions() const { return host_completions_.read(); }
    // Counts a completion that the host has made on its own, and wakes whoever may wait for it.
    void note_host_completion();
    // The host's progress function runs only while it has claimed more work than it has given up.
    void add_host_work(int change) { host_work_.fetch_add(change); }

    void count_sleep() { sleeps_.fetch_add(1, std::memory_order_relaxed); }
    [[nodiscard]] uint64_t sleeps() const { return sleeps_.load(std::memory_order_relaxed); }

private:
    // The newest waiter on a VCI spins there. One that it has displaced goes to sleep soon after.
    // This is only a guide, so a lost store costs no more than a needless sleep or spin.
    class Spinner {
    public:
        explicit Spinner(Vci* vci) : vci_(vci) {
            if (vci_ != nullptr) {
                vci_->spinner.store(this, std::memory_order_relaxed);
            }
        }
        Spinner(const Spinner&) = delete;
        Spinner& operator=(const Spinner&) = delete;
        ~Spinner() {
            if (vci_ != nullptr && vci_->spinner.load(std::memory_order_relaxed) == this) {
                vci_->spinner.store(nullptr, std::memory_order_relaxed);
            }
        }

        bool displaced() {
            const void* holder = vci_->spinner.load(std::memory_order_relaxed);
            if (holder == nullptr) {
                vci_->spinner.store(this, std::memory_order_relaxed);
            }
            return holder != nullptr && holder != this;
        }

    private:
        Vci* vci_;
    };

    // A bit of `host_work_`, so that a poll looks at only one word.
    static constexpr int recovery_due = 1 << 30;

    bool poll_from(Vci& home, uint32_t polls_in_wait);
    bool poll_host();
    bool do_host_work();
    void ring() const override { node_.wake(node_.rank(node_.self())); }

    const shm::Node& node_;
    failure::Detector& detector_;
    const methane_host host_;
    const uint64_t spins_before_sleep_;
    const Duration awake_limit_;
    const std::function<void(Urgent)> call_progress_thread_;
    std::atomic<int> blocking_waits_{0};
    std::atomic<int> host_work_{0};
    std::atomic<ProgressSource*> source_{nullptr};
    const PollError out_of_memory_{METHANE_NO_MEMORY, {}};  // Made early, which may take memory.
    std::function<void()> housekeeping_ = [] {};
    std::function<void()> background_work_ = [] {};
    std::function<void()> recovery_ = [] {};
    std::function<void(const Explain*)> test_observer_ = [](const Explain*) {};
    WaitQueue waiters_{*this};
    alignas(shm::apart) VciTable vcis_;
    alignas(shm::apart) CompletionCount host_completions_;
    std::atomic<uint64_t> sleeps_{0};
};

}  // namespace methane
