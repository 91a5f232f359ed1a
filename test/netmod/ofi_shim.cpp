// An LD_PRELOAD library that offers the provider of a real fabric, and carries its traffic by TCP
// on loopback. It aborts when its caller breaks that provider's rules. This file makes the offers
// and opens the objects; the ledger has the rules.
//
//   OFI_SHIM             the profile: verbs, efa, cxi, psm2, opx, own_keys or no_reads
//   OFI_SHIM_LOCK_LIMIT  the bytes that `ulimit -l` seems to allow; by default there is no limit
//   OFI_SHIM_ENDPOINTS   how many endpoints the node's other processes have left for this one
//   OFI_SHIM_NICS        how many equal NICs there are: lo, lo1, lo2 and so on
//   OFI_SHIM_UNPLUGGED   the number of a NIC that never connects for a read
//   OFI_SHIM_FAULTY      the number of a NIC whose reads fail
//   OFI_SHIM_REGIONS     how many of the program's buffers can ever be registered
//   OFI_SHIM_QUEUE       the most entries that a completion queue can have
//   OFI_SHIM_ALONE       1 if all peers are in this process, so that their keys can be checked
//   OFI_SHIM_COUNTS      a file that gets the counts of each process
#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <string>

#include "ofi_shim_ledger.hpp"
#include "ofi_shim_patch.hpp"

