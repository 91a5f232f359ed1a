#include "ch4/netmod/loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#ifndef METHANE_NETMODS
#define METHANE_NETMODS ""
#endif

namespace methane::netmod {
namespace {

// Both libraries, or ones that they load, take over signal handlers that belong to the program.
class SignalKeeper {
public:
    SignalKeeper() {
        setenv("IPATH_NO_BACKTRACE", "1", 0);
        setenv("UCX_HANDLE_ERRORS", "none", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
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

std::string library_folder() {
    Dl_info library{};
    const bool found = dladdr(reinterpret_cast<void*>(&built), &library) != 0;
    const std::unique_ptr<char, void (*)(void*)> real(
        found ? realpath(library.dli_fname, nullptr) : nullptr, std::free);
    const std::string path = real ? real.get() : "";
    return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

std::vector<std::string> built() {
    std::vector<std::string> names;
    for (std::string_view list = METHANE_NETMODS; !list.empty();) {
        names.emplace_back(list.substr(0, list.find(',')));
        list.remove_prefix(std::min(names.back().size() + 1, list.size()));
    }
    return names;
}

Status open_channel(Netmod& netmod, Purpose purpose, std::unique_ptr<Channel>& channel) {
    const SignalKeeper keeper;
    Text error{};
    channel.reset(netmod.open_channel(purpose, error));
    return channel ? Status() : Status(METHANE_SYSTEM, error.data());
}

Status load(const std::string& name, const Options& options, std::unique_ptr<Netmod>& netmod,
            std::unique_ptr<Channel>& channel) {
    const SignalKeeper keeper;
    // Never unloaded, since the libraries leave threads and exit handlers behind.
    void* library = dlopen((library_folder() + "methane/netmod-" + name + ".so").c_str(), RTLD_NOW);
    const auto* module =
        static_cast<const Module*>(library == nullptr ? nullptr : dlsym(library, "methane_netmod"));
    if (module == nullptr) {
        return {METHANE_SYSTEM, "cannot load the " + name + " netmod: " + dlerror()};
    }
    if (module->interface_version != interface_version) {
        return {METHANE_SYSTEM, "the " + name + " netmod is from another version of Methane"};
    }
    Text error{};
    netmod.reset(module->open(options, error));
    channel.reset(netmod ? netmod->open_channel(Purpose::messages, error) : nullptr);
    return channel ? Status() : Status(METHANE_SYSTEM, name + " netmod: " + error.data());
}

}  // namespace methane::netmod
