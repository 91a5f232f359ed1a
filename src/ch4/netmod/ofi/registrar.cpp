#include "ch4/netmod/ofi/registrar.hpp"

#include <algorithm>
#include <limits>
#include <new>

namespace methane::netmod::ofi {
namespace {

// A flag of the verbs provider's own, which no public header names.
constexpr uint64_t bypass_cache = uint64_t{1} << 60;

}  // namespace

Registration::~Registration() {
    if (handle != nullptr) {
        handle.reset();
        registrar.trim_cache();
    }
}

Registrar::Registrar(const Fabric& fabric, const fi_info& offer, const Port& port)
    : fabric_(fabric),
      offer_(offer),
      port_(port),
      pins_(fabric.provider().pins_memory() || registers_buffers(offer)) {}

void Registrar::register_frames(ConstBytes memory, uint64_t access) {
    if (registers_buffers(offer_)) {
        check(open(memory, access, 0, frames_handle_), "register its buffers");
        check(enable(frames_handle_.get()), "enable its buffers");
        frames_ = memory;
        frames_descriptor_ = fi_mr_desc(frames_handle_.get());
    }
}

int Registrar::for_peers(ConstBytes memory, uint64_t access, Result& result) noexcept {
    if (const int error = pin(memory, access, result); error != 0) {
        return error;
    }
    const bool by_address = (offer_.domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0;
    result->name = {.key = fi_mr_key(result->handle.get()),
                    .start = by_address ? reinterpret_cast<uintptr_t>(memory.data()) : 0};
    if (result->name.key == FI_KEY_NOTAVAIL) {
        result.reset();
        return -FI_ENOKEY;
    }
    return 0;
}

int Registrar::pin(ConstBytes memory, uint64_t access, Result& result) noexcept {
    // A cached region shares its key with all that it covers. rxm files a window under that key for
    // its atomics, and would forget the window when one of the others closed.
    const bool cached = (access & FI_REMOTE_WRITE) == 0 || !fabric_.provider().is_verbs();
    LockBudget::BufferClaim claim;
    if (pins_) {
        if (cached && cache_ == nullptr) {
            cache_ = fabric_.budget().claim_cache();
        }
        claim = fabric_.budget().claim_buffer(memory);
        if (!claim || (cached && cache_ == nullptr)) {
            return -FI_ENOMEM;
        }
    }
    Result region(new (std::nothrow) Registration(*this, std::move(claim), memory.size()));
    int error = region == nullptr ? -FI_ENOMEM : 0;
    if (error == 0 && ((access & FI_REMOTE_READ) != 0 || registers_buffers(offer_))) {
        error = open(memory, access, cached ? 0 : bypass_cache, region->handle);
        error = error != 0 ? error : enable(region->handle.get());
    }
    if (error == 0) {
        result = std::move(region);
    }
    return error;
}

bool Registrar::blames_buffer(ssize_t result) const {
    return pins_ && !registers_buffers(offer_) &&
           (result == -FI_ENOMEM || result == -FI_ENOSPC || result == -FI_EFAULT);
}

// The cache outgrows its bound by its newest region, of any size, and shrinks at its next look-up.
// The frames are in it already, so looking them up pins nothing more.
void Registrar::trim_cache() noexcept {
    if (fabric_.budget().bounded() && !frames_.empty()) {
        Handle<fid_mr> unused;
        open(frames_.first(1), FI_SEND, 0, unused);
    }
}

int Registrar::open(ConstBytes memory, uint64_t access, uint64_t flags, Handle<fid_mr>& handle) {
    // Our keys must differ and fit, or are ignored under FI_MR_PROV_KEY. The memory is mapped, as
    // FI_MR_ALLOCATED asks.
    const size_t key_size =
        std::clamp<size_t>(offer_.domain_attr->mr_key_size, 1, sizeof(uint64_t));
    const uint64_t key_mask = std::numeric_limits<uint64_t>::max() >> (64 - 8 * key_size);
    int result = -FI_ENOKEY;
    for (uint64_t tries = 0; result == -FI_ENOKEY && tries <= (key_mask & 0xffff); ++tries) {
        result = open_into(handle, fi_mr_reg, port_.domain(), memory.data(), memory.size(), access,
                           0, next_key_++ & key_mask, flags);
    }
    return result;
}

int Registrar::enable(fid_mr* handle) const {
    if ((offer_.domain_attr->mr_mode & FI_MR_ENDPOINT) == 0) {
        return 0;
    }
    const int result = fi_mr_bind(handle, &port_.endpoint()->fid, 0);
    return result != 0 ? result : fi_mr_enable(handle);
}

}  // namespace methane::netmod::ofi
