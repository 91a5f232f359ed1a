#include "ch4/progress/progress_thread.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/platform/thread.hpp"

namespace methane {
namespace {

using namespace std::chrono_literals;

constexpr Duration exchange_pause = 20us;
constexpr Duration min_pause = 800us;
constexpr Duration max_pause = 16ms;
// A round takes its core from a rank for some microseconds, and holds up that rank's partners too.
constexpr Duration max_attended_pause = 8ms;
constexpr Duration period = 250ms;
constexpr Duration for_ever = 1h;
// Staying a little longer spares the program a system call for each burst of a series.
constexpr int rounds_before_idle = 3;
// The longest that a source's packet waits when the program has just stopped polling.
constexpr Duration look_period = 1ms;
// Deaths ring no doorbell.
constexpr Duration max_source_sleep = 1s;

}  // namespace

void ProgressThread::call(Urgent urgent) {
    // Pairs with `take_calls`, which follows the step to being idle.
    if (urgent == Urgent::no) {
        if (!told_.load()) {
            told_.store(true);
        }
        if (state_.load() != State::idle) {
            return;
        }
    }
    // A thread that is still at work needs no system call: it looks at the state after each round.
    State state = state_.load();
    while (state != State::stopping && !state_.compare_exchange_weak(state, State::called)) {
    }
    if (state == State::idle || state == State::resting) {
        const std::lock_guard lock(starting_);
        start_locked();
        sync_.fire();
    }
}

void ProgressThread::call_periodically() {
    periodic_.store(true);
    call();
}

void ProgressThread::serve(ProgressSource& source) {
    const std::lock_guard lock(starting_);
    if (source_.load() != nullptr) {
        return;
    }
    start_locked();
    if (!thread_.joinable()) {
        throw_error(METHANE_SYSTEM, "cannot start the progress thread");
    }
    socket_.open();
    node_.rank(node_.self()).progress_thread_socket = socket_.name();
    quiet_since_ = Clock::now();  // The thread reads it only once it has a source.
    source_.store(&source);
    sync_.fire();
    METHANE_LOG(progress, info, "the progress thread now answers active messages");
}

void ProgressThread::start_locked() {
    if (thread_.joinable() || state_.load() == State::stopping) {
        return;
    }
    thread_ = start_helper_thread("methane", [this] { run(); });
    thread_.joinable() ? METHANE_LOG(progress, info, "started the progress thread")
                       : METHANE_LOG(progress, warn, "cannot start the progress thread");
}

void ProgressThread::stop() {
    state_.store(State::stopping);
    // The thread's own work may be in `call`, waiting for the lock.
    std::unique_lock lock(starting_);
    std::thread thread = std::move(thread_);
    lock.unlock();
    if (thread.joinable()) {
        sync_.fire();
        thread.join();
    }
}

void ProgressThread::run() {
    // The default of 50 microseconds is more than this thread's shortest sleeps.
    constexpr Duration timer_slack = 1us;
    prctl(PR_SET_TIMERSLACK, timer_slack.count(), 0, 0, 0);
    for (sync_.reset(); state_.load() != State::stopping; sync_.reset()) {
        make_round_if_due();
        if (ProgressSource* source = source_.load()) {
            serve_or_sleep(*source);
        } else {
            sync_.sleep(before_round(for_ever));
        }
    }
}

void ProgressThread::make_round_if_due() {
    if (Clock::now() >= round_due_) {
        const bool told = told_.exchange(false);
        const ServiceResult result = round_();
        plan_next_round(told && result == ServiceResult::finished ? ServiceResult::attended
                                                                  : result);
    }
    take_calls();
}

void ProgressThread::plan_next_round(ServiceResult result) {
    using enum ServiceResult;
    if (result == attended || result == exchanging) {
        attended_pause_ = result == attended
                              ? std::clamp(2 * attended_pause_, min_pause, max_attended_pause)
                              : Duration();
    }
    pause_ = result == stuck        ? std::min(2 * pause_, max_pause)
             : result == attended   ? attended_pause_
             : result == exchanging ? exchange_pause
                                    : min_pause;
    finished_rounds_ = result == finished ? finished_rounds_ + 1 : 0;
    const bool idle = finished_rounds_ >= rounds_before_idle;
    const State next = idle ? State::idle : pause_ > min_pause ? State::resting : State::working;
    if (State state = state_.load(); state != State::called && state != State::stopping) {
        state_.compare_exchange_strong(state, next);
    }
    round_due_ = Clock::now() + (!idle ? pause_ : periodic_.load() ? period : for_ever);
}

// A call that came during a round has fired nothing.
void ProgressThread::take_calls() {
    State state = state_.load();
    if ((state == State::called || (state == State::idle && told_.load())) &&
        state_.compare_exchange_strong(state, State::working)) {
        pause_ = min_pause;
        finished_rounds_ = 0;
        round_due_ = std::min(round_due_, Clock::now() + min_pause);
    }
}

void ProgressThread::serve_or_sleep(ProgressSource& source) {
    const Clock::time_point now = Clock::now();
    if (now < next_look_) {
        sync_.sleep(before_round(next_look_ - now));
        return;
    }
    const ProgressSource::Activity activity = source.serve(false);
    const ProgressSource::Activity last = std::exchange(last_activity_, activity);
    // After a long sleep, the program's polls may be long past.
    const bool recent = now - std::exchange(last_look_, now) < 4 * look_period;
    const bool program_serves =
        activity.program_polls != last.program_polls && activity.traffic != last.traffic;
    quiet_since_ = activity.moved || program_serves ? Clock::now() : quiet_since_;
    if (recent && program_serves) {
        next_look_ = now + look_period;
    } else if (!activity.moved) {
        return sleep_on(source);
    }
    sleep_flag_.disarm();
}

// The doorbell stays armed across rounds.
void ProgressThread::sleep_on(ProgressSource& source) {
    sleep_flag_.arm();
    // What came before the doorbell was armed has rung nothing, so look once more.
    const ProgressSource::Activity activity = source.serve(true);
    if (activity.moved) {
        quiet_since_ = Clock::now();
        sleep_flag_.disarm();
        return;
    }
    const std::array watches{source.arm_for_service()};
    const Duration limit = before_round(activity.unfinished ? look_period : max_source_sleep);
    if (sync_.lie_down(SyncObject::Bed::doorbell) &&
        net::sleep_on(socket_.descriptor(), watches, limit, Clock::now() - quiet_since_).rung) {
        socket_.drain();
    }
}

Duration ProgressThread::before_round(Duration limit) const {
    return std::clamp(round_due_ - Clock::now(), Duration::zero(), limit);
}

}  // namespace methane
