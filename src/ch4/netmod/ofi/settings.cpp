#include "ch4/netmod/ofi/settings.hpp"

#include <glob.h>
#include <strings.h>
#include <unistd.h>

#include "ch4/netmod/ofi/lock_budget.hpp"

namespace methane::netmod::ofi {
namespace {

using Variables = EnvironmentDefaults::Variables;

size_t number_or(const char* name, size_t otherwise) {
    const size_t number = std::strtoul(setting(name).data(), nullptr, 0);
    return number != 0 ? number : otherwise;
}

// Those of the sizes that are set take the place of the given ones.
VerbsQueues as_set(VerbsQueues queues) {
    queues.buffer = number_or("FI_OFI_RXM_BUFFER_SIZE", queues.buffer);
    queues.receives = number_or("FI_OFI_RXM_MSG_RX_SIZE", queues.receives);
    queues.sends = number_or("FI_OFI_RXM_MSG_TX_SIZE", queues.sends);
    queues.universe = number_or("FI_UNIVERSE_SIZE", queues.universe);
    return queues;
}

// Their folders in sysfs.
std::vector<std::string> rdma_devices() {
    glob_t found{};
    glob("/sys/class/infiniband/*", GLOB_NOSORT, nullptr, &found);
    std::vector<std::string> devices(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return devices;
}

// Whether it is known to have shared receive queues, and to repeat a send that finds one empty.
// Asking for such a queue would hide any other device, or break its connections.
bool can_share_receives(const std::string& device) {
    std::array<char, 256> link{};
    if (readlink((device + "/device/driver").c_str(), link.data(), link.size() - 1) < 0) {
        return access((device + "/parent").c_str(), F_OK) == 0;  // Soft-RoCE.
    }
    const std::string_view driver(link.data());
    return std::ranges::any_of(std::array{"/mlx4", "/mlx5", "/bnxt", "/hfi1"},
                               [&](const char* name) { return driver.find(name) != driver.npos; });
}

// A boolean, as libfabric reads it.
bool is_on(const char* name, bool otherwise) {
    const std::string_view value = setting(name);
    const auto is = [&](const char* word) { return strcasecmp(value.data(), word) == 0; };
    return value.empty() ? otherwise
                         : std::ranges::none_of(std::array{"0", "no", "off", "false"}, is);
}

bool shares_receives(bool otherwise) { return is_on("FI_OFI_RXM_USE_SRX", otherwise); }

// rxm has one set of sizes, for whichever provider lies under it.
bool may_use_verbs() {
    const std::string_view request = setting("FI_PROVIDER");
    const bool named = request.find("verbs") != std::string_view::npos;
    return request.empty() || request.starts_with('^') ? !named && !rdma_devices().empty() : named;
}

void add_for_tcp(Variables& defaults) {
    for (const std::string prefix : {"FI_TCP_", "FI_NET_"}) {
        // A send that the kernel refuses would complete from this buffer, and then be stranded.
        defaults.emplace_back(prefix + "STAGING_SBUF_SIZE", "0");
        defaults.emplace_back(prefix + "RX_SIZE", "1024");
    }
    // Later versions keep a thousand buffers of this size for messages that find no receive.
    defaults.emplace_back("FI_TCP_MAX_RX_SIZE", "1024");
    // In 1.17 the better TCP provider is called "net", which few users know.
    for (const std::string name : {"IFACE", "PORT_LOW_RANGE", "PORT_HIGH_RANGE"}) {
        if (const auto value = setting(("FI_TCP_" + name).c_str()); !value.empty()) {
            defaults.emplace_back("FI_NET_" + name, value);
        }
    }
    // A bulk transfer finds its receive posted, and so needs no rendezvous. It must not have one
    // over 1.17's TCP, where closing a connection midway through the read crashes rxm.
    if (rxm_receives_in_place()) {
        defaults.emplace_back("FI_OFI_RXM_EAGER_LIMIT", std::to_string(max_bulk));
    }
}

void add_without_verbs(Variables& defaults, uint32_t job_size) {
    // These take an endpoint of rxm's from 85 MiB to 10.
    defaults.emplace_back("FI_OFI_RXM_BUFFER_SIZE", "4096");
    defaults.emplace_back("FI_OFI_RXM_MSG_RX_SIZE", "128");

    // rxm and cxi size a queue by this.
    constexpr uint32_t assumed_universe = 256;
    constexpr uint32_t max_universe = 16384;
    if (job_size > assumed_universe) {
        defaults.emplace_back("FI_UNIVERSE_SIZE", std::to_string(std::min(job_size, max_universe)));
    }
}

void add_for_verbs(Variables& defaults, uint32_t job_size, size_t lock_limit) {
    // Otherwise each connection pins more buffers. rxm also posts one of them to a connection that
    // it has freed, if that closes with a message unread.
    const bool shared = shares_receives(std::ranges::all_of(rdma_devices(), can_share_receives));
    const VerbsQueues queues = VerbsQueues::plan(shared, job_size, lock_limit);
    const size_t universe = as_set(queues).universe_for(job_size);
    if (shared) {
        defaults.emplace_back("FI_OFI_RXM_USE_SRX", "1");
        // A send that finds the queue empty is repeated after 0.08 ms, in place of 0.64.
        defaults.emplace_back("FI_VERBS_MIN_RNR_TIMER", "6");
    }
    defaults.emplace_back("FI_OFI_RXM_BUFFER_SIZE", std::to_string(queues.buffer));
    defaults.emplace_back("FI_OFI_RXM_MSG_RX_SIZE", std::to_string(queues.receives));
    defaults.emplace_back("FI_OFI_RXM_MSG_TX_SIZE", std::to_string(queues.sends));
    defaults.emplace_back("FI_UNIVERSE_SIZE", std::to_string(universe));
}

}  // namespace

Variables default_settings(uint32_t job_size, size_t lock_limit) {
    Variables defaults;
    add_for_tcp(defaults);
    if (may_use_verbs()) {
        add_for_verbs(defaults, job_size, lock_limit);
    } else {
        add_without_verbs(defaults, job_size);
    }
    // In microseconds. A first contact waits for this several times.
    defaults.emplace_back("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");

    // Without a limit, libfabric bounds a cache by its count and by a core's share of the memory.
    if (lock_limit != no_lock_limit) {
        for (const char* name : {"FI_MR_CACHE_MAX_SIZE", "FI_EFA_MR_MAX_CACHED_SIZE"}) {
            defaults.emplace_back(name, std::to_string(LockBudget::cache_size(lock_limit)));
        }
    }
    // psm3 would look at its sockets only in every 20th poll, and a sleeper polls seldom.
    defaults.emplace_back("PSM3_TCP_SKIPPOLL_COUNT", "0:0");
    // Before Linux 5.13, EFA otherwise aborts a process that forks. With huge pages, it aborts at
    // this setting.
    if (!is_on("FI_EFA_USE_HUGE_PAGE", false)) {
        defaults.emplace_back("FI_EFA_FORK_SAFE", "1");
    }
    // Messages that find no receive fill the NIC's event queue too, and an overflow is fatal. Early
    // versions of cxi have a far smaller default.
    defaults.emplace_back("FI_CXI_DEFAULT_CQ_SIZE", "131072");
    return defaults;
}

VerbsQueues rxm_queues_in_force() {
    return as_set({.shared = shares_receives(false),
                   .buffer = 16384,
                   .receives = 128,
                   .sends = 128,
                   .universe = 1024});
}

}  // namespace methane::netmod::ofi
