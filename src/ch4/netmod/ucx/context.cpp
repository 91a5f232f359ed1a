#include "ch4/netmod/ucx/context.hpp"

#include <algorithm>
#include <tuple>

#include "ch4/netmod/ucx/tuning.hpp"

namespace methane::netmod::ucx {
namespace {

constexpr size_t kib = 1024;
constexpr size_t gib = kib * kib * kib;

// A send may be pre-posted only if it is certain to go by rendezvous.
Limits tcp_limits() {
    // System calls and round trips cost far more here than copies do.
    return {.frame = 64 * kib,
            .eager = 256 * kib,
            .bulk = gib,
            .prepost = Config::in_environment("RNDV_THRESH") ? SIZE_MAX : kib * kib};
}

// A frame fits one segment of a connected transport, so that UCX need not reassemble it. A read,
// put or get goes in parts of which several can be pinned at once.
Limits rdma_limits(bool reads, const PinPlan& plan) {
    return {.frame = 8 * kib,
            .eager = 16 * kib,
            .bulk = reads ? std::clamp(plan.buffers / 8, 64 * kib, gib) : gib,
            .batch_bursts = false};
}

uint64_t features_for(Purpose purpose, bool reads, bool wakeups) {
    const uint64_t common = UCP_FEATURE_AM | (wakeups ? uint64_t{UCP_FEATURE_WAKEUP} : 0);
    if (purpose == Purpose::windows) {
        return common | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64;
    }
    return common | (reads ? UCP_FEATURE_RMA : UCP_FEATURE_TAG);
}

// Older versions of UCX take the settings of a NIC's memory only from the environment.
ucs_status_t initialize(const Config& config, const Options& options, uint64_t features,
                        Variables variables, ContextHandle& handle) {
    std::ranges::copy(settings_for_fork(), std::back_inserter(variables));
    std::optional<EnvironmentDefaults> environment;
    if (!variables.empty()) {
        environment.emplace(variables);
    }
    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                            UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    parameters.features = features;
    parameters.mt_workers_shared = 1;
    parameters.estimated_num_eps = options.job_size;

    LogCapture::clear();
    ucp_context_h context = nullptr;
    const ucs_status_t status = ucp_init(&parameters, config.get(), &context);
    handle.reset(status == UCS_OK ? context : nullptr);
    return status;
}

// UCX has applied the user's choices, with all their aliases, by the time that it prints lines like
// "#  resource 0  :  md 0  dev 0  flags -- tcp/eth0".
Resources resources_of(ucp_context_h context) {
    Resources resources;
    for (const std::string& line :
         lines_from([&](FILE* to) { ucp_context_print_info(context, to); })) {
        const std::string last_word = line.substr(line.rfind(' ') + 1);
        const size_t slash = last_word.find('/');
        if (line.find(" resource ") != std::string::npos && slash != std::string::npos) {
            resources.push_back({last_word.substr(0, slash), last_word.substr(slash + 1)});
        }
    }
    return resources;
}

// None if UCX cannot start that way.
Resources resources_with(const Config& config, const Options& options) {
    ContextHandle context;
    const bool opened = initialize(config, options, UCP_FEATURE_AM, {}, context) == UCS_OK;
    return opened ? resources_of(context.get()) : Resources();
}

Resources all_resources(const Options& options) {
    Config config;
    config.set("TLS", "all");
    config.set("NET_DEVICES", "all");
    return resources_with(config, options);
}

ContextHandle open_context(const Config& config, const Options& options, uint64_t features,
                           const Variables& variables = {}) {
    ContextHandle context;
    if (const ucs_status_t status = initialize(config, options, features, variables, context)) {
        // UCX's own words for a bad choice would only repeat ours, less clearly.
        const std::string reason =
            status == UCS_ERR_NO_DEVICE ? "" : " " + LogCapture::explain(status) + ".";
        throw module_error(library() + " finds no network with UCX_TLS=" + config.value_of("TLS") +
                           " and UCX_NET_DEVICES=" + config.value_of("NET_DEVICES") + "." + reason +
                           " Available: " + describe(all_resources(options)));
    }
    return context;
}

// Only UCX's newer protocols spread a get over devices. Windows are given one, for their atomics.
size_t rails_for(const Config& config, Purpose purpose) {
    const bool spreads = version_is_at_least(1, 16) && config.value_of("PROTO_ENABLE") == "y";
    return spreads && purpose == Purpose::messages ? max_rails : 1;
}

// Leaves the chosen devices' resources.
void narrow_to_devices(Config& config, Resources& resources, const Options& options,
                       Purpose purpose) {
    const auto devices = choose_devices(resources, options, rails_for(config, purpose));
    std::string list;
    for (const std::string& device : devices) {
        list += (list.empty() ? "" : ",") + device;
    }
    config.set("NET_DEVICES", list);
    std::erase_if(resources, [&](const Resource& resource) {
        return std::ranges::count(devices, resource.device) == 0;
    });
}

}  // namespace

Context::Context(const Options& options, Purpose purpose)
    : purpose_(purpose), needs_atomics_(options.needs_atomics) {
    Config config;
    // The tuning depends on the transports, and only a context can tell which those are.
    Resources resources = resources_of(open_context(config, options, UCP_FEATURE_AM).get());
    if (!resources.empty() && config.value_of("NET_DEVICES") == "all") {
        narrow_to_devices(config, resources, options, purpose);
    }

    only_tcp_ = std::ranges::all_of(resources, &Resource::is_tcp);
    has_reads_ = ucx::has_reads(resources);
    has_wakeups_ = only_tcp_ || std::ranges::none_of(resources, lacks_wakeups);
    PinPlan plan;
    Variables variables;
    if (only_tcp_) {
        limits_ = tcp_limits();
        tune_for_tcp(config, limits_);
    } else {
        plan = plan_pins(lock_limit(), options.job_size, count_rdma_devices(resources));
        limits_ = rdma_limits(has_reads_, plan);
        tune_for_rdma(config, limits_, resources, plan, options.job_size);
        variables = bound_cache(config, plan, purpose, options.node_size);
    }
    config.set_default("ADDRESS_VERSION", "v2");  // The shorter one.
    // UCX's packets name requests by id, not by pointer.
    config.set_default("PROTO_INDIRECT_ID", "on");

    handle_ =
        open_context(config, options, features_for(purpose, has_reads_, has_wakeups_), variables);
    registrar_.emplace(handle_.get(), plan);
    description_ = library() + ", " + describe(resources);
    log_line(log::Level::info, "chose ", description_,
             purpose == Purpose::windows ? ", for windows" : "");
    std::set<std::string> named;
    for (const Resource& resource : resources) {
        if (named.insert(resource.transport).second) {
            transports_ += (transports_.empty() ? "" : ",") + resource.transport;
        }
        if (resource.is_tcp() && ip_interface_.empty()) {
            ip_interface_ = resource.device;
        }
    }
}

Context::~Context() {
    if (has_abandoned_worker_) {
        std::ignore = handle_.release();
    }
}

void Context::abandon(WorkerHandle worker) {
    log_line(log::Level::debug, "leaving a worker open, since a transfer is under way");
    std::ignore = worker.release();
    has_abandoned_worker_ = true;
}

void explain_choice(const Options& options, Survey& survey) {
    const LogCapture quiet;
    Config config;
    const Resources allowed = resources_with(config, options);
    Resources chosen = allowed;
    if (!allowed.empty() && config.value_of("NET_DEVICES") == "all") {
        narrow_to_devices(config, chosen, options, Purpose::messages);
    }
    for (const Resource& resource : all_resources(options)) {
        const char* reason = "";
        if (std::ranges::count(allowed, resource) == 0) {
            reason = "UCX_TLS or UCX_NET_DEVICES leaves it out";
        } else if (std::ranges::count(chosen, resource) == 0) {
            reason = why_behind(*std::ranges::find(allowed, resource.device, &Resource::device),
                                chosen.front());
        }
        survey.add(resource.transport.c_str(), resource.device.c_str(),
                   *reason == '\0' ? Survey::Verdict::chosen : Survey::Verdict::usable, reason);
    }
}

}  // namespace methane::netmod::ucx
