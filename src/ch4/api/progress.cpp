// The C functions for testing and waiting.
#include "ch4/api/api.hpp"
#include "ch4/diag/stall_report.hpp"
#include "request/request_set.hpp"

using namespace methane;

namespace {

using Describe = methane_awaited (*)(const RequestSet* set, int index);

Vci& vci_of(const methane_awaited& awaited) { return awaited.comm->vci(awaited.sending); }

// Calls `visit(Vci&, Request&, bool compound)` for each of the set's requests that is the core's.
void each_request(const RequestSet& set, Describe describe, const auto& visit) {
    for (int index = 0; index < set.count; ++index) {
        if (const methane_awaited awaited = describe(&set, index); awaited.request != nullptr) {
            visit(vci_of(awaited), Request::stored_in(awaited.request), awaited.compound);
        }
    }
}

Vci* home_of(const RequestSet& set, Describe describe) {
    for (int index = 0; index < set.count; ++index) {
        if (set.state_of(set.requests, index) == METHANE_PENDING) {
            const methane_awaited awaited = describe(&set, index);
            return awaited.request == nullptr ? nullptr : &vci_of(awaited);
        }
    }
    return nullptr;
}

// A request cannot count down before its VCI's lock is released, so it is counted in time.
void link(const RequestSet& set, Describe describe, SyncObject* sync) {
    const bool counts = sync != nullptr && needs_all(set);
    each_request(set, describe, [&](Vci& vci, Request& request, bool compound) {
        if (!compound) {
            const Vci::Access access(vci);
            if (access.attach(request, sync) && counts) {
                sync->add();
            }
        }
    });
    if (counts) {
        sync->count_down();
    }
}

// A schedule's own sends and receives are found among all that are pending.
void explain(const RequestSet& set, Describe describe, StallReport& report) {
    each_request(set, describe,
                 [&](Vci& vci, Request& request, bool) { report.waits_for(vci, request); });
}

void fail_stranded(const RequestSet& set, Describe describe) {
    for (int index = 0; index < set.count && !needs_all(set); ++index) {
        const methane_awaited awaited = describe(&set, index);
        if (set.state_of(set.requests, index) != METHANE_INACTIVE &&
            (awaited.request == nullptr ||
             !Vci::Access(vci_of(awaited))->stranded(Request::stored_in(awaited.request)))) {
            return;
        }
    }
    each_request(set, describe, [](Vci& vci, Request& request, bool) {
        Vci::Access(vci)->fail_if_stranded(request);
    });
}

void review(RequestSet& set) {
    if (set.review != nullptr) {
        set.review(&set);
    }
}

void refuse_lost_sender(const methane_awaited& awaited) {
    const PeerId lost = awaited.sending || !methane_has_lost_any()
                            ? no_peer
                            : methane_lost_sender(awaited.comm, awaited.request);
    if (lost != no_peer) {
        throw_error(METHANE_SENDER_LOST, device->detector().describe(lost));
    }
}

WaitInfo info_of(RequestSet& set, Describe describe, Vci* home) {
    News news = 0;
    for (int index = 0; index < set.count; ++index) {
        const methane_awaited awaited = describe(&set, index);
        const bool counts_down = awaited.request != nullptr && !awaited.compound;
        if (!counts_down && set.state_of(set.requests, index) == METHANE_PENDING) {
            news |= awaited.compound ? news::completion | news::host : news::host;
        }
    }
    return {.news = news,
            .home = home,
            .link = [&set, describe](SyncObject* sync) { link(set, describe, sync); },
            .fail_stranded = [&set, describe] { fail_stranded(set, describe); },
            .review = [&set] { review(set); },
            .explain = [&set, describe](StallReport& report) { explain(set, describe, report); }};
}

}  // namespace

methane_error methane_poll() {
    return guarded([] { device->progress().test(); });
}

methane_error methane_test(methane_request_set* set, bool* satisfied) {
    // A program that only ever tests complete requests must still move the others.
    const ErrorCode error = methane_poll();
    *satisfied = needs_all(*set) ? none_pending(*set) : some_complete(*set, methane_completions());
    return *satisfied ? METHANE_OK : error;
}

bool methane_last_test_moved(void) { return Progress::last_test_moved(); }

methane_error methane_wait(methane_request_set* set, Describe describe) {
    Progress& progress = device->progress();
    Vci* home = device->threaded() ? home_of(*set, describe) : nullptr;
    const auto info = [&] { return info_of(*set, describe, home); };
    if (needs_all(*set)) {
        return guarded(
            [&] { progress.wait([&] { return none_pending(*set); }, home, true, info); });
    }
    const auto done = [&] { return some_complete(*set, progress.completions()); };
    return guarded([&] { progress.wait(done, home, true, info); });
}

methane_error methane_wait_for_zero(const int* counter, const methane_awaited* awaited) {
    Progress& progress = device->progress();
    const auto done = [&] { return __atomic_load_n(counter, __ATOMIC_ACQUIRE) == 0; };
    Vci& vci = vci_of(*awaited);
    const auto info = [&] {
        WaitInfo own = Progress::info_for(vci, Request::stored_in(awaited->request));
        own.review = [awaited] { refuse_lost_sender(*awaited); };
        return own;
    };
    return guarded([&] { progress.wait(done, &vci, true, info); });
}

uint64_t methane_completions() { return device->progress().completions(); }

methane_error methane_wait_for_completion(uint64_t* completions) {
    Progress& progress = device->progress();
    const auto done = [&] { return progress.completions() != *completions; };
    const ErrorCode error = guarded([&] { progress.wait(done, news::completion | news::host); });
    *completions = progress.completions();
    return error;
}

// MPICH may free requests after the device has gone.

void methane_note_host_completion() {
    if (device != nullptr) {
        device->progress().note_host_completion();
    }
}

void methane_add_host_work(int change) {
    if (device != nullptr) {
        device->progress().add_host_work(change);
    }
}
