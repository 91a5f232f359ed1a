// The command line of maint/simulate.
#pragma once

#include <span>
#include <string>

#include "coll/selection.hpp"
#include "simulator/model.hpp"

namespace methane::simulator {

struct Options {
    // Throws if anything is wrong.
    explicit Options(std::span<char* const> arguments);

    int nodes = 128;
    int node_size = 128;
    int domains = 1;
    int root = 0;
    std::vector<coll::Kind> kinds;
    std::vector<uint64_t> sizes{8, uint64_t{4} << 20};
    coll::Selection selection;
    Model model;
};

}  // namespace methane::simulator
