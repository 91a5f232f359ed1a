// The C functions for testing and waiting.
#include "ch4/api.hpp"
#include "request/request_set.hpp"

using namespace methane;

methane_error methane_poll() { return device->progress().test(); }

methane_error methane_test(methane_request_set* set, bool* satisfied) {
    // A program that only ever tests complete requests must still move the others.
    const Error error = device->progress().test();
    *satisfied = methane::satisfied(*set);
    return *satisfied ? METHANE_OK : error;
}

methane_error methane_wait(methane_request_set* set) {
    Progress& progress = device->progress();
    if (set->quorum == METHANE_ALL) {
        return progress.wait([&] { return satisfied(*set); });
    }
    // The other quorums look at every request, which is only worth it after a completion.
    uint64_t seen = progress.completions() - 1;
    return progress.wait([&] {
        const uint64_t completions = progress.completions();
        return set->found != 0 ||
               (std::exchange(seen, completions) != completions && satisfied(*set));
    });
}

methane_error methane_wait_for_zero(const int* counter) {
    return device->progress().wait([&] { return __atomic_load_n(counter, __ATOMIC_ACQUIRE) == 0; });
}

uint64_t methane_completions() { return device->progress().completions(); }

methane_error methane_wait_for_completion(uint64_t* completions) {
    Progress& progress = device->progress();
    const Error error = progress.wait([&] { return progress.completions() != *completions; });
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
