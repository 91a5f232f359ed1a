#include "ch4/netmod/loader.hpp"

#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "ch4/modules.hpp"

#ifndef METHANE_NETMODS
#define METHANE_NETMODS ""
#endif

namespace methane::netmod {
namespace {

// Both libraries, or ones that they load, take over signal handlers that belong to the program.
class SignalKeeper {
public:
    SignalKeeper() {
        // A user who asks UCX for backtraces wants its handlers.
        const char* handling = std::getenv("UCX_HANDLE_ERRORS");
        wanted_ = handling != nullptr && std::string_view(handling) != "none";
        for (int signal = 1; signal < SIGSYS; ++signal) {
            sigaction(signal, nullptr, &before_[signal]);
        }
    }
    SignalKeeper(const SignalKeeper&) = delete;
    SignalKeeper& operator=(const SignalKeeper&) = delete;
    ~SignalKeeper() {
        for (int signal = 1; signal < SIGSYS && !wanted_; ++signal) {
            struct sigaction now {};
            if (sigaction(signal, nullptr, &now) == 0 &&
                now.sa_handler != before_[signal].sa_handler) {
                sigaction(signal, &before_[signal], nullptr);
            }
        }
    }

private:
    std::array<struct sigaction, SIGSYS> before_{};
    bool wanted_;
};

Status find(const std::string& name, const Module*& module) {
    const void* entry = nullptr;
    Status status = load_module("netmod-" + name, "methane_netmod", interface_version, entry);
    module = static_cast<const Module*>(entry);
    return status;
}

}  // namespace

std::vector<std::string> built() { return split_words(METHANE_NETMODS); }

Status check_descriptors() {
    std::array<Descriptor, 16> trials;
    for (Descriptor& trial : trials) {
        trial = Descriptor(eventfd(0, EFD_CLOEXEC));
        if (!trial.valid() && errno == EMFILE) {
            return {METHANE_SYSTEM, "too many open files for the netmod (see ulimit -n)"};
        }
    }
    return {};
}

Status open_channel(Netmod& netmod, Purpose purpose, std::unique_ptr<Channel>& channel) {
    if (Status status = check_descriptors(); !status.ok()) {
        return status;
    }
    const SignalKeeper keeper;
    Text error{};
    channel.reset(netmod.open_channel(purpose, error));
    return channel ? Status() : Status(METHANE_SYSTEM, error.data());
}

Status load(const std::string& name, const Options& options, std::unique_ptr<Netmod>& netmod) {
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("UCX_HANDLE_ERRORS", "none", 0);
    setenv("UCX_DEBUG_SIGNO", "0", 0);
    if (Status status = check_descriptors(); !status.ok()) {
        return status;
    }
    const SignalKeeper keeper;
    const Module* module = nullptr;
    if (Status status = find(name, module); !status.ok()) {
        return status;
    }
    Text error{};
    netmod.reset(module->open(options, error));
    return netmod ? Status() : Status(METHANE_SYSTEM, name + " netmod: " + error.data());
}

void survey(const std::string& name, const Options& options, Survey& listener) {
    if (const Module* module = nullptr; find(name, module).ok() && module->survey != nullptr) {
        module->survey(options, listener);
    }
}

Options options_for(const Settings& settings, uint32_t job_size, uint32_t node_rank) {
    return {job_size, node_rank,
            static_cast<Atomicity>(settings.rma_atomicity) == Atomicity::network, distance_to_nic};
}

Limits limits_of(const Netmod& netmod, const Settings& settings) {
    Limits limits = netmod.limits();
    if (settings.net_eager_limit != Settings::automatic) {
        limits.eager = settings.net_eager_limit;
    }
    return limits;
}

}  // namespace methane::netmod
