#include "ofi_shim_ledger.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>

namespace methane::ofi_shim {
namespace {

using Cache = Profile::Cache;

// A key that the provider chooses holds the region's address, since a peer's ledger cannot know it.
constexpr unsigned address_bits = 48;
constexpr uint64_t address_mask = (uint64_t{1} << address_bits) - 1;

bool demands(int bit) { return (profile().mr_mode & bit) != 0; }

bool is_mapped(const std::byte* start, size_t size) {
    const size_t offset = reinterpret_cast<uintptr_t>(start) % getpagesize();
    return msync(const_cast<std::byte*>(start - offset), size + offset, MS_ASYNC) == 0;
}

}  // namespace

Ledger& ledger() {
    static Ledger* const only = [] {
        (void)std::atexit([] { ledger().report(); });
        return new Ledger;
    }();
    return *only;
}

void Ledger::report() {
    if (getpid() != process_) {
        return;
    }
    const std::lock_guard guard(mutex_);
    if (!regions_.empty()) {
        violation("a region is still open at exit");
    }
    if (const char* path = std::getenv("OFI_SHIM_COUNTS")) {
        std::string bytes_read;
        for (const size_t bytes : bytes_read_) {
            bytes_read += (bytes_read.empty() ? "" : ", ") + std::to_string(bytes);
        }
        FILE* file = std::fopen(path, "ae");
        (void)std::fprintf(file,
                           R"({"rank": %zu, "registrations": %zu, "reads": %zu, "injects": %zu, )"
                           R"("pinned": %zu, "queue": %zu, "bytes_read": [%s]})"
                           "\n",
                           number_or("PMI_RANK", 0), pins_.registrations, reads_, injects_,
                           pins_.peak, peak_queue_, bytes_read.c_str());
        (void)std::fclose(file);
    }
}

void Ledger::open_domain(const fid_domain* domain, const fi_info& info) {
    const std::lock_guard guard(mutex_);
    const int mr_mode = info.domain_attr->mr_mode;
    if ((profile().mr_mode & ~mr_mode) != 0 || (profile().mode & ~info.mode) != 0) {
        violation("a domain is opened without the modes of its offer");
    }
    domains_[domain] = {
        .local = (mr_mode & FI_MR_LOCAL) != 0,
        .atomics = (info.caps & FI_ATOMIC) != 0,
        .nic = std::strtoul(info.domain_attr->name + std::strlen("lo"), nullptr, 10)};
}

size_t Ledger::nic_of(const fid_domain* domain) {
    const std::lock_guard guard(mutex_);
    return domains_.at(domain).nic;
}

int Ledger::open_queue(const fid_domain* domain, size_t size) {
    const std::lock_guard guard(mutex_);
    size = size != 0 ? size : default_queue_;
    if (size > max_queue_) {
        return -FI_EINVAL;
    }
    domains_.at(domain).queue = size;
    peak_queue_ = std::max(peak_queue_, size);
    return 0;
}

int Ledger::open_endpoint(const fid_domain* domain, const fi_info& info) {
    const std::lock_guard guard(mutex_);
    Domain& state = domains_.at(domain);
    if (state.max_sends != 0 || info.tx_attr->size > profile().sends ||
        info.rx_attr->size > profile().receives) {
        violation("a domain gets a second endpoint, or one with longer queues than it offered");
    }
    if (endpoints_ == max_endpoints_) {
        return -FI_ENODEV;
    }
    if (profile().is_rxm() && rxm_queue_ > max_queue_) {
        return -FI_EINVAL;
    }
    if (profile().is_rxm() && !grow_pools(state)) {
        return -FI_ENOMEM;
    }
    ++endpoints_;
    state.max_sends = info.tx_attr->size;
    state.max_receives = info.rx_attr->size;
    return 0;
}

// rxm's two pools grow when they are needed, in steps of 1024 buffers.
bool Ledger::grow_pools(Domain& domain) {
    const size_t queues = rxm_shares_ ? 1 : domain.peers.size();
    const size_t receive_steps = (queues * rxm_receives_ + 1023) / 1024;
    const size_t steps = receive_steps + (domain.peers.empty() ? 0 : 1);
    const size_t bytes = std::bit_ceil(rxm_queue_ + 1) * 64 + steps * 1024 * (rxm_buffer_ + 420);
    if (!pins_.reserve(bytes - domain.pinned)) {
        return false;
    }
    domain.pinned = bytes;
    return true;
}

void Ledger::close_endpoint(const fid_domain* domain) {
    const std::lock_guard guard(mutex_);
    for (auto next = pending_.begin(); next != pending_.end();) {
        if (const auto post = next++; post->second.use.domain == domain) {
            drop(post);
        }
    }
    --endpoints_;
}

void Ledger::close_domain(const fid_domain* domain) {
    const std::lock_guard guard(mutex_);
    if (std::ranges::any_of(regions_,
                            [&](auto& entry) { return entry.second->domain == domain; })) {
        violation("a region is still open when its domain closes");
    }
    while (pins_.evict(domain)) {
    }
    pins_.give_back(domains_.at(domain).pinned);
    domains_.erase(domain);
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
    if (alone_ && (region.access & remote_access) != 0) {
        exposed_.emplace(region.key, region);
    }
}

int Ledger::open_region(const Region& wanted, uint64_t flags, fi_ops* operations, fid_mr** handle) {
    const std::lock_guard guard(mutex_);
    if (demands(FI_MR_ALLOCATED) && !is_mapped(wanted.start, wanted.size)) {
        violation("memory that is not mapped is registered");
    }
    constexpr uint64_t bypass_cache = uint64_t{1} << 60;
    if (flags != 0 && (flags != bypass_cache || !profile().is_rxm())) {
        violation("a registration has a flag that the provider does not know");
    }
    const auto has_that_key = [&](const auto& entry) {
        return entry.second->domain == wanted.domain && entry.second->key == wanted.key;
    };
    if (!demands(FI_MR_PROV_KEY) && std::ranges::any_of(regions_, has_that_key)) {
        return -FI_ENOKEY;
    }
    auto region = std::make_unique<Region>(wanted);
    const auto address = reinterpret_cast<uintptr_t>(wanted.start);
    if (const Cache cache = profile().cache; profile().pins) {
        const bool cached = flags == 0 && (cache == Cache::regions || cache == Cache::all);
        const bool writable = (cached && cache == Cache::regions) ||
                              (wanted.access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)) != 0;
        const Pins::Entry entry{wanted.domain, address, wanted.size, cached};
        const size_t before = pins_.registrations;
        if (const int result = pins_.acquire(entry, writable, region->pin); result != 0) {
            return result;
        }
        // Only the program's buffers are counted, and not a channel's own for frames.
        if ((wanted.access & (FI_SEND | FI_RECV)) == (FI_SEND | FI_RECV)) {
            pins_.registrations = before;
        }
    }
    const auto shares_with_window = [&](const auto& entry) {
        const Region& other = *entry.second;
        return other.pin == region->pin && ((other.access | wanted.access) & FI_REMOTE_WRITE) != 0;
    };
    if (profile().is_rxm() && domains_.at(wanted.domain).atomics &&
        std::ranges::any_of(regions_, shares_with_window)) {
        violation("a window shares its cached key with another region, so rxm will lose it");
    }
    region->handle.fid = {.fclass = FI_CLASS_MR, .context = nullptr, .ops = operations};
    region->handle.mem_desc = reinterpret_cast<void*>(++serial_);
    region->handle.key = FI_KEY_NOTAVAIL;
    region->key = demands(FI_MR_PROV_KEY) ? serial_ << address_bits | address : wanted.key;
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
    region.bound = true;
    return 0;
}

