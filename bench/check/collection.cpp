#include "collection.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace methane::tools::check {
namespace {

// There is at least one sample. Of two in the middle, the better counts, so that a bad one stands
// out even among two.
Spread spread_of(std::vector<Sample>& samples, const Cluster& cluster) {
    std::ranges::sort(samples, {}, &Sample::value);
    const bool higher_is_better = samples.front().figure == Figure::bandwidth;
    const Sample& worst = higher_is_better ? samples.front() : samples.back();
    const size_t middle = (samples.size() - (higher_is_better ? 0 : 1)) / 2;
    uint64_t sum = 0;
    for (const Sample& sample : samples) {
        sum += sample.value;
    }
    const std::string partner = worst.partner < 0 ? "" : " with " + cluster.name_of(worst.partner);
    return {samples.size(),
            samples.front().value,
            samples[middle].value,
            samples.back().value,
            sum,
            cluster.name_of(worst.rank) + partner};
}

}  // namespace

std::vector<NodeKind> collect_node_kinds(const Cluster& cluster, const Host& own) {
    std::map<size_t, Host> hosts;
    int rank = 0;
    for (const std::string& line : split_words(cluster.gather(own.pack() + "\n"), "\n")) {
        const Host host = Host::unpack(line);
        hosts.try_emplace(cluster.node_of(rank++), host).first->second.merge(host);
    }
    std::vector<NodeKind> kinds;
    for (const auto& [node, host] : hosts) {
        auto kind = std::ranges::find(kinds, host, &NodeKind::host);
        kind = kind == kinds.end() ? kinds.insert(kind, {host, {}}) : kind;
        kind->names.push_back(cluster.hosts()[node]);
    }
    return kinds;
}

StepResult collect_findings(Cluster& cluster) {
    const Findings& own = cluster.findings();
    const std::string fault = own.fault();
    StepResult result;
    result.faults = split_words(
        cluster.gather(fault.empty() ? "" : cluster.name_of(cluster.rank()) + " " + fault + "\n"),
        "\n");

    const std::string bytes = cluster.gather(
        {reinterpret_cast<const char*>(own.samples.data()), own.samples.size() * sizeof(Sample)});
    std::map<Figure, std::vector<Sample>> by_figure;
    for (size_t start = 0; start + sizeof(Sample) <= bytes.size(); start += sizeof(Sample)) {
        Sample sample{};
        std::memcpy(&sample, &bytes[start], sizeof sample);
        if (sample.figure > Figure::pinned) {
            throw_error(METHANE_SYSTEM, "the results were damaged on their way to rank 0");
        }
        by_figure[sample.figure].push_back(sample);
    }
    for (auto& [figure, samples] : by_figure) {
        result.figures[figure] = spread_of(samples, cluster);
    }
    return result;
}

}  // namespace methane::tools::check
