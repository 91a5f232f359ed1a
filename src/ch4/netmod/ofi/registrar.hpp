// Registers memory with one port's domain, within the budget for locked memory.
//
// It keeps no registration for later. The provider's cache does, and hears when memory is unmapped.
#pragma once

#include "ch4/netmod/ofi/port.hpp"

namespace methane::netmod::ofi {

class Registrar;

// How a peer names the memory in a region.
struct Key {
    uint64_t key;
    uint64_t start;  // What the provider calls the region's first byte.
};

// Memory that is pinned for a post or for peers.
struct Registration final : Region {
    Registration(Registrar& owner, LockBudget::BufferClaim taken, size_t bytes)
        : registrar(owner), claim(std::move(taken)), size(bytes) {}
    ~Registration() override;

    [[nodiscard]] ConstBytes key() const noexcept override { return bytes_of(name); }

    Registrar& registrar;
    LockBudget::BufferClaim claim;
    size_t size;
    Handle<fid_mr> handle;  // Null where the provider registers the memory itself.
    Key name{};
};

class Registrar {
public:
    using Result = std::unique_ptr<Registration>;

    Registrar(const Fabric& fabric, const fi_info& offer, const Port& port);

    // The channel's own buffers, if the provider insists. They stay registered. Throws on failure.
    void register_frames(ConstBytes memory, uint64_t access);
    [[nodiscard]] void* frames_descriptor() const { return frames_descriptor_; }

    // These return zero or a negative error. The first does nothing where nothing is pinned.
    [[nodiscard]] int for_post(ConstBytes memory, uint64_t access, Result& result) noexcept {
        return pins_ ? pin(memory, access, result) : 0;
    }
    [[nodiscard]] int for_peers(ConstBytes memory, uint64_t access, Result& result) noexcept;

    // Whether a post failed since the provider could not register its buffer by itself.
    [[nodiscard]] bool blames_buffer(ssize_t result) const;

    void trim_cache() noexcept;

private:
    int pin(ConstBytes memory, uint64_t access, Result& result) noexcept;
    int open(ConstBytes memory, uint64_t access, uint64_t flags, Handle<fid_mr>& handle);
    int enable(fid_mr* handle) const;

    const Fabric& fabric_;
    const fi_info& offer_;
    const Port& port_;
    const bool pins_;
    LockBudget::Claim cache_;  // From the first use of the cache on.
    ConstBytes frames_;
    Handle<fid_mr> frames_handle_;
    void* frames_descriptor_ = nullptr;
    uint64_t next_key_ = 0;
};

inline void* descriptor_of(const Registrar::Result& region) {
    return region == nullptr || region->handle == nullptr ? nullptr
                                                          : fi_mr_desc(region->handle.get());
}

}  // namespace methane::netmod::ofi
