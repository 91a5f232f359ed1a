// The file that METHANE_STATS names: every rank's counters, gathered and written by rank 0.
#pragma once

#include <cstdio>

#include "ch4/counters.h"
#include "ch4/device.hpp"

namespace methane {

class StatisticsFile {
public:
    // Opens the file at once, so that a bad path costs no run. Throws a `Refusal`.
    StatisticsFile(Device& device, bool spawned);

    // All ranks call it, with the same names.
    void write(std::span<const methane_statistic> statistics);

private:
    void gather(std::vector<uint64_t>& rows, size_t row_size);

    Device& device_;
    std::string path_;
    std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

}  // namespace methane
