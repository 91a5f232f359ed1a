// The command methane-info: what a job would find and choose on this machine.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "base/platform/modules.hpp"
#include "ch4/config/build.hpp"
#include "coll/selection.hpp"
#include "tools/sections.hpp"

// The build defines it.
#ifndef METHANE_MODULE_FOLDER
#define METHANE_MODULE_FOLDER ""
#endif

namespace methane::tools {
namespace {

constexpr uint64_t format_version = 1;
constexpr int bad_usage = 2;

constexpr auto help = R"(Usage: methane-info [--json] [SECTION...]

Says what a job would find and choose on this machine, with this environment.

Sections (all, if none is named):
  machine      the topology, the usable cores, and whether single copy is allowed
  netmods      each netmod's providers and devices, and why some are passed over
  collectives  each collective's algorithms, and when each is chosen
  settings     every setting, with its value, source and meaning

Options:
  --json     print one JSON object
  --version  print the version alone
  --help     print this

The status is 1 if a setting or the file in METHANE_CONFIG is wrong.
)";

struct Part {
    std::string_view name;
    Section (*describe)(const Configuration&);
};
constexpr std::array parts{Part{"machine", describe_machine}, Part{"netmods", describe_netmods},
                           Part{"collectives", describe_collectives},
                           Part{"settings", describe_settings}};

std::string report(const std::vector<std::string_view>& sections, bool as_json) {
    const Configuration configuration = Configuration::read(environ);
    (void)coll::Selection(configuration.settings.coll_algorithm);  // Which checks it.
    for (const std::string& warning : configuration.warnings) {
        (void)std::fprintf(stderr, "methane-info: %s\n", warning.c_str());
    }
    std::string text = "Methane " + built_version() + "\n";
    json::Members data;
    if (const auto& warnings = configuration.warnings; as_json) {
        data = {{"version", format_version},
                {"methane", built_version()},
                {"warnings", json::Value::array({warnings.begin(), warnings.end()})}};
    }
    for (const auto& [name, describe] : parts) {
        if (sections.empty() || std::ranges::count(sections, name) != 0) {
            const Section section = describe(configuration);
            text += "\n" + section.text;
            data.push_back({std::string(name), as_json ? section.data() : json::Value()});
        }
    }
    return as_json ? json::Value::object(data).print() : text;
}

int print(const std::string& text) {
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
        throw_error(METHANE_SYSTEM, std::string("cannot write: ") + std::strerror(errno));
    }
    return EXIT_SUCCESS;
}

int run(std::span<char*> arguments) {
    std::vector<std::string_view> sections;
    bool as_json = false;
    for (const std::string_view argument : arguments) {
        if (argument == "--help" || argument == "-h") {
            return print(help);
        }
        if (argument == "--version") {
            return print("Methane " + built_version() + "\n");
        }
        if (argument == "--json") {
            as_json = true;
        } else if (std::ranges::count(parts, argument, &Part::name) != 0) {
            sections.push_back(argument);
        } else {
            (void)std::fprintf(stderr, "methane-info: unknown argument %s\n\n%s", argument.data(),
                               help);
            return bad_usage;
        }
    }
    return print(report(sections, as_json));
}

}  // namespace
}  // namespace methane::tools

int main(int count, char** arguments) try {
    methane::find_modules_at(METHANE_MODULE_FOLDER);
    return methane::tools::run({arguments + 1, arguments + count});
} catch (const std::exception& failure) {
    (void)std::fprintf(stderr, "methane-info: %s\n", failure.what());
    return EXIT_FAILURE;
}
