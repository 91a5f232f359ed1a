// The registration rules of providers for real fabrics, and the regions that they are checked on.
#pragma once

#include <rdma/fi_domain.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace methane::ofi_shim {

// Prints the rule that was broken, and aborts.
[[noreturn]] void violation(const char* rule);

inline constexpr uint64_t remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE;

// Stands in for a registration. The provider underneath sees only those that peers may access.
struct Region {
    fid_mr handle{};  // First, so that a `fid*` is a `Region*`.
    const fid_domain* domain = nullptr;
    const std::byte* start = nullptr;
    size_t size = 0;
    uint64_t access = 0;
    uint64_t key = 0;
    const fid_ep* endpoint = nullptr;
    bool enabled = false;
    fid_mr* real = nullptr;
};

// A buffer on its way to the provider.
struct Use {
    const fid_domain* domain;
    const fid_ep* endpoint;
    const void* start;
    size_t size;
    const void* descriptor;
    uint64_t access;
    void* context;
};

class Ledger {
public:
    // `mr_mode` and `mode` hold the bits to enforce.
    Ledger(int mr_mode, uint64_t mode) : mr_mode_(mr_mode), mode_(mode) {}
    ~Ledger();

    // These answer as the libfabric calls do.
    int open_region(const Region& wanted, fi_ops* operations, fid_mr** handle);
    int bind_region(fid* handle, const fid* endpoint);
    int enable_region(fid* handle);
    int close_region(fid* handle);

    // Checks an access to a peer's region, and returns its offset there.
    uint64_t offset_of(uint64_t key, uint64_t address, size_t size, uint64_t access);
    // Checks a further buffer of a post.
    void check(const Use& use);
    void begin(const Use& use);
    void end(void* context);
    // Its peer is gone, so none of an endpoint's sends is sure to need its region any longer.
    void connection_broke(void* context);
    void endpoint_closed(const fid_ep* endpoint);
    void domain_closing(const fid_domain* domain);

private:
    [[nodiscard]] bool demands(int bit) const { return (mr_mode_ & bit) != 0; }
    Region& region_of(const fid* handle);
    void enable(Region& region);
    void check_descriptor(const Use& use) const;

    const int mr_mode_;
    const uint64_t mode_;
    std::mutex mutex_;  // Guards all below.
    // By descriptor. None is given out twice, so a stale one is always caught.
    std::map<const void*, std::unique_ptr<Region>> regions_;
    std::map<void*, Use> pending_;  // By context.
    std::vector<Region> exposed_;   // Also those that have closed, which a peer cannot know.
    uintptr_t serial_ = 0;
};

}  // namespace methane::ofi_shim
