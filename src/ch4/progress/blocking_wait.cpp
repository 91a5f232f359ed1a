#include "ch4/progress/blocking_wait.hpp"

#include <algorithm>
#include <thread>

#include "base/log.hpp"

namespace methane {
namespace {

using namespace std::chrono_literals;
using SpinEnd = Engine::SpinEnd;

// Of a blocking poller while others poll. The longest bounds the delay when the last of them stops.
constexpr Duration first_short_sleep = 50us;
constexpr Duration max_short_sleep = 1ms;
// Time-outs only back the doorbell up, and look for the dead.
constexpr Duration first_long_sleep = 1ms;
constexpr Duration max_long_sleep = 500ms;
// A time-out that comes before the kernel's next tick makes it set a timer, which is slow.
constexpr Duration min_follower_sleep = 16ms;

// A poll within `sleep` can run one of the program's callbacks, which may block in MPI.
thread_local bool within_sleep = false;

struct WithinSleep {
    WithinSleep() { within_sleep = true; }
    WithinSleep(const WithinSleep&) = delete;
    WithinSleep& operator=(const WithinSleep&) = delete;
    ~WithinSleep() { within_sleep = false; }
};

}  // namespace

// While it lives, the node's ranks ring for what they send, and for the room that they make.
class BlockingWait::ArmedDoorbell {
public:
    ArmedDoorbell(Engine& engine, WaitQueue::Waiter& waiter) noexcept
        : engine_(engine), waiter_(waiter) {
        engine.node().arm();
        for (const auto& vci : engine.vcis()) {
            Vci::Access(*vci)->wake_on_room();
        }
        engine.vcis().expect_networks();
        if (ProgressSource* source = engine.source()) {
            source->wake_on_room();
        }
    }
    ArmedDoorbell(const ArmedDoorbell&) = delete;
    ArmedDoorbell& operator=(const ArmedDoorbell&) = delete;
    ~ArmedDoorbell() {
        engine_.node().disarm(wakeup_.rung);
        waiter_.leave_doorbell();
    }

