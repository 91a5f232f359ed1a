// The time that no algorithm can beat in the model. docs/simulation.md has the reasoning.
#pragma once

#include "coll/call/call.hpp"
#include "simulator/model.hpp"

namespace methane::simulator {

struct Bound {
    double time;
    const char* cause;  // "latency", "nic" or "cores".
};

class Bounds {
public:
    Bounds(const Model& model, int nodes, int node_size);

    // For a collective that all ranks begin at once, whose blocks each have `block` bytes.
    [[nodiscard]] Bound of(coll::Kind kind, uint64_t block) const;

private:
    const Model model_;
    const double nodes_;
    const double node_size_;
    const double latency_bound_;
};

}  // namespace methane::simulator
