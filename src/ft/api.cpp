// The C functions for recovery.
#include "ft/api.h"

#include "ch4/api/api.hpp"
#include "ft/recovery.hpp"

using namespace methane;

namespace {

// Like the device, it stays if the process ends without finalizing.
ft::Recovery* recovery = nullptr;

}  // namespace

methane_error methane_open_recovery(void) {
    return guarded([] { recovery = new ft::Recovery(*device); });
}

methane_error methane_finish_recovery(void) {
    return guarded([] { recovery->finish(); });
}

void methane_close_recovery(void) { delete std::exchange(recovery, nullptr); }

methane_error methane_enrol_comm(methane_comm* comm, uint32_t outer) {
    return guarded([&] { recovery->add(*comm, outer); });
}

void methane_dismiss_comm(const methane_comm* comm, uint32_t outer) {
    if (comm != nullptr && recovery != nullptr) {
        (void)guarded([&] { recovery->remove(*comm, outer); });
    }
}

methane_error methane_revoke(const methane_comm* comm) {
    return guarded([&] { recovery->revoke(*comm); });
}

bool methane_is_revoked(const methane_comm* comm) { return comm->revoked(); }

methane_error methane_list_failures(const methane_comm* comm, int acknowledge,
                                    methane_failures* failures) {
    return guarded([&] {
        thread_local std::pair<std::vector<int>, size_t> known;
        known = recovery->failed(*comm, acknowledge);
        *failures = {known.first.data(), static_cast<int>(known.first.size()),
                     static_cast<int>(known.second)};
    });
}

methane_error methane_agree(const methane_comm* comm, const uint32_t* words, int count,
                            methane_decided* decided, void* owner) {
    const auto report = [decided, owner](const ft::Decision& decision) {
        const methane_decision plain{
            decision.words.data(), static_cast<int>(decision.words.size()), decision.failed.data(),
            static_cast<int>(decision.failed.size()), decision.unacknowledged};
        const uint32_t* next = nullptr;
        const int length = decided(owner, &plain, &next);
        return std::vector(next, next + length);
    };
    return guarded([&] { recovery->agree(*comm, {words, words + count}, report); });
}

methane_error methane_await_agreement(const int* counter) {
    const auto done = [&] { return __atomic_load_n(counter, __ATOMIC_ACQUIRE) == 0; };
    const auto explain = [](StallReport& report) { recovery->explain(report); };
    return guarded([&] { device->progress().wait_explained(done, explain, news::host); });
}