int Ledger::enable_region(fid* handle) {
    const std::lock_guard guard(mutex_);
    Region& region = region_of(handle);
    if (demands(FI_MR_ENDPOINT) && !region.bound) {
        violation("a region is enabled before it is bound");
    }
    enable(region);
    return 0;
}

int Ledger::close_region(fid* handle) {
    const std::lock_guard guard(mutex_);
    const Region& region = region_of(handle);
    const void* descriptor = region.handle.mem_desc;
    if (std::ranges::any_of(
            pending_, [&](auto& entry) { return entry.second.use.descriptor == descriptor; })) {
        violation("a region is closed while a post uses it");
    }
    pins_.release(region.pin);
    regions_.erase(descriptor);
    return 0;
}

void Ledger::check_descriptor(const Use& use) const {
    if (use.descriptor == nullptr &&
        (!domains_.at(use.domain).local || use.kind == Use::Kind::inject_silently)) {
        return;
    }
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
    if (!region.enabled) {
        violation("a region is not enabled");
    }
}

// Between processes, the provider underneath makes this check, and breaks the connection.
uint64_t Ledger::offset_of(uint64_t key, uint64_t address, size_t size, uint64_t access) {
    const std::lock_guard guard(mutex_);
    const uint64_t offset = address - (demands(FI_MR_VIRT_ADDR) ? key & address_mask : 0);
    const auto [first, last] = exposed_.equal_range(key);
    const auto allows = [&](const auto& entry) {
        const Region& region = entry.second;
        return offset <= region.size && size <= region.size - offset &&
               (region.access & access) == access;
    };
    if (alone_ && std::none_of(first, last, allows)) {
        violation("no region has this key, covers this address and allows this access");
    }
    return offset;
}

