// The collectives of an intercommunicator.
#pragma once

#include "coll/task/task.hpp"

namespace methane::coll {

// Blocks that go from one rank to another go directly. All other data passes between the groups'
// first ranks, or the root, and is reduced or broadcast within a group by the usual algorithms.
Run across_groups;

}  // namespace methane::coll
