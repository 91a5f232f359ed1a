// Shares out `ulimit -l` between the channels, the library's caches and the program's buffers.
#pragma once

#include <string>

#include "ch4/netmod/module.hpp"
#include "ch4/netmod/pin_budget.hpp"

namespace methane::netmod::ofi {

// Any thread may use it.
class LockBudget {
public:
    using Claim = PinBudget::Claim;

    struct BufferClaim {
        explicit operator bool() const { return of_all != nullptr; }

        Claim of_buffers;
        Claim of_all;
    };

    explicit LockBudget(size_t limit) : limit_(limit) {}

    // What one domain's cache may keep pinned while nothing uses it.
    static size_t cache_size(size_t limit) { return limit == no_lock_limit ? 0 : limit / 16 + 1; }

    [[nodiscard]] bool bounded() const { return limit_ != no_lock_limit; }
    // For the end of a message about memory. Empty without a limit.
    [[nodiscard]] std::string_view hint() const { return hint_; }

    // A channel pins `at_most` once it has met every peer. If the limit would never allow that, a
    // first channel gets all that there is, since most programs talk to few. Throws on refusal.
    [[nodiscard]] Claim claim_channel(size_t at_least, size_t at_most) {
        Claim claim = all_.claim(std::max(at_least, std::min(at_most, total_)));
        if (claim == nullptr) {
            const std::string need = at_least > total_ ? "" : " more";
            throw Error(METHANE_NO_MEMORY, "it needs " + kibibytes(at_most + at_most / 16) + need +
                                               " of locked memory, but ulimit -l is " +
                                               kibibytes(limit_) + "; raise that limit");
        }
        return claim;
    }

    // These are null if too little is left.
    [[nodiscard]] Claim claim_cache() noexcept { return all_.claim(cache_size(limit_)); }
    [[nodiscard]] BufferClaim claim_buffer(ConstBytes memory) noexcept {
        Claim of_buffers = buffers_.claim(memory);
        Claim of_all = of_buffers == nullptr ? Claim() : all_.claim(memory);
        return {std::move(of_buffers), std::move(of_all)};
    }

private:
    static std::string kibibytes(size_t bytes) { return std::to_string(bytes >> 10) + " KiB"; }

    const size_t limit_;
    // The rest makes up for errors in the channels' estimates.
    const size_t total_ = limit_ - limit_ / 32;
    const std::string hint_ = bounded() ? " (ulimit -l is " + kibibytes(limit_) + ")" : "";
    PinBudget all_{total_};
    PinBudget buffers_{limit_ / 2};
};

}  // namespace methane::netmod::ofi