void Ledger::check(const Use& use) {
    const std::lock_guard guard(mutex_);
    check_descriptor(use);
}

// EFA copies what it cannot register, and cxi fails the post.
int Ledger::pin_unregistered(const Domain& domain, Post& post) {
    constexpr size_t max_copied = 16 << 10;
    const Use& use = post.use;
    const Cache cache = profile().cache;
    if ((cache != Cache::all && cache != Cache::posts) || domain.local || use.size <= max_copied) {
        return 0;
    }
    const Pins::Entry entry{use.domain, reinterpret_cast<uintptr_t>(use.start), use.size, true};
    const int result = pins_.acquire(entry, (use.access & (FI_RECV | FI_READ)) != 0, post.pin);
    return cache == Cache::all ? result : 0;
}

int Ledger::begin(Use& use) {
    const std::lock_guard guard(mutex_);
    check_descriptor(use);
    Domain& domain = domains_.at(use.domain);
    const bool receives = use.access == FI_RECV;
    const bool silent = use.kind == Use::Kind::inject_silently;
    if (receives ? domain.receives == domain.max_receives : domain.sends == domain.max_sends) {
        return -FI_EAGAIN;
    }
    if (!silent && domain.sends - domain.silent + domain.receives == domain.queue) {
        violation("there are more posts than the completion queue has places");
    }
    if (!receives && domain.peers.insert(use.peer).second && profile().is_rxm() &&
        !grow_pools(domain)) {
        violation("too little locked memory is left for a new connection");
    }
    Post post{use};
    if (silent || use.kind == Use::Kind::inject) {
        if (use.size > profile().inject) {
            violation("a message is too long to be injected");
        }
        post.copy = std::make_unique<std::byte[]>(use.size);
        use.start = std::memcpy(post.copy.get(), use.start, use.size);
        use.context = silent ? post.copy.get() : use.context;
    } else if (const int result = pin_unregistered(domain, post); result != 0) {
        return result;
    }
    if (use.context == nullptr || !pending_.emplace(use.context, std::move(post)).second) {
        violation("a post has no context of its own");
    }
    ++(receives ? domain.receives : domain.sends);
    domain.silent += silent ? 1 : 0;
    // As a provider may, so that whatever the caller keeps there is lost.
    if (const uint64_t mode = profile().mode; mode != 0 && !silent) {
        std::memset(use.context, 0xa5,
                    mode == FI_CONTEXT ? sizeof(fi_context) : sizeof(fi_context2));
    }
    return 0;
}

void Ledger::settle(const Use& use, bool posted) {
    const std::lock_guard guard(mutex_);
    if (!posted) {
        drop(pending_.find(use.context));
    } else if (use.kind != Use::Kind::other) {
        const bool reads = use.kind == Use::Kind::read;
        ++(reads ? reads_ : injects_);
        bytes_read_.at(domains_.at(use.domain).nic) += reads ? use.size : 0;
    }
}

void Ledger::drop(std::map<void*, Post>::iterator post) {
    const Use& use = post->second.use;
    Domain& domain = domains_.at(use.domain);
    --(use.access == FI_RECV ? domain.receives : domain.sends);
    domain.silent -= use.kind == Use::Kind::inject_silently ? 1 : 0;
    pins_.release(post->second.pin);
    pending_.erase(post);
}

bool Ledger::end(void* context) {
    const std::lock_guard guard(mutex_);
    const auto post = pending_.find(context);
    if (post == pending_.end()) {
        return true;
    }
    const bool silent = post->second.use.kind == Use::Kind::inject_silently;
    drop(post);
    return !silent;
}

void Ledger::connection_broke(void* context) {
    const std::lock_guard guard(mutex_);
    const auto failed = pending_.find(context);
    if (failed == pending_.end() || failed->second.use.access == FI_RECV) {
        return;
    }
    for (auto& [_, post] : pending_) {
        if (post.use.domain == failed->second.use.domain && post.use.access != FI_RECV) {
            post.use.descriptor = nullptr;
        }
    }
}

bool Ledger::has_posts(const fid_domain* domain, Use::Kind kind) {
    const std::lock_guard guard(mutex_);
    return std::ranges::any_of(pending_, [&](const auto& entry) {
        return entry.second.use.domain == domain && entry.second.use.kind == kind;
    });
}

}  // namespace methane::ofi_shim
