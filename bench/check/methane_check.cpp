// The command methane-check: tries the network between the nodes of a job.
#include "base/platform/modules.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/config/settings.hpp"
#include "output.hpp"
#include "runner.hpp"

// The build defines it.
#ifndef METHANE_MODULE_FOLDER
#define METHANE_MODULE_FOLDER ""
#endif

namespace methane::tools::check {
namespace {

constexpr auto usage = R"(Usage: mpiexec -hosts a,b -n 2 methane-check [OPTION...] [STEP...]
       srun --mpi=pmix -N 2 methane-check [OPTION...] [STEP...]

Tries the network between two or more nodes, with any number of ranks, and verifies every byte.
It prints what the job uses, how fast that is, and what to change.

Steps (all, if none is named):
  connect    every rank reaches another node; this step always runs
  short      messages of up to 64 KiB, and latency
  long       longer messages, reused and remapped buffers, and bandwidth
  read-only  messages from memory that cannot be written
  huge       one message of over 1 GiB, if the nodes have the memory
  progress   a long message arrives while its sender sleeps
  one-sided  puts, gets and atomic operations
  sleep      CPU use while a rank waits, and how late it wakes

Options:
  --json                print one JSON object, and the text on standard error
  --json-file FILE      also write that object to a file
  --huge-size SIZE      the size of the huge message, such as 64M or 5G
  --time-limit SECONDS  how long each step may take (default: 90)
  --version             print the version alone
  --help                print this

The status is 0 if all steps pass, 1 if one fails, 2 for a wrong argument or a job on one node,
and 3 if a step passes its time limit.
)";

// Before MPI starts, so that only one process answers --help or a wrong argument.
int rank_by_launcher() {
    for (const char* name : {"PMI_RANK", "PMI_ID", "PMIX_RANK"}) {
        if (const char* text = std::getenv(name)) {
            return static_cast<int>(std::strtol(text, nullptr, 10));
        }
    }
    return 0;
}

void set_option(Options& options, const std::string& name, const std::string& value) {
    constexpr uint64_t max_seconds = 1'000'000;
    const auto require = [&](bool valid, const std::string& wanted) {
        if (!valid) {
            throw_error(METHANE_BAD_ARGUMENT,
                        name + " takes " + wanted + ", not " + in_quotes(value));
        }
    };
    if (name == "--json-file") {
        require(!value.empty(), "the name of a file");
        options.json_file = value;
    } else if (name == "--huge-size") {
        options.huge_size = parse_setting(Setting::Kind::size, value);
        require(options.huge_size.value_or(0) > 0, "a size such as 64M or 5G");
    } else {
        const uint64_t seconds = parse_setting(Setting::Kind::number, value).value_or(0);
        require(seconds > 0 && seconds <= max_seconds, "a number of seconds from 1 to 1000000");
        options.time_limit = std::chrono::seconds(seconds);
    }
}

Options options_in(const std::vector<std::string>& arguments) {
    constexpr std::array with_values{"--json-file", "--huge-size", "--time-limit"};
    Options options;
    for (size_t next = 0; next < arguments.size();) {
        const std::string& argument = arguments[next++];
        const std::string name = argument.substr(0, argument.find('='));
        if (argument == "--json") {
            options.json = true;
        } else if (index_of(argument, step_names())) {
            options.steps.push_back(argument);
        } else if (!index_of(name, with_values)) {
            throw_error(METHANE_BAD_ARGUMENT,
                        "unknown argument " + in_quotes(argument) + " (see --help)");
        } else if (name != argument) {
            set_option(options, name, argument.substr(name.size() + 1));
        } else {
            set_option(options, name, next < arguments.size() ? arguments[next++] : "");
        }
    }
    if (options.json || !options.json_file.empty()) {
        (void)json::Value::object({});  // A build without json-c says so now.
    }
    return options;
}

int complain(const std::exception& failure, ExitStatus status) {
    (void)std::fprintf(stderr, "methane-check: %s\n", failure.what());
    return status;
}

int run_command(const std::vector<std::string>& arguments) {
    const int rank = rank_by_launcher();
    const bool helps = index_of("--help", arguments) || index_of("-h", arguments);
    if (helps || index_of("--version", arguments)) {
        write_text(stdout, rank != 0 ? "" : helps ? usage : "Methane " + built_version() + "\n");
        return all_passed;
    }
    Options options;
    try {
        options = options_in(arguments);
    } catch (const Error& error) {
        // If another rank failed first, the launcher might end rank 0 before it has spoken.
        return rank == 0 ? complain(error, bad_launch) : all_passed;
    }
    return run_check(options, rank);
}

}  // namespace
}  // namespace methane::tools::check

int main(int count, char** arguments) try {
    methane::find_modules_at(METHANE_MODULE_FOLDER);
    return methane::tools::check::run_command({arguments + 1, arguments + count});
} catch (const std::exception& failure) {
    return methane::tools::check::complain(failure, methane::tools::check::step_failed);
}
