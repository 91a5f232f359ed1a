// A UCP context on the right devices, with UCX tuned to it.
#pragma once

#include <optional>

#include "ch4/netmod/ucx/handles.hpp"
#include "ch4/netmod/ucx/log_capture.hpp"
#include "ch4/netmod/ucx/registrar.hpp"

namespace methane::netmod::ucx {

class Context {
public:
    Context(const Options& options, Purpose purpose);
    ~Context();

    // Leaves a worker, never polled again, to the end of the process, and the context with it.
    void abandon(WorkerHandle worker);

    [[nodiscard]] ucp_context_h get() const { return handle_.get(); }
    [[nodiscard]] Purpose purpose() const { return purpose_; }
    [[nodiscard]] bool needs_atomics() const { return needs_atomics_; }
    [[nodiscard]] bool only_tcp() const { return only_tcp_; }
    // Whether the NIC itself puts and gets. Otherwise UCX emulates those with messages.
    [[nodiscard]] bool has_reads() const { return has_reads_; }
    [[nodiscard]] bool has_wakeups() const { return has_wakeups_; }
    [[nodiscard]] const Limits& limits() const { return limits_; }
    [[nodiscard]] Registrar& registrar() { return *registrar_; }
    // The version, the transports and the devices.
    [[nodiscard]] const std::string& description() const { return description_; }
    // Between commas.
    [[nodiscard]] const std::string& transports() const { return transports_; }
    // That of the first TCP transport, if there is one.
    [[nodiscard]] const std::string& ip_interface() const { return ip_interface_; }

private:
    const Purpose purpose_;
    const bool needs_atomics_;
    LogCapture log_capture_;
    ContextHandle handle_;
    std::atomic<bool> has_abandoned_worker_ = false;
    std::optional<Registrar> registrar_;
    bool only_tcp_ = false;
    bool has_reads_ = false;
    bool has_wakeups_ = true;
    Limits limits_{};
    std::string description_;
    std::string transports_;
    std::string ip_interface_;
};

// Tells of every transport and device, and why a context would pass it over.
void explain_choice(const Options& options, Survey& survey);

}  // namespace methane::netmod::ucx
