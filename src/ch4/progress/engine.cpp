#include "ch4/progress/engine.hpp"

namespace methane {
namespace {

thread_local uint32_t idle_tests = 0;  // In a row.

// A limit that the user has chosen lends nothing.
CreditBudget credit_budget(const Settings& settings, uint64_t connections) {
    return settings.max_lent == 0
               ? CreditBudget::fixed(settings.unexpected_limit)
               : CreditBudget::shared(settings.unexpected_limit, settings.max_lent, connections);
}

}  // namespace

Engine::Engine(const shm::Node& node, failure::Detector& detector, const Settings& settings,
               const methane_host& host, std::function<void(Urgent)> call_progress_thread)
    : node_(node),
      detector_(detector),
      host_(host),
      spins_before_sleep_(
          std::max<uint64_t>((settings.spin_us + max_spin.count() - 1) / max_spin.count(), 1)),
      awake_limit_(std::chrono::microseconds(settings.spin_us / spins_before_sleep_)),
      call_progress_thread_(std::move(call_progress_thread)),
      vcis_({node, detector, settings,
             credit_budget(settings, static_cast<uint64_t>(host.size) * node.geometry().vcis),
             host.threaded, waiters_, call_progress_thread_, [this] { call_recovery(); }}) {}

void Engine::add_source(ProgressSource& source) {
    if (source_.exchange(&source) == nullptr) {
        vcis_.throttle_networks();
        announce(news::work);
    }
}

void Engine::do_housekeeping() try {
    housekeeping_();
    background_work_();
    detector_.check_node();
    for (const auto& vci : vcis_) {
        vci->lose_dead_neighbours();
        const Vci::Access access(*vci);
        access->lend_to_starved(coarse_now());
        access->give_back_unused(coarse_now());
        if (access.client()) {
            access.client()->do_housekeeping();
        }
    }
} catch (const std::bad_alloc&) {
    // What is left undone is done next time.
}

ServiceResult Engine::serve() {
    ServiceResult result = blocking_waits_.load() == 0 ? vcis_.serve() : ServiceResult::finished;
    result = std::max(result, vcis_.serve_networks());
    background_work_();
    return result;
}

// Work that another thread adds after this look finds the count as it is left here.
void Engine::end_blocking_wait() {
    if (blocking_waits_.fetch_sub(1) == 1 && vcis_.need_service()) {
        call_progress_thread_(Urgent::no);
    }
}

[[gnu::always_inline]] inline bool Engine::poll_host() {
    return host_work_.load(std::memory_order_relaxed) != 0 && do_host_work();
}

bool Engine::do_host_work() {
    if ((host_work_.load() & recovery_due) != 0) {
        host_work_.fetch_and(~recovery_due);
        recovery_();
        return true;
    }
    bool moved = false;
    if (const ErrorCode error = host_.progress(&moved); error != METHANE_OK) [[unlikely]] {
        throw PollError(error, {});  // The adapter has kept the text.
    }
    return moved;
}

bool Engine::poll(bool thorough) try {
    bool moved = false;
    for (const auto& vci : vcis_) {
        moved |= thorough ? Vci::Access(*vci).poll() : vci->try_poll();
    }
    if (ProgressSource* added = source()) {
        moved |= added->poll(thorough);
    }
    return poll_host() || moved;
} catch (const std::bad_alloc&) {
    throw PollError(out_of_memory_);
}

// Looking at another thread's VCI slows that thread, so the others get a turn only now and then:
// soon in a wait that drags on, and in the end also from a thread whose waits are all short.
bool Engine::poll_from(Vci& home, uint32_t polls_in_wait) try {
    constexpr uint32_t polls_before_turns = 32;  // A neighbour's prompt answer takes fewer.
    constexpr uint32_t polls_per_turn = 8;
    constexpr uint32_t max_polls_without_turn = 256;
    thread_local uint32_t polls = 0;
    if ((polls_in_wait >= polls_before_turns && polls_in_wait % polls_per_turn == 0) ||
        ++polls % max_polls_without_turn == 0) {
        return poll(false);
    }
    const bool moved = home.try_poll();
    return poll_host() || moved;
} catch (const std::bad_alloc&) {
    throw PollError(out_of_memory_);
}

// Housekeeping comes first, so that polls which keep failing do not stop it.
void Engine::test(const Explain* explain) {
    constexpr uint32_t polls_between_housekeeping = 4096;
    constexpr Duration max_between_housekeeping = std::chrono::milliseconds(100);
    thread_local uint32_t polls = 0;
    thread_local Clock::time_point housekeeping_due;
    // A program may compute for a long time between its tests.
    const bool overdue = coarse_now() > housekeeping_due;
    if (overdue) {
        housekeeping_due = coarse_now() + max_between_housekeeping;
        vcis_.expect_networks();
        test_observer_(explain);
    }
    if (overdue || ++polls % polls_between_housekeeping == 0) {
        do_housekeeping();
    }
    idle_tests = poll(false) ? 0 : idle_tests + 1;
    if (idle_tests != 0) {
        Backoff::yield_if_due(node_, idle_tests);
    }
}

void Engine::test_ignoring_errors() try { test(); } catch (const PollError&) {
}

bool Engine::last_test_moved() { return idle_tests == 0; }

void Engine::catch_up() try {
    constexpr int max_polls = 64;
    for (const auto& vci : vcis_) {
        for (int polls = 0; polls < max_polls && vci->try_poll(); ++polls) {
        }
    }
} catch (const std::bad_alloc&) {
    // What could not be delivered is still there.
}

uint64_t Engine::completions() const {
    uint64_t count = host_completions();
    for (const auto& vci : vcis_) {
        count += vci->completions();
    }
    return count;
}

void Engine::note_host_completion() {
    if (!host_.threaded) {
        host_completions_.advance_locked();
        return;
    }
    host_completions_.advance();
    announce(news::host);
}

}  // namespace methane
