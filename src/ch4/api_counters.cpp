// The C functions for counters.
#include "ch4/api.hpp"
#include "ch4/counters.h"
#include "ch4/statistics.hpp"

using namespace methane;

namespace {

// Not destroyed at exit, where a program that uses only sessions still has to write it.
StatisticsFile* statistics_file;

void add(methane_volume& sum, const methane_volume& part) {
    sum = {sum.messages + part.messages, sum.bytes + part.bytes};
}

void add(methane_traffic& sum, const methane_traffic& part) {
    add(sum.eager, part.eager);
    add(sum.rendezvous, part.rendezvous);
    add(sum.streamed, part.streamed);
    sum.throttled += part.throttled;
    sum.retries += part.retries;
}

void add(methane_depth& sum, const auto& queue) {
    sum = {sum.now + queue.size(), std::max<uint64_t>(sum.peak, queue.peak())};
}

}  // namespace

methane_counts methane_count() {
    methane_counts counts{};
    if (device == nullptr) {
        return counts;
    }
    Progress& progress = device->progress();
    counts.sleeps = progress.sleeps();
    for (const auto& vci : progress.vcis()) {
        vci->inspect([&](Messenger& messenger, const shm::Channel& shm) {
            add(counts.shm, shm.traffic);
            counts.shm_packets_received += shm.packets_received();
            counts.packets_dropped += messenger.dropped_packets();
            add(counts.posted, messenger.posted());
            add(counts.unexpected, messenger.unexpected());
        });
        if (const netmod::Network* network = vci->network()) {
            add(counts.net, network->traffic);
            counts.net_packets_received += network->packets_received();
            counts.net_frames_dropped += network->frames_dropped();
        }
    }
    return counts;
}

methane_error methane_open_statistics(bool spawned) {
    return guarded([&] {
        if (!device->settings().stats.empty()) {
            statistics_file = new StatisticsFile(*device, spawned);
        }
    });
}

methane_error methane_write_statistics(const methane_statistic* statistics, int count) {
    return guarded([&] {
        if (const std::unique_ptr<StatisticsFile> file{std::exchange(statistics_file, nullptr)}) {
            file->write({statistics, static_cast<size_t>(count)});
        }
    });
}
