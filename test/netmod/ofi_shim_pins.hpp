// The memory that a real provider would have pinned, and its caches of registrations, one for each
// domain. It pins nothing itself. The ledger's mutex guards it.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <list>

#include "ofi_shim_profile.hpp"

namespace methane::ofi_shim {

class Pins {
public:
    struct Entry {
        const fid_domain* domain;
        uintptr_t start;
        size_t size;
        bool cached;
        size_t users = 1;
    };

    // Answers as `fi_mr_reg` does. A cache drops idle entries before a look-up, or for lack of
    // room.
    int acquire(Entry wanted, bool writable, Entry*& entry) {
        while (wanted.cached && is_full(wanted.domain) && evict(wanted.domain)) {
        }
        const auto hit = std::ranges::find_if(entries_, [&](const Entry& old) {
            return wanted.cached && old.cached && old.domain == wanted.domain &&
                   old.start <= wanted.start && wanted.start + wanted.size <= old.start + old.size;
        });
        if (hit != entries_.end()) {
            entries_.splice(entries_.end(), entries_, hit);
            entry = &*hit;
            ++entry->users;
            return 0;
        }
        if (writable && !is_writable(wanted.start)) {
            return -FI_EFAULT;
        }
        if (registrations == max_registrations_) {
            return -FI_ENOSPC;
        }
        while (!reserve(pages_of(wanted))) {
            if (!wanted.cached || !evict(wanted.domain)) {
                return -FI_ENOMEM;
            }
        }
        ++registrations;
        wanted.cached = wanted.cached && !is_full(wanted.domain);
        entry = &entries_.emplace_back(wanted);
        return 0;
    }

    void release(Entry* entry) {
        if (entry != nullptr && --entry->users == 0 && !entry->cached) {
            give_back(pages_of(*entry));
            entries_.remove_if([&](const Entry& other) { return &other == entry; });
        }
    }

    // Drops the idle entry that was used longest ago, if there is one.
    bool evict(const fid_domain* domain) {
        const auto idle = std::ranges::find_if(
            entries_, [&](const Entry& old) { return old.domain == domain && old.users == 0; });
        if (idle == entries_.end()) {
            return false;
        }
        give_back(pages_of(*idle));
        entries_.erase(idle);
        return true;
    }

    [[nodiscard]] bool reserve(size_t bytes) {
        if (bytes > limit_ - pinned_) {
            return false;
        }
        pinned_ += bytes;
        peak = std::max(peak, pinned_);
        return true;
    }
    void give_back(size_t bytes) { pinned_ -= bytes; }

    size_t registrations = 0;
    size_t peak = 0;

private:
    static size_t pages_of(const Entry& entry) {
        const size_t page = getpagesize();
        return (entry.start % page + entry.size + page - 1) / page * page;
    }

    static bool is_writable(uintptr_t address) {
        FILE* maps = std::fopen("/proc/self/maps", "re");
        uintptr_t start = 0;
        uintptr_t end = 0;
        char write = '-';
        // NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit.
        while (std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %*c%c%*[^\n]", &start, &end, &write) ==
                   3 &&
               end <= address) {
        }
        (void)std::fclose(maps);
        return write == 'w';
    }

    [[nodiscard]] bool is_full(const fid_domain* domain) const {
        size_t bytes = 0;
        size_t count = 0;
        for (const Entry& entry : entries_) {
            bytes += entry.cached && entry.domain == domain ? entry.size : 0;
            count += entry.cached && entry.domain == domain ? 1 : 0;
        }
        return bytes >= max_bytes_ || count >= max_count_;
    }

    const size_t limit_ = number_or("OFI_SHIM_LOCK_LIMIT", SIZE_MAX);
    const size_t max_registrations_ = number_or("OFI_SHIM_REGIONS", SIZE_MAX);
    // fi_mr(3), MEMORY REGISTRATION CACHE.
    const size_t max_bytes_ = number_or(
        profile().name == "efa" ? "FI_EFA_MR_MAX_CACHED_SIZE" : "FI_MR_CACHE_MAX_SIZE", SIZE_MAX);
    const size_t max_count_ = number_or("FI_MR_CACHE_MAX_COUNT", 1024);
    std::list<Entry> entries_;  // The one that was used last is last.
    size_t pinned_ = 0;
};

}  // namespace methane::ofi_shim
