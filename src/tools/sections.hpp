// The parts of what methane-info says, each both for people and for programs.
#pragma once

#include <functional>

#include "base/json/json.hpp"
#include "ch4/config/configuration.hpp"

namespace methane::tools {

struct Section {
    std::string text;
    std::function<json::Value()> data;  // Put off, so that the text needs no json-c.
};

Section describe_machine(const Configuration& configuration);
// Opens each netmod as a job would, and connects to nothing.
Section describe_netmods(const Configuration& configuration);
Section describe_collectives(const Configuration& configuration);
Section describe_settings(const Configuration& configuration);

}  // namespace methane::tools
