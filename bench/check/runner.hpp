// Runs the steps in their order, and ends the job if one cannot go on.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace methane::tools::check {

enum ExitStatus { all_passed, step_failed, bad_launch, step_timed_out };

struct Options {
    std::vector<std::string> steps;  // All, if it is empty.
    bool json = false;
    std::string json_file;
    std::optional<uint64_t> huge_size;
    // Longer than the library's own limits, whose messages say more.
    std::chrono::seconds time_limit{90};
};

// Those that the command line can name.
std::vector<std::string> step_names();

// It starts and finalizes MPI. Until that has told, `rank` is the launcher's word for it.
ExitStatus run_check(const Options& options, int rank);

}  // namespace methane::tools::check
