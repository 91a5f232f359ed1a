#include "ofi_shim_ledger.hpp"

#include <rdma/fi_errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace methane::ofi_shim {
namespace {

// Copied at load time, since a test may have redirected the original by the time of a violation.
const int error_output = dup(STDERR_FILENO);

bool is_mapped(const std::byte* start, size_t size) {
    const size_t offset = reinterpret_cast<uintptr_t>(start) % getpagesize();
    return msync(const_cast<std::byte*>(start - offset), size + offset, MS_ASYNC) == 0;
}

}  // namespace

void violation(const char* rule) {
    dprintf(error_output, "ofi shim: %s\n", rule);
    std::abort();
}

Ledger::~Ledger() {
    if (!regions_.empty()) {
        violation("a region is still open at exit");
    }
}

Region& Ledger::region_of(const fid* handle) {
    const auto found = std::ranges::find_if(
        regions_, [&](const auto& entry) { return &entry.second->handle.fid == handle; });
    if (found == regions_.end()) {
        violation("a region is used after it was closed");
    }
    return *found->second;
}

void Ledger::enable(Region& region) {
    region.enabled = true;
    region.handle.key = region.key;
    if ((region.access & remote_access) != 0) {
        exposed_.push_back(region);
    }
}

int Ledger::open_region(const Region& wanted, fi_ops* operations, fid_mr** handle) {
    const std::lock_guard guard(mutex_);
    if (demands(FI_MR_ALLOCATED) && !is_mapped(wanted.start, wanted.size)) {
        violation("memory that is not mapped is registered");
    }
    const auto has_that_key = [&](const auto& entry) {
        return entry.second->domain == wanted.domain && entry.second->key == wanted.key;
    };
    if (!demands(FI_MR_PROV_KEY) && std::ranges::any_of(regions_, has_that_key)) {
        return -FI_ENOKEY;
    }
    auto region = std::make_unique<Region>(wanted);
    region->handle.fid = {.fclass = FI_CLASS_MR, .context = nullptr, .ops = operations};
    region->handle.mem_desc = reinterpret_cast<void*>(++serial_);
    region->handle.key = FI_KEY_NOTAVAIL;
    region->key = demands(FI_MR_PROV_KEY) ? serial_ << 8 : wanted.key;
    if (!demands(FI_MR_ENDPOINT)) {
        enable(*region);
    }
    *handle = &region->handle;
    regions_[(*handle)->mem_desc] = std::move(region);
    return 0;
}

int Ledger::bind_region(fid* handle, const fid* endpoint) {
    const std::lock_guard guard(mutex_);
    Region& region = region_of(handle);
    if (region.enabled || endpoint->fclass != FI_CLASS_EP) {
        violation("a region is bound after it was enabled, or not to an endpoint");
    }
    region.endpoint = reinterpret_cast<const fid_ep*>(endpoint);
    return 0;
}

int Ledger::enable_region(fid* handle) {
    const std::lock_guard guard(mutex_);
    Region& region = region_of(handle);
    if (demands(FI_MR_ENDPOINT) && region.endpoint == nullptr) {
        violation("a region is enabled before it is bound");
    }
    enable(region);
    return 0;
}

int Ledger::close_region(fid* handle) {
    const std::lock_guard guard(mutex_);
    const void* descriptor = region_of(handle).handle.mem_desc;
    if (std::ranges::any_of(pending_,
                            [&](auto& entry) { return entry.second.descriptor == descriptor; })) {
        violation("a region is closed while a post uses it");
    }
    regions_.erase(descriptor);
    return 0;
}

void Ledger::check_descriptor(const Use& use) const {
    const auto found = regions_.find(use.descriptor);
    if (found == regions_.end() || found->second->domain != use.domain) {
        violation("a buffer has no valid descriptor");
    }
    const Region& region = *found->second;
    const auto* start = static_cast<const std::byte*>(use.start);
    if (start < region.start || start + use.size > region.start + region.size) {
        violation("a buffer is not covered by its region");
    }
    if ((region.access & use.access) == 0) {
        violation("a region does not allow this access");
    }
    if (demands(FI_MR_ENDPOINT) && region.endpoint != use.endpoint) {
        violation("a region is not bound to this endpoint");
    }
    if (!region.enabled) {
        violation("a region is not enabled");
    }
}

uint64_t Ledger::offset_of(uint64_t key, uint64_t address, size_t size, uint64_t access) {
    const std::lock_guard guard(mutex_);
    for (const Region& region : exposed_) {
        const uint64_t offset =
            address - (demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<uintptr_t>(region.start) : 0);
        if (region.key == key && offset <= region.size && size <= region.size - offset &&
            (region.access & access) == access) {
            return offset;
        }
    }
    violation("no region has this key, covers this address and allows this access");
}

void Ledger::check(const Use& use) {
    const std::lock_guard guard(mutex_);
    if (demands(FI_MR_LOCAL)) {
        check_descriptor(use);
    }
}

void Ledger::begin(const Use& use) {
    check(use);
    const std::lock_guard guard(mutex_);
    if (use.context == nullptr || !pending_.emplace(use.context, use).second) {
        violation("a post has no context of its own");
    }
    if (mode_ != 0) {  // As a provider may, so that whatever the caller keeps there is lost.
        const size_t size = (mode_ & FI_CONTEXT2) != 0 ? sizeof(fi_context2) : sizeof(fi_context);
        std::memset(use.context, 0xa5, size);
    }
}

void Ledger::end(void* context) {
    const std::lock_guard guard(mutex_);
    pending_.erase(context);
}

void Ledger::connection_broke(void* context) {
    const std::lock_guard guard(mutex_);
    const auto failed = pending_.find(context);
    if (failed == pending_.end() || failed->second.access == FI_RECV) {
        return;
    }
    for (auto& [_, use] : pending_) {
        if (use.endpoint == failed->second.endpoint && use.access != FI_RECV) {
            use.descriptor = nullptr;
        }
    }
}

void Ledger::endpoint_closed(const fid_ep* endpoint) {
    const std::lock_guard guard(mutex_);
    std::erase_if(pending_, [&](const auto& entry) { return entry.second.endpoint == endpoint; });
}

void Ledger::domain_closing(const fid_domain* domain) {
    const std::lock_guard guard(mutex_);
    if (std::ranges::any_of(regions_,
                            [&](auto& entry) { return entry.second->domain == domain; })) {
        violation("a region is still open when its domain closes");
    }
}

}  // namespace methane::ofi_shim
