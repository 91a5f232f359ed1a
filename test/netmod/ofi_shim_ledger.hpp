// The rules of the profile's provider, and the domains, regions and posts that they are checked on.
#pragma once

#include <rdma/fi_domain.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "ofi_shim_pins.hpp"

namespace methane::ofi_shim {

inline constexpr uint64_t remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE;

// Stands in for a registration. The provider underneath sees only those that peers may access.
struct Region {
    fid_mr handle{};  // First, so that a `fid*` is a `Region*`.
    const fid_domain* domain = nullptr;
    const std::byte* start = nullptr;
    size_t size = 0;
    uint64_t access = 0;
    uint64_t key = 0;
    bool bound = false;
    bool enabled = false;
    fid_mr* real = nullptr;
    Pins::Entry* pin = nullptr;
};

// A buffer on its way to the provider.
struct Use {
    enum class Kind { other, read, inject, inject_silently };

    const fid_domain* domain;
    const void* start;
    size_t size;
    const void* descriptor;
    uint64_t access;
    void* context;
    fi_addr_t peer = FI_ADDR_UNSPEC;
    Kind kind = Kind::other;
};

// The shim lets a domain have one endpoint and one completion queue.
class Ledger {
public:
    // These answer as the libfabric calls do.
    void open_domain(const fid_domain* domain, const fi_info& info);
    int open_queue(const fid_domain* domain, size_t size);
    int open_endpoint(const fid_domain* domain, const fi_info& info);
    int open_region(const Region& wanted, uint64_t flags, fi_ops* operations, fid_mr** handle);
    int bind_region(fid* handle, const fid* endpoint);
    int enable_region(fid* handle);
    int close_region(fid* handle);
    void close_endpoint(const fid_domain* domain);
    void close_domain(const fid_domain* domain);

    // Checks an access to a peer's region, and returns its offset there.
    uint64_t offset_of(uint64_t key, uint64_t address, size_t size, uint64_t access);
    [[nodiscard]] size_t nic_of(const fid_domain* domain);
    // Checks a further buffer of a post.
    void check(const Use& use);
    // On success, `use` holds the buffer and the context to pass on.
    int begin(Use& use);
    // The provider underneath has taken the post, or has not.
    void settle(const Use& use, bool posted);
    // Returns whether the caller is to hear of it.
    bool end(void* context);
    // Its peer is gone, so none of a domain's sends is sure to need its region any longer.
    void connection_broke(void* context);
    [[nodiscard]] bool has_posts(const fid_domain* domain, Use::Kind kind);

    // At the end of the process. Adds a line of JSON to the file that OFI_SHIM_COUNTS names.
    void report();

private:
    struct Domain {
        bool local;
        bool atomics;
        size_t nic;
        size_t queue = 0;
        size_t max_sends = 0;
        size_t max_receives = 0;
        size_t sends = 0;
        size_t receives = 0;
        size_t silent = 0;
        size_t pinned = 0;  // By the provider's own queues and pools.
        std::set<fi_addr_t> peers{};
    };

    struct Post {
        Use use;
        Pins::Entry* pin = nullptr;
        std::unique_ptr<std::byte[]> copy{};  // Of what is injected.
    };

    Region& region_of(const fid* handle);
    void enable(Region& region);
    void check_descriptor(const Use& use) const;
    int pin_unregistered(const Domain& domain, Post& post);
    [[nodiscard]] bool grow_pools(Domain& domain);
    void drop(std::map<void*, Post>::iterator post);

    // As libfabric does, the shim reads its settings during the first call.
    const bool alone_ = number_or("OFI_SHIM_ALONE", 0) != 0;
    const size_t max_endpoints_ = number_or("OFI_SHIM_ENDPOINTS", profile().endpoints);
    const size_t max_queue_ = number_or("OFI_SHIM_QUEUE", 4'194'303);
    const size_t default_queue_ = number_or("FI_CXI_DEFAULT_CQ_SIZE", 1024);
    const size_t rxm_buffer_ = number_or("FI_OFI_RXM_BUFFER_SIZE", 16384);
    const size_t rxm_receives_ = number_or("FI_OFI_RXM_MSG_RX_SIZE", 128);
    const bool rxm_shares_ = number_or("FI_OFI_RXM_USE_SRX", 0) != 0;
    const size_t universe_ = number_or("FI_UNIVERSE_SIZE", 1024);
    const size_t rxm_queue_ = rxm_receives_ * (rxm_shares_ ? 1 : universe_) +
                              number_or("FI_OFI_RXM_MSG_TX_SIZE", 128) * universe_;
    const pid_t process_ = getpid();

    std::mutex mutex_;  // Guards all below.
    Pins pins_;
    std::map<const fid_domain*, Domain> domains_;
    // By descriptor. None is given out twice, so a stale one is always caught.
    std::map<const void*, std::unique_ptr<Region>> regions_;
    std::map<void*, Post> pending_;            // By context.
    std::multimap<uint64_t, Region> exposed_;  // By key, with those that have closed.
    uintptr_t serial_ = 0;
    size_t endpoints_ = 0;
    size_t reads_ = 0;
    std::vector<size_t> bytes_read_ =
        std::vector<size_t>(number_or("OFI_SHIM_NICS", 1));  // By NIC.
    size_t injects_ = 0;
    size_t peak_queue_ = 0;
};

// It is made at its first use, and never destroyed.
Ledger& ledger();

}  // namespace methane::ofi_shim