namespace methane::ofi_shim {
namespace {

using Wait = Profile::Wait;

// Copied at load time, since a test may have redirected the original by the time of a violation.
const int error_output = dup(STDERR_FILENO);

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

// A module is loaded with its own scope, where RTLD_NEXT does not look.
template <class Function>
Function* real_function(const char* name) {
    void* library = dlopen("libfabric.so.1", RTLD_NOW);
    void* function = library == nullptr ? nullptr : dlsym(library, name);
    if (function == nullptr) {
        violation("libfabric cannot be loaded");
    }
    return reinterpret_cast<Function*>(function);
}

// The kernel must refuse what the limit does not allow, since the module puts that to the test.
void enforce_lock_limit(size_t bytes) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    rlimit limit{};
    bool done = syscall(SYS_capget, &header, sets.data()) == 0 &&
                prlimit(0, RLIMIT_MEMLOCK, nullptr, &limit) == 0;
    sets[0].effective &= ~(1U << CAP_IPC_LOCK);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
    done = done && syscall(SYS_capset, &header, sets.data()) == 0 &&
           setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
    if (!done) {
        violation("the limit on locked memory cannot be lowered");
    }
}

[[gnu::constructor]] void prepare_process() {
    if (const size_t limit = number_or("OFI_SHIM_LOCK_LIMIT", SIZE_MAX); limit != SIZE_MAX) {
        enforce_lock_limit(limit);
    }
    // The module does not know that rxm lies underneath, which must get each message in one piece.
    setenv("FI_OFI_RXM_EAGER_LIMIT", "1073741824", 0);
    if (!profile().is_rxm() && fi_version() > FI_VERSION(1, 17)) {
        setenv("FI_OFI_RXM_BUFFER_SIZE", "16384", 0);
    }
}

uint32_t api_version() {
    return std::min<uint32_t>(fi_version(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
}

const auto real_getinfo = real_function<decltype(fi_getinfo)>("fi_getinfo");

// libfabric reads FI_PROVIDER in its first call, and must not leave TCP out.
bool start_library() {
    const std::string request = setting("FI_PROVIDER");
    if (!request.empty()) {
        setenv("FI_PROVIDER", "tcp,net", 1);
    }
    fi_info* all = nullptr;
    pass_on([&] {
        return real_getinfo(api_version(), nullptr, nullptr, FI_PROV_ATTR_ONLY, nullptr, &all);
    });
    fi_freeinfo(all);
    if (!request.empty()) {
        setenv("FI_PROVIDER", request.c_str(), 1);
    }
    ledger();
    return true;
}

using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

// The offer of the provider underneath, with those of the capabilities that it needs.
Info carrier(uint64_t capabilities) {
    const Info hints(fi_allocinfo(), fi_freeinfo);
    hints->caps = FI_MSG | FI_TAGGED | (capabilities & (FI_RMA | FI_ATOMIC));
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    hints->domain_attr->name = strdup("lo");
    hints->domain_attr->mr_mode = FI_MR_LOCAL | basic_mr;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    fi_info* offers = nullptr;
    if (pass_on([&] {
            return real_getinfo(api_version(), nullptr, nullptr, 0, hints.get(), &offers);
        }) != 0) {
        violation("libfabric offers no TCP on loopback");
    }
    const Info all(offers, fi_freeinfo);
    Info first(fi_dupinfo(offers), fi_freeinfo);
    // A real fabric completes a send without a call by the receiver.
    first->tx_attr->op_flags = FI_INJECT_COMPLETE;
    return first;
}

// Null if the hints rule the profile out.
fi_info* imitation(const fi_info& hints, size_t nic) {
    const Profile& wanted = profile();
    const int offered = hints.domain_attr->mr_mode;
    if ((wanted.mr_mode & ~offered) != 0 || (wanted.mode & ~hints.mode) != 0 ||
        (wanted.lacks & hints.caps) != 0) {
        return nullptr;
    }
    Info offer = carrier(hints.caps);
    std::free(offer->fabric_attr->prov_name);
    offer->fabric_attr->prov_name = strndup(wanted.name.data(), wanted.name.size());
    if (nic > 0) {
        std::free(offer->domain_attr->name);
        offer->domain_attr->name = strdup(("lo" + std::to_string(nic)).c_str());
    }
    offer->caps =
        (offer->caps & ~(FI_RMA | FI_ATOMIC)) | hints.caps | FI_LOCAL_COMM | FI_REMOTE_COMM;
    offer->mode = wanted.mode;
    offer->domain_attr->mr_mode =
        wanted.mr_mode | (wanted.cache == Profile::Cache::posts ? offered & FI_MR_LOCAL : 0);
    offer->tx_attr->inject_size = wanted.inject;
    offer->tx_attr->size = wanted.sends;
    offer->rx_attr->size = wanted.receives;
    return offer.release();
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** opened, void* context) {
    if (const int refusal = ledger().open_endpoint(domain, *info); refusal != 0) {
        return refusal;
    }
    const Info plain = carrier(info->caps);
    const int result = pass_on(
        [&] { return original(domain->ops).endpoint(domain, plain.get(), opened, context); });
    if (result == 0) {
        patch_endpoint(domain, info->caps, **opened);
    }
    return result;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** opened, void* context) {
    if (attributes->format != FI_CQ_FORMAT_MSG) {
        violation("the shim has yet to learn this format of completion");
    }
    const Wait wait = profile().wait;
    if (wait == Wait::refused && attributes->wait_obj != FI_WAIT_NONE) {
        return -FI_ENOSYS;
    }
    if (const int refusal = ledger().open_queue(domain, attributes->size); refusal != 0) {
        return refusal;
    }
    fi_cq_attr plain = *attributes;
    plain.size = 0;
    plain.wait_obj = wait == Wait::descriptor ? plain.wait_obj : FI_WAIT_NONE;
    const int result =
        pass_on([&] { return original(domain->ops).cq_open(domain, &plain, opened, context); });
    if (result != 0) {
        return result;
    }
    patch_completions(domain, **opened);
    if (wait != Wait::descriptor) {
        Patch<fi_ops>::apply((*opened)->fid.ops).control = [](fid*, int command, void* answer) {
            if (command != FI_GETWAIT || profile().wait != Wait::never_readable) {
                return -FI_ENOSYS;
            }
            static const int silent = eventfd(0, EFD_CLOEXEC);
            *static_cast<int*>(answer) = silent;
            return 0;
        };
    }
    return 0;
}

int open_region(fid* domain, const void* start, size_t size, uint64_t access, uint64_t offset,
                uint64_t key, uint64_t flags, fid_mr** opened, void* context) {
    const auto* owner = reinterpret_cast<fid_domain*>(domain);
    static fi_ops operations = [] {
        fi_ops table{};
        table.size = sizeof table;
        table.close = [](fid* region) {
            fid_mr* real = reinterpret_cast<Region*>(region)->real;
            const int result = ledger().close_region(region);
            return real == nullptr ? result : pass_on([&] { return fi_close(&real->fid); });
        };
        table.bind = [](fid* region, fid* to, uint64_t) {
            return ledger().bind_region(region, to);
        };
        table.control = [](fid* region, int command, void*) {
            return command == FI_ENABLE ? ledger().enable_region(region) : -FI_ENOSYS;
        };
        return table;
    }();
    const int result = ledger().open_region({.domain = owner,
                                             .start = static_cast<const std::byte*>(start),
                                             .size = size,
                                             .access = access,
                                             .key = key},
                                            flags, &operations, opened);
    if (result != 0 || (access & remote_access) == 0) {
        return result;
    }
    auto& region = *reinterpret_cast<Region*>(*opened);
    return pass_on([&] {
        return original(owner->mr).reg(domain, start, size, access, offset, region.key, 0,
                                       &region.real, context);
    });
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** opened, void* context) {
    const Info plain = carrier(info->caps);
    const int result =
        pass_on([&] { return original(fabric->ops).domain(fabric, plain.get(), opened, context); });
    if (result != 0) {
        return result;
    }
    ledger().open_domain(*opened, *info);
    fi_ops_domain& table = Patch<fi_ops_domain>::apply((*opened)->ops);
    table.cq_open = open_queue;
    table.endpoint = open_endpoint;
    Patch<fi_ops_mr>::apply((*opened)->mr).reg = open_region;
    Patch<fi_ops>::apply((*opened)->fid.ops).close = [](fid* domain) {
        ledger().close_domain(reinterpret_cast<fid_domain*>(domain));
        return original(domain->ops).close(domain);
    };
    return 0;
}

}  // namespace

void violation(const char* rule) {
    dprintf(error_output != 0 ? error_output : STDERR_FILENO, "ofi shim: %s\n", rule);
    std::abort();
}

size_t number_or(const char* name, size_t otherwise) {
    const char* value = std::getenv(name);
    return value == nullptr ? otherwise : std::strtoull(value, nullptr, 0);
}

const Profile& profile() {
    static const auto* const named =
        std::ranges::find(profiles, setting("OFI_SHIM"), &Profile::core);
    if (named == profiles.end()) {
        violation("OFI_SHIM names no profile");
    }
    return *named;
}

}  // namespace methane::ofi_shim

using namespace methane::ofi_shim;

// The imitation comes first. The library's own offers follow, unless FI_PROVIDER names it alone.
[[gnu::visibility("default")]] int fi_getinfo(uint32_t version, const char* node,
                                              const char* service, uint64_t flags,
                                              const fi_info* hints, fi_info** offers) {
    const auto ask_library = [&](fi_info** list) {
        return pass_on([&] { return real_getinfo(version, node, service, flags, hints, list); });
    };
    if (inside_provider) {
        return ask_library(offers);
    }
    [[maybe_unused]] static const bool started = start_library();
    const char* name = hints == nullptr ? "" : hints->fabric_attr->prov_name;
    if (name != nullptr && name != profile().name) {
        return ask_library(offers);
    }
    fi_info* first = nullptr;
    fi_info** rest = &first;
    for (size_t nic = 0; nic < number_or("OFI_SHIM_NICS", 1); ++nic) {
        *rest = imitation(*hints, nic);
        rest = *rest != nullptr ? &(*rest)->next : rest;
    }
    if (name == nullptr && setting("FI_PROVIDER") != profile().core() && ask_library(rest) != 0) {
        *rest = nullptr;
    }
    *offers = first;
    return first != nullptr ? 0 : -FI_ENODATA;
}

[[gnu::visibility("default")]] int fi_fabric(fi_fabric_attr* attributes, fid_fabric** opened,
                                             void* context) {
    static auto* const real = real_function<decltype(fi_fabric)>("fi_fabric");
    if (inside_provider || attributes->prov_name != profile().name) {
        return real(attributes, opened, context);
    }
    const Info plain = carrier(0);
    const int result = pass_on([&] { return real(plain->fabric_attr, opened, context); });
    if (result == 0) {
        fi_ops_fabric& table = Patch<fi_ops_fabric>::apply((*opened)->ops);
        table.domain = open_domain;
        if (profile().wait == Wait::never_readable) {
            table.trywait = [](fid_fabric*, fid**, int) { return 0; };
        }
    }
    return result;
}

// The test's own limit may be lower than the one that it asks for, and cannot be raised.
[[gnu::visibility("default")]] int getrlimit(__rlimit_resource_t resource, rlimit* limit) noexcept {
    const int result = prlimit(0, static_cast<__rlimit_resource>(resource), nullptr, limit);
    if (resource == RLIMIT_MEMLOCK) {
        limit->rlim_cur = limit->rlim_max = number_or("OFI_SHIM_LOCK_LIMIT", RLIM_INFINITY);
    }
    return result;
}
