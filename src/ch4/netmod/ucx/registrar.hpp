// Registers the program's memory through UCX's cache, and keeps all pinned memory within the plan.
#pragma once

#include <string>

#include "ch4/netmod/netmod.hpp"
#include "ch4/netmod/ucx/handles.hpp"
#include "ch4/netmod/ucx/pin_plan.hpp"

namespace methane::netmod::ucx {

// Registered memory. When this goes, the registration stays in UCX's cache.
struct Mapping {
    explicit operator bool() const { return handle != nullptr; }

    PinBudget::Claim claim;
    MemoryHandle handle;
};

// One for each context. Any thread may use it.
class Registrar {
    struct Vacate {
        void operator()(const PinPlan* plan) const { reserved_for_workers_ -= plan->worker; }
    };

public:
    // Out of the workers' share, or else out of that for the program's buffers.
    struct Reservation {
        std::unique_ptr<const PinPlan, Vacate> share;
        PinBudget::Claim loan;
    };

    Registrar(ucp_context_h context, const PinPlan& plan);

    enum class MapError { none, no_room, by_library };

    // Fills `mapping`, or puts the error into words.
    [[nodiscard]] MapError map(ConstBytes memory, Mapping& mapping, Text& why) noexcept;
    // The region that peers reach the memory by. Throws if it cannot be registered.
    [[nodiscard]] std::unique_ptr<Region> expose(ConstBytes memory);

    // Sets room aside for one more worker, or throws. UCX pins a worker's buffers as it needs them,
    // and hangs or aborts if it cannot.
    [[nodiscard]] Reservation reserve_for_worker();

    // A sentence that names the lock limit, to follow an error. Empty if there is no limit.
    [[nodiscard]] const std::string& advice() const { return advice_; }

private:
    [[nodiscard]] ucs_status_t map_directly(ConstBytes memory, MemoryHandle& handle) const;
    [[nodiscard]] bool exceeds_plan() const noexcept;
    void trim_cache() const;

    // The lock limit is the process's, so all contexts count together.
    static inline std::atomic<size_t> reserved_for_workers_ = 0;

    ucp_context_h context_;
    const PinPlan plan_;
    PinBudget budget_;
    std::string advice_;
};

}  // namespace methane::netmod::ucx
