#include "ch4/bootstrap/startup.hpp"

#include <algorithm>

#include "base/platform/random.hpp"
#include "ch4/shm/posix/yama.hpp"

namespace methane {

JobParameters::JobParameters(const Job& job, const Configuration& configuration)
    : id{random_key(), random_key()}, inquiry_secret(random_key()), agreement(configuration) {
    // Each VCI has connections of its own, and descriptors are scarce in a large job.
    if (const Settings& settings = configuration.settings; job.threaded && !job.on_one_node()) {
        const uint64_t automatic = job.size <= 64 ? 4 : job.size <= 128 ? 2 : 1;
        const uint64_t wanted = settings.net_vcis != 0 ? settings.net_vcis : automatic;
        network_vcis = static_cast<uint32_t>(std::min(wanted, settings.vcis));
    }
}

JobParameters join_job(const Job& job, const Machine& machine, const Configuration& configuration,
                       shm::Node& node) {
    JobParameters parameters(job, configuration);
    if (!job.on_one_node()) {
        check_host(job.share(&parameters, sizeof parameters, true));
    }
    const Settings& settings = configuration.settings;
    const auto ranks = static_cast<uint32_t>(job.local_peers.size());
    if (settings.single_copy != 0 && ranks > 1) {
        shm::admit_launcher();
    }
    const auto vcis = static_cast<uint32_t>(job.threaded ? settings.vcis : 1);
    const shm::Geometry wanted{.ranks = ranks,
                               .vcis = std::max(vcis, parameters.network_vcis),
                               .rings = std::min(static_cast<uint32_t>(settings.shm_rings), ranks),
                               .bulk_preference = BulkPreference(settings.shm_bulk_path)};
    // The parameters ride on the node's broadcast, which saves a one-node job a second one.
    const auto broadcast = [&](Bytes bytes) {
        std::vector<std::byte> both(bytes.begin(), bytes.end());
        append(both, bytes_of(parameters));
        check_host(job.share(both.data(), static_cast<int>(both.size()), false));
        std::memcpy(bytes.data(), both.data(), bytes.size());
        std::memcpy(static_cast<void*>(&parameters), &both[bytes.size()], sizeof parameters);
    };
    node.join(machine, job.local_peers, job.local_rank, wanted, broadcast, settings.shm_dir);
    parameters.agreement.check(configuration, job.rank, job.on_one_node());
    return parameters;
}

}  // namespace methane
