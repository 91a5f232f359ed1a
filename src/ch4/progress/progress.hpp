// A process's progress: the engine, the waits that spin on it and then sleep, and the one thread
// that stands in for the program.
#pragma once

#include "ch4/progress/blocking_wait.hpp"
#include "ch4/progress/progress_thread.hpp"

namespace methane {

class Progress final : public Engine {
public:
    Progress(const shm::Node& node, failure::Detector& detector, const Settings& settings,
             const methane_host& host)
        : Engine(node, detector, settings, host, [this](Urgent urgent) { thread_.call(urgent); }),
          thread_(node, [this] { return serve(); }) {}

    ProgressThread& thread() { return thread_; }
    // Before any waits.
    void set_observer(WaitObserver& observer) { observer_ = &observer; }

    // Polls until `done()`, which runs with no lock held. Throws a `PollError` only if it is not
    // done. `info` is called only if the wait comes to sleep, and gives the same `home` and
    // `may_spin`.
    [[gnu::always_inline]] void wait(auto&& done, Vci* home, bool may_spin, auto&& info) try {
        if (const SpinEnd end = spin(done, home, may_spin); end != SpinEnd::done) [[unlikely]] {
            BlockingWait(*this, observer_, std::ref(done), info()).run(end);
        }
    } catch (const PollError&) {
        if (!done()) {
            throw;
        }
    }
    [[gnu::always_inline]] void wait(auto&& done, News news = news::any) {
        wait(done, nullptr, true, [&] { return WaitInfo{news}; });
    }
    // `explain(StallReport&)` runs only if the wait stalls, with no lock held.
    [[gnu::always_inline]] void wait_explained(auto&& done, const auto& explain,
                                               News news = news::any, Vci* home = nullptr,
                                               bool may_spin = true) {
        wait(done, home, may_spin, [&] {
            return WaitInfo{
                .news = news, .home = home, .may_spin = may_spin, .explain = std::cref(explain)};
        });
    }
    // For a condition that is the completion of one request.
    static WaitInfo info_for(Vci& vci, Request& request) {
        return {0, &vci, true, [&](SyncObject* sync) { Vci::Access(vci).attach(request, sync); },
                &request};
    }
    [[gnu::always_inline]] void wait_for(auto&& done, Vci& vci, Request& request) {
        wait(done, &vci, true, [&] { return info_for(vci, request); });
    }
    // Waits for a request on the caller's stack, which is out of the messenger's hands afterwards.
    [[gnu::always_inline]] void await(Vci& vci, Request& request) try {
        wait_for([&] { return request.done(); }, vci, request);
    } catch (const Error& error) {
        withdraw_and_rethrow(vci, request, error.code());
    } catch (const std::bad_alloc&) {
        withdraw_and_rethrow(vci, request, METHANE_NO_MEMORY);
    }

private:
    // Returns if the request has completed after all.
    [[gnu::cold, gnu::noinline]] static void withdraw_and_rethrow(Vci& vci, Request& request,
                                                                  ErrorCode error) {
        const Vci::Access access(vci);
        if (request.done()) {
            return;
        }
        if (access->withdraw(request)) {
            throw;
        }
        fatal(error == METHANE_NO_MEMORY
                  ? "ran out of memory for incoming messages in the middle of a blocking transfer"
                  : "a nonblocking collective failed in the middle of a blocking transfer");
    }

    WaitObserver* observer_ = nullptr;
    ProgressThread thread_;  // Last, so that it ends before anything that it uses.
};

}  // namespace methane
