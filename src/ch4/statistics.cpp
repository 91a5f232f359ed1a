#include "ch4/statistics.hpp"

#include <unistd.h>

#include <cstring>

#include "ch4/json/value.hpp"

namespace methane {
namespace {

constexpr uint64_t format_version = 1;
constexpr int tag = 1;  // The final barrier's is 0.

// A row is a rank's number, and then its values.
json::Value document(const Device& device, std::span<const methane_statistic> statistics,
                     std::span<const uint64_t> rows) {
    std::vector<uint64_t> sums(statistics.size());
    json::Value ranks = json::array();
    for (; !rows.empty(); rows = rows.subspan(1 + statistics.size())) {
        json::Value counters = json::object();
        for (size_t index = 0; index < statistics.size(); ++index) {
            counters.add(statistics[index].name, json::number(rows[1 + index]));
            sums[index] += rows[1 + index];
        }
        ranks.add("", json::object()
                          .add("rank", json::number(rows[0]))
                          .add("node", json::number(device.node_of(static_cast<PeerId>(rows[0]))))
                          .add("counters", std::move(counters)));
    }
    json::Value totals = json::object();
    for (size_t index = 0; index < statistics.size(); ++index) {
        if (statistics[index].adds_up) {
            totals.add(statistics[index].name, json::number(sums[index]));
        }
    }
    json::Value root = json::object();
    root.add("version", json::number(format_version))
        .add("totals", std::move(totals))
        .add("ranks", std::move(ranks));
    return root;
}

}  // namespace

// A spawned job inherits the setting, and must not overwrite its parent's file.
StatisticsFile::StatisticsFile(Device& device, bool spawned)
    : device_(device),
      path_(device.settings().stats + (spawned ? "." + std::to_string(getpid()) : "")) {
    if (device.directory().self().rank != 0) {
        return;
    }
    try {
        json::require_support();
    } catch (const Refusal& refusal) {
        refuse(refusal.status.code(), "METHANE_STATS is set, but " + refusal.status.message());
    }
    file_.reset(std::fopen(path_.c_str(), "we"));
    if (!file_) {
        const std::string reason = std::strerror(errno);
        refuse(METHANE_BAD_ARGUMENT, "METHANE_STATS=" + path_ + ": " + reason);
    }
}

// The program's work is done by now, so a full disk is worth a warning and no more.
void StatisticsFile::write(std::span<const methane_statistic> statistics) {
    std::vector<uint64_t> rows{device_.directory().self().rank};
    for (const methane_statistic& statistic : statistics) {
        rows.push_back(statistic.value);
    }
    gather(rows, rows.size());
    if (!file_) {
        return;
    }
    const std::string text = json::print(document(device_, statistics, rows));
    if (std::fputs(text.c_str(), file_.get()) < 0 || std::fclose(file_.release()) != 0) {
        const char* cause = std::strerror(errno);
        say("METHANE_STATS=" + path_ + ": " + cause);
    }
}

// Up a binomial tree, so that rank 0 needs no connection to each rank. The rows that a lost rank
// would have passed on are left out.
void StatisticsFile::gather(std::vector<uint64_t>& rows, size_t row_size) {
    const Communicator world = device_.private_world();
    Vci& vci = *world.in.vci;
    const auto words = [&](size_t first) {
        return buffer_over(std::as_writable_bytes(std::span(rows).subspan(first)));
    };
    const auto finish = [&](Request& request) {
        require({device_.progress().await(vci, request), "cannot gather the counters"});
    };
    const int64_t size = world.local->size();
    for (int64_t distance = 1; distance < size; distance *= 2) {
        Request request;
        if ((world.rank & distance) != 0) {
            world.aim_send(request, words(0), static_cast<int>(world.rank - distance), tag,
                           offset_of(Space::device));
            Vci::Access(vci).send(request, false);
            return finish(request);
        }
        if (world.rank + distance < size) {
            const size_t known = rows.size();
            rows.resize(known + distance * row_size);
            world.aim_receive(request, words(known), static_cast<int>(world.rank + distance), tag,
                              offset_of(Space::device));
            Vci::Access(vci)->receive(request);
            finish(request);
            const size_t received = request.outcome.error == METHANE_OK ? request.outcome.size : 0;
            rows.resize(known + received / sizeof(uint64_t) / row_size * row_size);
        }
    }
}

}  // namespace methane