    // One sleep covers the node's ranks, this process's other threads, and the networks.
    net::Wakeup sleep(Duration limit, Duration quiet) {
        if (!waiter_.sync.lie_down(SyncObject::Bed::doorbell)) {
            return {};
        }
        static_assert(max_vcis + 1 <= net::max_watches);
        std::array<net::Watch, net::max_watches> watches;
        size_t count = 0;
        for (const auto& network : engine_.networks().all()) {
            watches[count++] = network->arm();
        }
        if (ProgressSource* source = engine_.source()) {
            watches[count++] = source->arm();
        }
        wakeup_ = net::sleep_on(engine_.node().doorbell(), {watches.data(), count}, limit, quiet);
        engine_.vcis().expect_networks();
        return wakeup_;
    }

private:
    Engine& engine_;
    WaitQueue::Waiter& waiter_;
    net::Wakeup wakeup_;
};

BlockingWait::BlockingWait(Engine& engine, WaitObserver* observer, std::function<bool()> done,
                           const WaitInfo& info)
    : engine_(engine),
      observer_(info.idle ? nullptr : observer),
      done_(std::move(done)),
      info_(info),
      began_(observer_ == nullptr ? Clock::time_point() : Clock::now()),
      short_sleep_(first_short_sleep),
      long_sleep_(first_long_sleep) {
    engine_.begin_blocking_wait();
}

BlockingWait::~BlockingWait() {
    engine_.end_blocking_wait();
    if (reported_) {
        observer_->retract(Clock::now() - began_);
    }
    if (waiter_ && engine_.threaded() && info_.link) {
        info_.link(nullptr);
    }
}

void BlockingWait::run(SpinEnd end) {
    if (within_sleep) {
        return run_nested();
    }
    const bool threaded = engine_.threaded();
    waiter_.emplace(engine_.waiters(), threaded ? info_.news : news::any);
    if (threaded && info_.link) {
        info_.link(&waiter_->sync);
    }
    while (!over()) {
        check();
        idle_spins_ = end == SpinEnd::idle ? idle_spins_ + 1 : 0;
        const bool spins_on = end == SpinEnd::busy || (end == SpinEnd::idle && stays_awake());
        if (spins_on) {
            engine_.do_housekeeping();
            // The poller's part may be passing between threads that all spin, and so look for no
            // word in shared memory.
            if (threaded) {
                engine_.announce(news::other);
            }
        }
        // A thread that has polled in vain until now is the best placed to be the blocking poller.
        const bool has_work = spins_on || sleep(end == SpinEnd::idle);
        idle_spins_ = spins_on ? idle_spins_ : 0;
        end = SpinEnd::displaced;
        if (has_work && !done_()) {
            waiter_->hand_over();  // A spinner does none of a blocking poller's duties.
            Vci* home = threaded && info_.home == nullptr ? &engine_.vci(0) : info_.home;
            end = engine_.spin(done_, home, info_.may_spin);
            last_look_ = {};  // Those polls were this thread's own.
            long_sleep_ = first_long_sleep;
            quiet_since_ = Clock::now();
        }
    }
}

bool BlockingWait::over() {
    if (info_.review && !done_()) {
        info_.review();
    }
    return done_();
}

// The blocking poller may be this very thread, further up its stack, and then none would wake it.
void BlockingWait::run_nested() {
    while (!over()) {
        engine_.do_housekeeping();
        check();
        if (!engine_.poll(true)) {
            std::this_thread::sleep_for(max_short_sleep);
        }
    }
}

void BlockingWait::check() {
    if (observer_ != nullptr) {
        observer_->check(info_, Clock::now() - began_, reported_);
    }
    // The first VCI hears of every peer on another node that has finalized.
    if (engine_.network() == nullptr || !Vci::Access(engine_.vci(0))->has_lost_any()) {
        return;
    }
    if (info_.request != nullptr) {
        Vci::Access(*info_.home)->fail_if_stranded(*info_.request);
    } else if (info_.fail_stranded) {
        info_.fail_stranded();
    }
}

// Whether some of a long METHANE_SPIN_US is left. A spin ends early if others need the core.
bool BlockingWait::stays_awake() {
    if (!info_.may_spin || idle_spins_ >= engine_.spins_before_sleep()) {
        return false;
    }
    const Clock::time_point now = Clock::now();
    return now - std::exchange(last_spin_end_, now) >= engine_.awake_limit();
}

// Sleeps once at most. Returns whether there is work that no other thread is polling for.
bool BlockingWait::sleep(bool take_over) {
    const WithinSleep mark;
    SyncObject& sync = waiter_->sync;
    sync.reset();  // Or news would ring the doorbell, as if this thread still slept on it.
    const bool poller = waiter_->claim_poller(take_over);
    std::optional<ArmedDoorbell> doorbell;
    if (poller) {
        engine_.do_housekeeping();
        if (!others_poll() && waiter_->enter_doorbell()) {
            doorbell.emplace(engine_, *waiter_);
        }
        // Words in shared memory change with no poll's noticing, and ring only an armed doorbell.
        if (engine_.threaded()) {
            engine_.announce(news::other);
        }
        if (short_sleep_ == max_short_sleep) {
            engine_.vcis().expect_networks();
        }
    }
    sync.reset();
    // What came before all this has woken nobody, so look once more.
    if (engine_.poll(true)) {
        // The others may poll too seldom for a transfer. If so, a short sleep will find none of
        // their polls.
        short_sleep_ = first_short_sleep;
        if (doorbell) {
            return true;
        }
    }
    // This thread may have been made the poller since the claim, and the reset has hidden that.
    if (over() || waiter_->claim_poller(false) != poller) {
        return false;
    }
    engine_.count_sleep();
    METHANE_LOG(progress, trace, "a wait sleeps on %s", doorbell ? "the doorbell" : "its futex");
    if (!doorbell) {
        sync.sleep(poller ? std::exchange(short_sleep_, std::min(2 * short_sleep_, max_short_sleep))
                          : std::max(next_sleep(), min_follower_sleep));
        return false;
    }
    const bool stirred = sleep_on(*doorbell);
    doorbell.reset();
    // Whatever rang is better fetched before the doorbell is armed again.
    return (engine_.poll(true) || stirred) && !others_poll();
}

// The doorbell stays armed across the polls that a timed channel needs. Returns whether one of
// them, or a long transfer, has moved.
bool BlockingWait::sleep_on(ArmedDoorbell& doorbell) {
    Clock::time_point now = Clock::now();
    for (const Clock::time_point end = now + next_sleep(); now < end; now = Clock::now()) {
        const net::Wakeup wakeup = doorbell.sleep(end - now, now - quiet_since_);
        if (!wakeup.poll_due) {
            return wakeup.transferring;
        }
        // Whoever has fired it since the time-out has also rung, which ends the next sleep.
        waiter_->sync.reset();
        if (const bool moved = engine_.poll(true); moved || done_()) {
            return moved;
        }
    }
    return false;
}

Duration BlockingWait::next_sleep() {
    // The host tells of a schedule before it enqueues it, and is silent afterwards.
    const uint64_t completions = engine_.host_completions();
    if (std::exchange(host_completions_seen_, completions) != completions) {
        long_sleep_ = first_long_sleep;
    }
    short_sleep_ = first_short_sleep;
    return std::exchange(long_sleep_, std::min(2 * long_sleep_, max_long_sleep));
}

bool BlockingWait::others_poll() {
    if (!engine_.threaded()) {
        return false;
    }
    uint64_t polls = 0;
    bool spinning = false;
    for (const auto& vci : engine_.vcis()) {
        polls += vci->polls();
        spinning |= vci->spinner.load(std::memory_order_relaxed) != nullptr;
    }
    // Polls that are long past say nothing about the present.
    const Clock::time_point now = Clock::now();
    const bool recent = now - std::exchange(last_look_, now) < 4 * max_short_sleep;
    return (std::exchange(polls_seen_, polls) != polls && recent) || spinning;
}

}  // namespace methane
