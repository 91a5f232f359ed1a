// Lets the node's other ranks copy to and from this one where the kernel's Yama module would forbid
// it. A process may admit one other with all its descendants, and the ranks have the launcher in
// common.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace methane::shm {

struct ProcessFacts {
    pid_t parent = 0;  // Zero if unknown.
    pid_t session = 0;
    // The variables by which a launcher tells a process its rank, as they were at its start. Empty
    // if it has none, or they cannot be read.
    std::string rank_variables;
};

ProcessFacts inspect_process(pid_t process);

// The process that has started this rank or its outermost wrapper, if it is still an ancestor.
std::optional<pid_t> find_launcher(pid_t rank, const std::function<ProcessFacts(pid_t)>& inspect);

void admit_launcher();

}  // namespace methane::shm
