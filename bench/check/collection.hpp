// Brings what all ranks know to rank 0. All ranks call these, and the others get nothing.
#pragma once

#include "cluster.hpp"
#include "report.hpp"

namespace methane::tools::check {

std::vector<NodeKind> collect_node_kinds(const Cluster& cluster, const Host& own);

// The faults and figures of a step.
StepResult collect_findings(Cluster& cluster);

}  // namespace methane::tools::check
