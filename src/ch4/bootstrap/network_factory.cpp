#include "ch4/bootstrap/network_factory.hpp"

#include <algorithm>

#include "base/assert.hpp"
#include "base/log.hpp"
#include "ch4/config/build.hpp"
#include "ch4/diag/summary.hpp"
#include "ch4/netmod/loader.hpp"

namespace methane {
namespace {

// A business card has to fit a link's first frame, and the room that `Job::card_of` has.
std::unique_ptr<netmod::Channel> open_usable_channel(netmod::Netmod& netmod,
                                                     netmod::Purpose purpose) {
    constexpr size_t max_address = 4096;
    constexpr size_t rest_of_frame = 512;  // The header, the host's name and so on.
    std::unique_ptr<netmod::Channel> channel = netmod::open_channel(netmod, purpose);
    const size_t size = channel->address().size();
    const size_t limit = std::min(max_address, netmod.limits().frame - rest_of_frame);
    if (size > limit) {
        throw_error(
            METHANE_UNSUPPORTED,
            "this process's network address has " + std::to_string(size) +
                " bytes, and the limit is " + std::to_string(limit) +
                "; choose fewer devices or transports, as with UCX_NET_DEVICES and UCX_TLS");
    }
    return channel;
}

// The one, if any, that demands the netmod's own one-sided operations.
const char* setting_for_one_sided(const Settings& settings) {
    if (static_cast<Atomicity>(settings.rma_atomicity) == Atomicity::network) {
        return "METHANE_RMA_ATOMICITY=network";
    }
    const bool native = static_cast<RmaPath>(settings.rma_path) == RmaPath::native;
    return native ? "METHANE_RMA_PATH=native" : nullptr;
}

}  // namespace

NetworkFactory::NetworkFactory(const Job& job, const Configuration& configuration,
                               Directory& directory, failure::Detector& detector,
                               Progress& progress, std::unique_ptr<netmod::Netmod> netmod)
    : job_(job),
      directory_(directory),
      detector_(detector),
      progress_(progress),
      configuration_(configuration),
      netmod_(std::move(netmod)) {}

Settings NetworkFactory::settings() {
    const std::lock_guard lock(mutex_);
    return configuration_.settings;
}

void NetworkFactory::load_netmod() {
    if (built_netmods().empty()) {
        throw_error(METHANE_UNSUPPORTED,
                    "this build has no netmod, so a job must run on one node and cannot spawn or "
                    "connect; configure with --with-netmod=ofi or ucx");
    }
    const Settings& settings = configuration_.settings;
    name_ = built_netmods()[settings.netmod];
    const auto node_size = static_cast<uint32_t>(job_.local_peers.size());
    netmod_ =
        netmod::load(name_, netmod::options_for(settings, job_.size, job_.local_rank, node_size));
}

void NetworkFactory::start_detector() {
    const Settings& settings = configuration_.settings;
    // Whoever has raised the limit on first contacts, for a slow network, needs as long later on.
    const bool unlimited = settings.peer_timeout == 0 || settings.connect_timeout == 0;
    const std::chrono::seconds limit(std::max(settings.peer_timeout, settings.connect_timeout));
    const std::string& interface = settings.detector_interface;
    detector_.listen({{job_.node_of, static_cast<size_t>(job_.size)},
                      interface.empty() ? netmod_->ip_interface() : interface,
                      unlimited ? Duration() : limit});
    if (job_.on_one_node()) {
        detector_.start();
    }
}

net::Network& NetworkFactory::open(uint32_t vci) {
    const std::lock_guard lock(mutex_);
    Vci& owner = progress_.vci(vci);
    if (owner.network() != nullptr) {
        return *owner.network();
    }
    METHANE_ASSERT(vci == 0 || progress_.network() != nullptr, "later VCIs find peers through it");
    if (!netmod_) {
        load_netmod();
    }
    std::unique_ptr<netmod::Channel> channel;
    try {
        channel = open_usable_channel(*netmod_, netmod::Purpose::messages);
    } catch (const Error& error) {
        if (vci == 0) {
            throw_error(error.code(), name_ + " netmod: " + error.what());
        }
        METHANE_LOG(net, warn, "VCI %u shares the first channel: %s", vci, error.what());
    }
    if (vci == 0) {
        configuration_ = configuration_.on_network(name_, netmod_->providers());
        summarize_network(job_, configuration_,
                          name_ + " netmod: " + netmod_->description().data());
        start_detector();
    }
    auto plan = setup([this] { progress_.thread().call(); }, netmod::Purpose::messages);
    plan.vci = static_cast<net::VciIndex>(vci);
    plan.first = progress_.network();
    plan.wake_sleepers = [this] { progress_.announce(news::work); };
    if (!channel) {
        channel = plan.first->share_channel(plan);
    }
    progress_.vcis().attach(owner, std::make_unique<net::Network>(std::move(channel), directory_,
                                                                  detector_, std::move(plan)));
    // New connections must be answered while the program computes.
    progress_.thread().call_periodically();
    METHANE_LOG(bootstrap, debug, "VCI %u has opened its network", vci);
    return *owner.network();
}

std::unique_ptr<net::Network> NetworkFactory::open_for_windows(
    std::function<void()> call_progress_thread) {
    open();
    const std::lock_guard lock(mutex_);
    std::unique_ptr<netmod::Channel> channel;
    try {
        channel = open_usable_channel(*netmod_, netmod::Purpose::windows);
    } catch (const Error& error) {
        if (const char* setting = setting_for_one_sided(configuration_.settings)) {
            throw_error(error.code(),
                        setting + std::string(" needs a channel for windows: ") + error.what());
        }
        METHANE_LOG(net, warn, "windows share the first channel, and use messages: %s",
                    error.what());
        return nullptr;
    }
    return std::make_unique<net::Network>(
        std::move(channel), directory_, detector_,
        setup(std::move(call_progress_thread), netmod::Purpose::windows));
}

std::unique_ptr<net::Network> NetworkFactory::share_for_windows(
    std::function<void()> call_progress_thread) {
    net::Network& first = open();
    const std::lock_guard lock(mutex_);
    const net::Setup plan = setup(std::move(call_progress_thread), netmod::Purpose::windows);
    return std::make_unique<net::Network>(first.share_channel(plan), directory_, detector_, plan);
}

net::Setup NetworkFactory::setup(std::function<void()> call_progress_thread,
                                 netmod::Purpose purpose) const {
    const Settings& settings = configuration_.settings;
    return {name_,
            netmod_->description().data(),
            netmod::limits_of(*netmod_, settings),
            std::chrono::seconds(settings.connect_timeout),
            std::move(call_progress_thread),
            purpose,
            settings.net_batch_limit,
            settings.net_frames};
}

// The detector connects before the host's last barrier, while every rank is certain to be alive.
// So it can tell a refusal by a firewall from one by a dead rank's kernel.
void NetworkFactory::publish_address() {
    job_.publish_card(open().business_card());
    detector_.start();
}

// The sender's communicator may be ready long before this rank's program makes its own. A request
// is kept until its network can be opened.
void NetworkFactory::answer_address_requests(uint32_t vcis) try {
    net::Network& first = *progress_.network();
    for (net::AddressRequest& request : first.take_address_requests()) {
        try {
            if (request.vci != 0 && request.vci < vcis) {
                open(request.vci).answer_address_request(request.card);
            }
        } catch (const Error& error) {
            METHANE_LOG(bootstrap, trace, "a peer waits for a VCI's address: %s", error.what());
            first.keep_address_request(std::move(request));
        }
    }
} catch (const std::bad_alloc&) {
    fatal("ran out of memory for a connection from another node");
}

}  // namespace methane
