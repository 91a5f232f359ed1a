// The program behind maint/simulate: a row for each collective and size.
#include <malloc.h>
#include <sys/prctl.h>

#include <cinttypes>
#include <cstdio>

#include "simulator/bound.hpp"
#include "simulator/options.hpp"
#include "simulator/sampled_data.hpp"
#include "simulator/simulation.hpp"

namespace methane::simulator {
namespace {

using namespace coll;

// Of the largest buffers of all ranks together.
constexpr uint64_t max_real_data = uint64_t{64} << 20;
constexpr Kinds block_for_each_rank = allgathers | alltoalls | reduce_scatters | gathers | scatters;

struct Row {
    double time = 0;
    Traffic on_nodes;
    Traffic between_nodes;
    uint64_t max_messages = 0;
    size_t scratch = 0;
};

[[noreturn]] void fail(int rank, const char* what) {
    throw_error(METHANE_SYSTEM, "rank " + std::to_string(rank) + " " + what);
}

// Runs the parts, of which that of rank `late` starts after a delay, and returns when the first and
// the last have ended.
std::pair<double, double> run(Simulation& simulation, std::span<Part* const> parts, int late = 0,
                              double delay = 0) {
    for (Part* part : parts) {
        simulation.start(*part, part->rank == late ? delay : 0);
    }
    simulation.run();
    std::vector<double> ends;
    for (const Part* part : parts) {
        if (!part->end) {
            fail(part->rank, "never finishes");
        }
        part->check([](PeerId /*peer*/) { return std::string(); });
        ends.push_back(*part->end);
    }
    if (simulation.network().unmatched() != 0) {
        throw_error(METHANE_SYSTEM, "a message is never received");
    }
    return {std::ranges::min(ends), std::ranges::max(ends)};
}

Row measure(const Options& options, const Machine& machine, Trace* trace, auto& data,
            const auto& is_right) {
    Simulation simulation(machine, options.model, trace);
    std::vector<Part*> parts(machine.size());
    for (int rank = 0; rank < machine.size(); ++rank) {
        parts[rank] = &simulation.add(rank, data.call(rank), options.selection);
    }
    const Row row{run(simulation, parts).second, simulation.network().on_nodes(),
                  simulation.network().between_nodes(), simulation.max_messages(),
                  simulation.peak_scratch()};
    for (int rank = 0; rank < machine.size(); ++rank) {
        if (!is_right(rank)) {
            fail(rank, "has a wrong result");
        }
    }
    if (data.call(0).kind == METHANE_BARRIER) {
        const double arrival = simulation.now() + 2 * row.time;
        if (run(simulation, parts, machine.size() - 1, 2 * row.time).first < arrival) {
            fail(machine.size() - 1, "is not waited for");
        }
    }
    return row;
}

void print_row(const Options& options, const Machine& machine, const Bounds& bounds, Kind kind,
               uint64_t size) {
    const uint64_t unit = unit_of(Arithmetic::integer_sum);
    const uint64_t blocks = among(kind, block_for_each_rank) ? machine.size() : 1;
    const uint64_t count = size == 0 ? 0 : std::max<uint64_t>(size / blocks / unit, 1);
    const uint64_t block = count * unit;
    const Case chosen{kind, count, options.root};
    const bool real = block * blocks * machine.size() <= max_real_data;
    const Topology topology(machine.nodes);
    const uint64_t agreed = among(kind, allgathers | reduce_scatters) ? block * blocks : block;
    std::printf("%-20s %-10s %9" PRIu64, key_of(kind).c_str(),
                options.selection.choose({kind, agreed, false, topology}).name, block);
    (void)std::fflush(stdout);
    Row row;
    if (real) {
        RealData data(machine, chosen);
        row = measure(options, machine, nullptr, data,
                      [&](int rank) { return data.result(rank) == data.expected(rank); });
    } else {
        SampledData data(machine.size(), chosen);
        row = measure(options, machine, &data.trace(), data,
                      [&](int rank) { return data.is_right(rank); });
    }
    const Bound bound = bounds.of(kind, block);
    std::printf(" %9" PRIu64 " %8" PRIu64 " %12" PRIu64 " %8" PRIu64
                " %9zu %9.1f %9.1f %-7s %5.2f %s\n",
                row.on_nodes.messages, row.between_nodes.messages, row.between_nodes.bytes,
                row.max_messages, row.scratch, row.time / 1000, bound.time / 1000, bound.cause,
                row.time / bound.time,
                kind == METHANE_BARRIER ? "late-rank"
                : real                  ? "all-bytes"
                                        : "samples");
    malloc_trim(0);
}

void simulate(const Options& options) {
    // The ranks' scratch space is mostly address space that is never touched.
    mallopt(M_MMAP_MAX, 0);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    const Model& model = options.model;
    const Machine machine = Machine::regular(options.nodes, options.node_size, options.domains);
    const Bounds bounds(model, options.nodes, options.node_size);
    std::printf(
        "# Simulated: %d nodes of %d ranks. Latency %g ns, on a node %g ns; overhead %g ns;\n"
        "# NIC %g GB/s, copy %g GB/s, combine %g GB/s; eager up to %" PRId64 " bytes.\n",
        options.nodes, options.node_size, model.latency, model.node_latency, model.overhead,
        model.nic_bandwidth, model.copy_bandwidth, model.combine_bandwidth, model.eager_limit);
    std::printf("%-20s %-10s %9s %9s %8s %12s %8s %9s %9s %9s %-7s %5s %s\n", "collective",
                "algorithm", "block", "node_msgs", "net_msgs", "net_bytes", "max_msgs", "scratch",
                "time_us", "bound_us", "set_by", "ratio", "check");
    for (const Kind kind : options.kinds) {
        for (const uint64_t size :
             kind == METHANE_BARRIER ? std::vector<uint64_t>{0} : options.sizes) {
            print_row(options, machine, bounds, kind, size);
        }
    }
}

}  // namespace
}  // namespace methane::simulator

int main(int count, char** arguments) try {
    methane::simulator::simulate(methane::simulator::Options({arguments + 1, arguments + count}));
    return 0;
} catch (const std::exception& failure) {
    (void)std::fprintf(stderr, "simulate: %s\n", failure.what());
    return 1;
}
