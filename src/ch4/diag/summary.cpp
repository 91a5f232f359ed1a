#include "ch4/diag/summary.hpp"

#include <unistd.h>

#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/diag/network_in_use.h"

namespace methane {
namespace {

// Those that do not have their default: from overrides, or from all other sources.
void log_settings(const Configuration& configuration, bool overridden) {
    using enum Configuration::Source;
    for (const auto& [setting, source] : configuration.sources) {
        if (overridden == (source == netmod_override || source == provider_override)) {
            METHANE_LOG(bootstrap, info, "%s=%s (%s)", setting->name,
                        setting->show(configuration.settings).c_str(),
                        configuration.source_name(*setting));
        }
    }
}

std::string single_copy(const Settings& settings, const shm::Node& node) {
    const shm::Identity& neighbour = node.rank(1).identity;
    std::string obstacle;
    if (settings.single_copy == 0) {
        obstacle = "METHANE_SINGLE_COPY is off";
    } else if ((neighbour.under_memcheck | node.rank(0).identity.under_memcheck) != 0) {
        obstacle = "valgrind's memcheck would not see the copies";
    } else if (neighbour.pid_namespace == 0 ||
               neighbour.pid_namespace != node.rank(0).identity.pid_namespace) {
        obstacle = "the ranks are not known to share a PID namespace";
    } else {
        obstacle = why_no_single_copy(neighbour.pid);
    }
    return obstacle.empty() ? "with single copy" : "without single copy (" + obstacle + ")";
}

}  // namespace

void summarize_process(const Job& job, const Configuration& configuration) {
    METHANE_LOG(bootstrap, info, "Methane %s starts in process %d, %s MPI_THREAD_MULTIPLE",
                built_version().c_str(), getpid(), job.threaded ? "with" : "without");
    log_settings(configuration, false);
}

void summarize_job(const Job& job, const Settings& settings, const shm::Node& node) {
    const size_t ranks = job.local_peers.size();
    const auto layout = [&] {
        const size_t nodes = std::set(job.node_of, job.node_of + job.size).size();
        return count_of(job.size, "rank") + " on " + count_of(nodes, "node") + "; rank " +
               std::to_string(job.rank) + "'s node has " + count_of(ranks, "rank") + " on " +
               count_of(node.cores(), "usable core") +
               (ranks > node.cores() ? ", and is oversubscribed" : "");
    };
    METHANE_LOG(bootstrap, info, "%s", layout().c_str());
    if (settings.verbose != 0 && job.rank == 0) {
        say(layout());
        if (ranks > 1) {
            say("within the node: shared memory, " + single_copy(settings, node));
        }
    }
}

void summarize_network(const Job& job, const Configuration& configuration,
                       const std::string& description) {
    methane_note_network(description.c_str());
    METHANE_LOG(bootstrap, info, "%s", description.c_str());
    log_settings(configuration, true);
    if (configuration.settings.verbose != 0 && job.rank == 0) {
        say(description);
    }
}

}  // namespace methane
