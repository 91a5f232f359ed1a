// What each provider that the shim can imitate offers and demands.
//
// The pages are libfabric 2.6.0's. A figure that a page leaves out is from that version's source.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace methane::ofi_shim {

struct Profile {
    // What goes through a cache of registrations.
    enum class Cache {
        none,
        regions,  // Those of `fi_mr_reg`. Each is made writable, whatever access it asks for.
        all,      // Also long buffers that are posted without a descriptor.
        posts,    // Only those, and only if the caller has not offered FI_MR_LOCAL.
    };
    // What comes of asking for FI_WAIT_FD.
    enum class Wait { descriptor, refused, no_descriptor, never_readable };

    [[nodiscard]] std::string_view core() const { return name.substr(0, name.find(';')); }
    // It then pins pools of buffers, and its NIC sends what has been injected.
    [[nodiscard]] bool is_rxm() const { return name.ends_with("ofi_rxm"); }

    std::string_view name;
    int mr_mode = 0;
    uint64_t mode = 0;
    uint64_t lacks = 0;  // Capabilities.
    Cache cache = Cache::none;
    bool pins = true;
    Wait wait = Wait::refused;
    size_t endpoints = SIZE_MAX;  // For one NIC.
    size_t inject = 0;
    size_t sends = 1024;
    size_t receives = 1024;
    bool ordered = true;  // Whether messages keep their order although nobody has asked for that.
};

inline constexpr int basic_mr = FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;

inline constexpr std::array profiles{
    // fi_verbs(7): Modes, Msg Ordering, Memory Registration Cache, Wait objects, and
    // FI_VERBS_INLINE_SIZE, of which rxm's header takes 64 bytes. fi_rxm(7): Memory Region, and
    // RUNTIME PARAMETERS.
    Profile{.name = "verbs;ofi_rxm",
            .mr_mode = FI_MR_LOCAL | basic_mr,
            .cache = Profile::Cache::regions,
            .wait = Profile::Wait::descriptor,
            .inject = 192},
    // fi_efa(7): Endpoint types, Memory registration modes, LIMITATIONS (no FI_WAIT_FD beside its
    // shared memory), and FI_EFA_MR_CACHE_ENABLE. It injects what fits in one packet, and takes its
    // other sizes from the device.
    Profile{.name = "efa",
            .mr_mode = basic_mr,
            .cache = Profile::Cache::posts,
            .endpoints = 256,
            .inject = 4096,
            .sends = 4096,
            .receives = 8192,
            .ordered = false},
    // fi_cxi(7): Memory registration modes, Translation Cache, Wait Objects, Addressing Format (511
    // ports), Message Ordering, FI_CXI_DEFAULT_TX_SIZE and FI_CXI_DEFAULT_RX_SIZE.
    Profile{.name = "cxi",
            .mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY,
            .cache = Profile::Cache::all,
            .wait = Profile::Wait::descriptor,
            .endpoints = 511,
            .inject = 192,
            .ordered = false},
    // fi_psm2(7): Modes, Progress, Shared Tx contexts (an endpoint takes one of the NIC's 160), and
    // FI_PSM2_INJECT_SIZE.
    Profile{.name = "psm2",
            .mode = FI_CONTEXT,
            .pins = false,
            .wait = Profile::Wait::never_readable,
            .endpoints = 160,
            .inject = 64,
            .sends = SIZE_MAX,
            .receives = SIZE_MAX},
    // fi_opx(7): Modes, Memory registration modes, and FI_OPX_CONTEXT_SHARING (one context for each
    // endpoint).
    Profile{.name = "opx",
            .mode = FI_CONTEXT2,
            .pins = false,
            .wait = Profile::Wait::no_descriptor,
            .endpoints = 160,
            .inject = 16,
            .sends = SIZE_MAX,
            .receives = SIZE_MAX},
    // These two are made up, from what fi_mr(3) allows a provider to demand.
    Profile{.name = "own_keys",
            .mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED,
            .mode = FI_CONTEXT2},
    Profile{.name = "no_reads", .mr_mode = FI_MR_LOCAL, .lacks = FI_RMA | FI_ATOMIC}};

// The one that OFI_SHIM names.
const Profile& profile();

// Prints the rule that was broken, and aborts.
[[noreturn]] void violation(const char* rule);

// The number in an environment variable.
size_t number_or(const char* name, size_t otherwise);

}  // namespace methane::ofi_shim
