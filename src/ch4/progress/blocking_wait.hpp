// The part of a wait that comes after its first spin, in which the thread sleeps.
#pragma once

#include <optional>

#include "ch4/progress/engine.hpp"

namespace methane {

// What a wait needs beside its condition, so that other threads disturb it as little as can be.
struct WaitInfo {
    News news = news::any;
    Vci* home = nullptr;  // These two are as for `Engine::spin`.
    bool may_spin = true;
    // Attaches a sync object to the wait's requests, and detaches it when given null.
    std::function<void(SyncObject*)> link{};

    Request* request = nullptr;  // In `home`, if the wait is for just that.
    // Otherwise: fails the stranded requests that the wait cannot end without.
    std::function<void()> fail_stranded{};
    // Runs before each sleep, and may end the wait early: by its condition, or by throwing.
    std::function<void()> review{};

    // For a stall report. Without this or `request`, it lists every pending request.
    Explain explain{};
    bool idle = false;  // The wait is meant to last, and is never reported.
};

// Reports waits that last too long. It is called between sleeps and spins, with no lock held.
class WaitObserver {
public:
    // Sets `reported` to `waited` when it reports the wait.
    virtual void check(const WaitInfo& info, Duration waited,
                       std::optional<Duration>& reported) = 0;
    // A wait that was reported has ended.
    virtual void retract(Duration waited) = 0;

protected:
    ~WaitObserver() = default;
};

class BlockingWait {
public:
    // `observer` may be null.
    BlockingWait(Engine& engine, WaitObserver* observer, std::function<bool()> done,
                 const WaitInfo& info);
    ~BlockingWait();

    // Returns once `done()`. `end` is that of the first spin.
    void run(Engine::SpinEnd end);

private:
    class ArmedDoorbell;

    bool over();
    void run_nested();
    void check();
    bool stays_awake();
    bool sleep(bool take_over);
    bool sleep_on(ArmedDoorbell& doorbell);
    Duration next_sleep();
    bool others_poll();

    Engine& engine_;
    WaitObserver* const observer_;
    const std::function<bool()> done_;
    const WaitInfo& info_;
    const Clock::time_point began_;
    std::optional<Duration> reported_;
    std::optional<WaitQueue::Waiter> waiter_;
    Duration short_sleep_;
    Duration long_sleep_;
    uint64_t polls_seen_ = 0;
    uint64_t host_completions_seen_ = 0;
    Clock::time_point last_look_;
    uint64_t idle_spins_ = 0;  // In a row.
    Clock::time_point last_spin_end_;
    // Leaves out the last spin, which makes up for the 50 microseconds by which the kernel may
    // lengthen a sleep. That slack is the program's to set.
    Clock::time_point quiet_since_ = Clock::now();
};

}  // namespace methane
