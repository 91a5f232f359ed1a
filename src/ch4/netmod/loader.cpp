#include "ch4/netmod/loader.hpp"

#include <sys/eventfd.h>

#include <cerrno>

#include "base/platform/descriptor.hpp"
#include "base/platform/environment.hpp"
#include "base/platform/modules.hpp"
#include "ch4/netmod/signal_keeper.hpp"

namespace methane::netmod {
namespace {

const Module& find(const std::string& name) {
    // The libraries read these as they load.
    const EnvironmentDefaults no_handlers(
        {{"IPATH_NO_BACKTRACE", "1"}, {"UCX_HANDLE_ERRORS", "none"}, {"UCX_DEBUG_SIGNO", "0"}});
    return *static_cast<const Module*>(
        load_module("netmod-" + name, "methane_netmod", interface_version));
}

void require_descriptors() {
    if (lacks_descriptors()) {
        throw_error(METHANE_SYSTEM, no_descriptors);
    }
}

void write_log(log::Level level, const char* line) noexcept {
    if (log::enabled(log::Area::net, level)) {
        log::write(log::Area::net, level, "%s", line);
    }
}

}  // namespace

bool lacks_descriptors() {
    std::array<Descriptor, 16> trials;
    return std::ranges::any_of(trials, [](Descriptor& trial) {
        trial = Descriptor(eventfd(0, EFD_CLOEXEC));
        return !trial.valid() && errno == EMFILE;
    });
}

std::unique_ptr<Channel> open_channel(Netmod& netmod, Purpose purpose) {
    require_descriptors();
    const SignalKeeper keeper;
    Text error{};
    std::unique_ptr<Channel> channel(netmod.open_channel(purpose, error));
    if (!channel) {
        throw_error(METHANE_SYSTEM, error.data());
    }
    return channel;
}

std::unique_ptr<Netmod> load(const std::string& name, const Options& options) {
    require_descriptors();
    const SignalKeeper keeper;
    Text error{};
    std::unique_ptr<Netmod> netmod(find(name).open(options, error));
    if (!netmod) {
        throw_error(METHANE_SYSTEM, name + " netmod: " + error.data());
    }
    return netmod;
}

void survey(const std::string& name, const Options& options, Survey& listener) try {
    if (const Module& module = find(name); module.survey != nullptr) {
        module.survey(options, listener);
    }
} catch (const Error&) {
    // `load` has given the reason.
}

Options options_for(const Settings& settings, uint32_t job_size, uint32_t node_rank,
                    uint32_t node_size) {
    const bool atomics = static_cast<Atomicity>(settings.rma_atomicity) == Atomicity::network;
    return {job_size, node_rank, atomics, distance_to_nic, write_log, node_size};
}

Limits limits_of(const Netmod& netmod, const Settings& settings) {
    Limits limits = netmod.limits();
    if (settings.net_eager_limit != Settings::automatic) {
        limits.eager = settings.net_eager_limit;
    }
    return limits;
}

}  // namespace methane::netmod
