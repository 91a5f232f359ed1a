#include "ch4/service.hpp"

#include <algorithm>
#include <csignal>
#include <system_error>

#include "base/futex.hpp"

namespace methane {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 500us;
constexpr Duration longest_pause = 16ms;

}  // namespace

Service::~Service() {
    state_.store(stopping);
    if (thread_.joinable()) {
        futex_wake_all(state_);
        thread_.join();
    }
}

void Service::call() {
    // A thread that is still at work needs no system call: it looks at the state before it sleeps.
    if (state_.exchange(called) == asleep) {
        std::call_once(started_, [this] { start(); });
        futex_wake_all(state_);
    }
}

// If there can be no thread, what is left undone waits for the program's next call.
void Service::start() {
    // The thread inherits a full mask, so the program's signals go to the program's threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
        thread_ = std::thread([this] { run(); });
        pthread_setname_np(thread_.native_handle(), "methane");
    } catch (const std::exception&) {
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Service::run() {
    Duration pause = shortest_pause;
    for (uint32_t state = state_.load(); state != stopping; state = state_.load()) {
        if (state == asleep) {
            futex_wait(state_, asleep, 1h);
            continue;
        }
        if (state == called) {
            pause = shortest_pause;
            if (!state_.compare_exchange_strong(state, working)) {
                continue;
            }
        }
        // The program is usually back within this time, and does the work itself.
        std::this_thread::sleep_for(pause);
        const Round round = chores_();
        pause = round == Round::stuck ? std::min(2 * pause, longest_pause) : shortest_pause;
        if (uint32_t expected = working; round == Round::finished) {
            state_.compare_exchange_strong(expected, asleep);
        }
    }
}

}  // namespace methane
