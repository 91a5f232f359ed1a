#include "ch4/netmod/ucx/tuning.hpp"

#include <dlfcn.h>
#include <uct/api/uct.h>

namespace methane::netmod::ucx {
namespace {

// By default each transport of each worker pins thousands of buffers, in one piece.
void size_pools(Config& config, const char* family, unsigned receives, const PinPlan& plan) {
    config.set_verbs_default(family, "RX_QUEUE_LEN", receives);
    for (const char* pool : {"RX_BUFS_GROW", "TX_BUFS_GROW"}) {
        config.set_verbs_default(family, pool, std::min(plan.receives / 4, 64U));
    }
}

void size_connections(Config& config, const PinPlan& plan) {
    size_pools(config, "RC_", plan.receives, plan);
    // Or else each connection, however idle, would keep the buffers of its last 63 sends.
    const bool frees_sends = config.set_verbs_default("RC_", "TX_CQ_MODERATION", 0);
    // UCX spins if a pool that it may grow cannot be pinned. And it may abort if a pool that it may
    // not grow runs dry, so what bounds the pools is the number of sends under way.
    if (plan.limited() && frees_sends && !Config::in_verbs_environment("RC_", "TX_QUEUE_LEN")) {
        // A peer that does not take its frames should leave some for the others.
        const unsigned for_one_peer = std::clamp(plan.sends() / 4, 16U, 128U);
        config.set_verbs_default("RC_", "TX_QUEUE_LEN", for_one_peer);
        config.set_verbs_default("RC_", "TX_CQ_LEN", std::max(plan.sends(), 2 * for_one_peer));
    }
}

// Beside a connected transport, datagrams only set up its connections.
void size_datagrams(Config& config, const PinPlan& plan, bool alone, uint32_t job_size) {
    const unsigned receives = alone ? plan.receives * 2 : std::max(plan.receives / 2, 32U);
    size_pools(config, "UD_", receives, plan);
    // More in flight than a receiver's queue holds would only be dropped. UCX aborts if this pool
    // of sends runs dry, so under a lock limit it is bounded by the windows of all peers.
    const unsigned senders = plan.limited() ? std::max(job_size, 2U) : 2;
    config.set_verbs_default("UD_", "MAX_WINDOW", std::clamp(receives / senders, 4U, 1024U));
}

// From Linux 5.12 on, and in some older kernels of distributions. libibverbs knows how to ask.
bool kernel_copies_pinned_pages() {
    uct_component_h* components = nullptr;
    unsigned count = 0;
    if (access("/sys/class/infiniband_verbs", F_OK) != 0 ||
        uct_query_components(&components, &count) != UCS_OK) {
        return false;
    }
    uct_release_component_list(components);  // UCX has now loaded its own choice of libibverbs.
    const std::unique_ptr<void, Releaser<dlclose>> verbs(
        dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD));
    void* query = verbs ? dlsym(verbs.get(), "ibv_is_fork_initialized") : nullptr;
    constexpr int ibv_fork_unneeded = 2;
    return query != nullptr && reinterpret_cast<int (*)()>(query)() == ibv_fork_unneeded;
}

}  // namespace

void tune_for_tcp(Config& config, const Limits& limits) {
    // UCX 1.13 completes a half-sent zero-copy message twice if the connection breaks, and aborts.
    // Rendezvous takes another path, and still sends straight from the user's buffer.
    config.set_default("ZCOPY_THRESH", "inf");
    // Channels flush a worker only to ask if its sockets have taken everything: keep that local.
    config.set("FLUSH_WORKER_EPS", "n");
    // Or else a connection to a host that has died blocks for minutes.
    config.set_tcp_default("CONN_NB", "y");
    // UCX's own rendezvous buys nothing but fewer copies. Below `limits.prepost`, its price is
    // another round trip.
    config.set_default("RNDV_THRESH", "512K");
    config.set_default("RNDV_SCHEME", "put_zcopy");
    // The two sizes must suit each other, so a user who sets one sets both.
    if (!Config::in_environment("TCP_TX_SEG_SIZE") && !Config::in_environment("TCP_RX_SEG_SIZE")) {
        const std::string segment = std::to_string(limits.frame + 1024);
        config.set_tcp_default("TX_SEG_SIZE", segment);
        config.set_tcp_default("RX_SEG_SIZE", segment);
    }
}

void tune_for_rdma(Config& config, const Limits& limits, const Resources& resources,
                   const PinPlan& plan, uint32_t job_size) {
    config.set("ZCOPY_THRESH", has_reads(resources) ? std::to_string(limits.frame + 1) : "inf");
    // A tagged message finds its receive posted. And while rendezvous is possible, newer versions
    // emulate puts and gets on any NIC that cannot revoke a key.
    config.set("RNDV_THRESH", "inf");
    if (const size_t devices = count_rdma_devices(resources); devices > 1) {
        config.set_default("MAX_RMA_RAILS", std::to_string(std::min(devices, max_rails)));
    }
    const auto has = [&](std::string_view family) {
        return std::ranges::any_of(resources, [&](const Resource& resource) {
            return resource.transport.starts_with(family);
        });
    };
    if (has("rc_") || has("dc_")) {
        size_connections(config, plan);
    }
    // In a job of over 256 ranks UCX would pass over rc, and emulate reads with datagrams.
    if (has("rc_") && !has("dc_") && !Config::in_verbs_environment("RC_", "MAX_NUM_EPS")) {
        config.set("RC_MAX_NUM_EPS", "inf");
    }
    if (has("ud_")) {
        size_datagrams(config, plan, !has_reads(resources), job_size);
    }
    if (has("srd")) {
        size_pools(config, "SRD_", plan.receives, plan);
    }
}

Variables bound_cache(Config& config, const PinPlan& plan, Purpose purpose, uint32_t node_size) {
    const std::string regions = "16384";  // A NIC has room for only so many, for all of its ranks.
    const auto memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    const size_t bytes = std::min(plan.buffers, memory / 2 / std::max(node_size, 1U));
    if (version_is_at_least(1, 16)) {
        config.set_default("RCACHE_MAX_REGIONS", regions);
        config.set_default("RCACHE_MAX_SIZE", std::to_string(bytes));
        return {};
    }
    // Older versions have two caches. The upper one has no bounds, and after a failure it fails for
    // every part of that memory. The lower one also counts the workers' buffers.
    config.set("RCACHE_ENABLE", "n");
    const size_t workers = purpose == Purpose::windows ? 1 : usual_workers - 1;
    return {{"UCX_RCACHE_MAX_REGIONS", regions},
            {"UCX_RCACHE_MAX_SIZE", std::to_string(bytes + workers * plan.worker)}};
}

// UCX would have registered pages left out of a child, which crashes if they are part of its heap.
// That guards the parent's transfers only on kernels that let the two share such pages.
Variables settings_for_fork() {
    static const bool unneeded = !Config::in_environment("FORK_INIT") &&
                                 !Config::in_environment("IB_FORK_INIT") &&
                                 kernel_copies_pinned_pages();
    if (!unneeded) {
        return {};
    }
    // UCX then warns at every fork, even after its last context has closed.
    [[maybe_unused]] static const auto* const quiet = new LogCapture;
    return {{"UCX_IB_FORK_INIT", "n"}};
}

}  // namespace methane::netmod::ucx
