// What a report's findings mean for the site.
#include <set>

#include "base/text.hpp"
#include "report.hpp"

namespace methane::tools::check {
namespace {

using AdviceList = std::vector<Advice>;

void advise_on_hosts(const std::vector<NodeKind>& kinds, AdviceList& advice) {
    const auto add = [&](const char* topic, bool (*applies)(const Host&), const char* text) {
        std::vector<std::string> names;
        for (const NodeKind& kind : kinds) {
            if (applies(kind.host)) {
                names.insert(names.end(), kind.names.begin(), kind.names.end());
            }
        }
        if (!names.empty()) {
            advice.push_back({topic, "On " + some_of(names) + ", " + text});
        }
    };
    add(
        "tcp_beside_rdma",
        [](const Host& host) { return host.uses_sockets() && host.active_devices() > 0; },
        "the job uses TCP although there is an RDMA device. Unset FI_PROVIDER, UCX_TLS and "
        "UCX_NET_DEVICES, or install the device's user-space driver and a libfabric or UCX that "
        "was built for it. `methane-info netmods` there says why it was passed over.");
    add(
        "rdma_not_active",
        [](const Host& host) { return !host.devices.empty() && host.active_devices() == 0; },
        "no port of the RDMA devices is active. Check the cables and the subnet manager.");
    // TCP pins nothing.
    add(
        "lock_limit", [](const Host& host) { return host.lock_limit && host.active_devices() > 0; },
        "`ulimit -l` is finite, so buffers beyond it are copied, and a large job may be unable to "
        "connect. Make it unlimited for the ranks: with memlock in /etc/security/limits.conf, and "
        "under Slurm with LimitMEMLOCK=infinity for slurmd and "
        "PropagateResourceLimitsExcept=MEMLOCK.");
}

void advise_on_differences(const std::vector<NodeKind>& kinds, AdviceList& advice) {
    std::vector<std::string> subjects;
    const auto compare = [&](auto Host::*part, const char* subject) {
        const auto differs = [&](auto& kind) { return kind.host.*part != kinds[0].host.*part; };
        if (std::ranges::any_of(kinds, differs)) {
            subjects.emplace_back(subject);
        }
    };
    compare(&Host::networks, "networks");
    compare(&Host::devices, "RDMA devices");
    compare(&Host::lock_limit, "lock limits");
    compare(&Host::system, "systems");
    compare(&Host::settings, "settings");
    if (!subjects.empty()) {
        advice.push_back({"nodes_differ", "The nodes differ in their " + list_of(subjects, "and") +
                                              ". Unless that is meant, set them up alike."});
    }
}

void advise_on_speed(const Report& report, AdviceList& advice) {
    constexpr uint64_t factor = 3;
    const Spread* latency = report.find(Figure::latency);
    if (latency != nullptr && latency->max > factor * latency->median) {
        advice.push_back({"slow_pair", "The latency of " + latency->worst +
                                           " is over three times the median. Look for a bad link "
                                           "or other work on those nodes."});
    }
    const Spread* bandwidth = report.find(Figure::bandwidth);
    if (bandwidth != nullptr && factor * bandwidth->min < bandwidth->median) {
        advice.push_back({"slow_pair", "The bandwidth of " + bandwidth->worst +
                                           " is under a third of the median. Look for a bad link "
                                           "or other work on those nodes."});
    }
    // No site can change that many providers cannot register read-only memory, nor that a message
    // of over 1 GiB goes in packets where there are no remote reads.
    const auto falls_back = [](const StepResult& step) {
        const auto found = step.figures.find(Figure::fallbacks);
        const bool expected = step.name == "read-only" || step.name == "huge";
        return !expected && found != step.figures.end() && found->second.sum > 0;
    };
    if (std::ranges::any_of(report.steps, falls_back)) {
        advice.push_back({"fallbacks",
                          "Long messages fell back to packets, which costs two copies. The usual "
                          "cause is the lock limit, and METHANE_LOG=net gives the reason."});
    }
}

void advise_on_sleep(const Report& report, AdviceList& advice) {
    constexpr uint64_t max_idle_ppm = 100'000;
    constexpr uint64_t max_late_ns = 2'000'000;  // A tenth of the pause.
    if (const Spread* cpu = report.find(Figure::idle_cpu); cpu && cpu->median > max_idle_ppm) {
        advice.push_back(
            {"busy_while_idle",
             "A rank that waits uses " + show(cpu->median, Unit::parts_per_million) +
                 " of a core. If METHANE_SPIN_US is set, lower it. Otherwise the "
                 "provider keeps it busy, which Methane's developers should hear of."});
    }
    const Spread* late = report.find(Figure::late_after_20ms);
    if (late != nullptr && late->median > max_late_ns) {
        advice.push_back(
            {"late_wake_up", "After a pause of 20 ms, a message is " +
                                 show(late->median, Unit::nanoseconds) +
                                 " late. Unless other work took the cores, the provider is slow to "
                                 "wake a rank, and a higher METHANE_SPIN_US keeps ranks awake."});
    }
}

void advise_on_steps(const Report& report, AdviceList& advice) {
    const auto step = std::ranges::find_if(
        report.steps, [](const StepResult& one) { return one.verdict >= Verdict::failed; });
    if (step == report.steps.end()) {
        return;
    }
    if (step->name == "start" || step->name == "connect") {
        advice.push_back({"no_connection",
                          "Compare `methane-info netmods` on the nodes, which must choose the same "
                          "network, and look for a firewall between them. METHANE_LOG=info,net has "
                          "each rank say what it tries."});
    } else {
        advice.push_back(
            {"step_failed", "Run `methane-check " + step->name +
                                "` with METHANE_LOG=debug, and send all of its output to Methane's "
                                "developers. Another METHANE_NETMOD may work meanwhile."});
    }
    if (report.verdict() == Verdict::timed_out) {
        advice.push_back({"time_limit",
                          "Other ranks that were held up, or had an error, say so on standard "
                          "error. If the machine is only slow, raise --time-limit."});
    }
}

}  // namespace

std::vector<Advice> advice_on(const Report& report) {
    AdviceList advice;
    if (report.nodes == 1) {
        advice.push_back({"one_node",
                          "Launch it on two nodes or more, as with `mpiexec -hosts a,b -n 2 "
                          "methane-check` or `srun --mpi=pmix -N 2 methane-check`. To try the "
                          "netmod on this machine alone, run `MPIR_CVAR_NOLOCAL=1 mpiexec -n 2 "
                          "methane-check`."});
        return advice;
    }
    advise_on_steps(report, advice);
    advise_on_hosts(report.kinds.empty() ? std::vector{report.own} : report.kinds, advice);
    advise_on_differences(report.kinds, advice);
    advise_on_speed(report, advice);
    advise_on_sleep(report, advice);
    std::set<std::string> hosts;
    for (const NodeKind& kind : report.kinds) {
        hosts.insert(kind.names.begin(), kind.names.end());
    }
    if (hosts.size() == 1) {
        advice.push_back({"one_host",
                          "All nodes have the same host name. If they are faked on one machine, "
                          "these figures say nothing of a network: launch it on several."});
    }
    return advice;
}

}  // namespace methane::tools::check
