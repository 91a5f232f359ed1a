#include "ch4/shm/posix/yama.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/log.hpp"
#include "base/platform/descriptor.hpp"

namespace methane::shm {
namespace {

// Empty if the file cannot be read.
std::string read_from_proc(pid_t process, const char* name) {
    const std::string path = "/proc/" + std::to_string(process) + "/" + name;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> part;
    for (ssize_t size = 0;
         file.valid() && (size = read(file.get(), part.data(), part.size())) > 0;) {
        text.append(part.data(), size);
    }
    return text;
}

pid_t parent_of(pid_t process) {
    if (process == getpid()) {
        return getppid();  // It needs no /proc.
    }
    const std::string status = read_from_proc(process, "status");
    constexpr std::string_view label = "\nPPid:";
    const size_t at = status.find(label);
    return at == std::string::npos
               ? 0
               : static_cast<pid_t>(std::strtol(&status[at + label.size()], nullptr, 10));
}

}  // namespace

ProcessFacts inspect_process(pid_t process) {
    ProcessFacts facts{parent_of(process), getsid(process), {}};
    const std::string environment = '\0' + read_from_proc(process, "environ");
    for (const char* name : {"PMI_RANK=", "PMI_ID=", "PMI_FD=", "PMIX_RANK=", "PMIX_NAMESPACE="}) {
        if (const size_t at = environment.find('\0' + std::string(name)); at != std::string::npos) {
            facts.rank_variables.append(&environment[at + 1]).append(" ");
        }
    }
    return facts;
}

// A wrapper has inherited the rank's variables, and the launcher has not. Stopping too early only
// loses single copy, whereas going too far would admit strangers.
std::optional<pid_t> find_launcher(pid_t rank, const std::function<ProcessFacts(pid_t)>& inspect) {
    constexpr pid_t init = 1;
    pid_t process = rank;
    for (ProcessFacts child = inspect(rank); child.parent > 0;) {
        ProcessFacts parent = inspect(child.parent);
        // mpiexec gives each rank a session of its own. Any other process in a session that is not
        // its parent's is an orphan, and whoever has adopted it has other descendants too.
        if (parent.session != child.session) {
            const bool adopted = child.session != process || child.parent == init;
            return adopted ? std::nullopt : std::optional(child.parent);
        }
        if (child.rank_variables.empty() || parent.rank_variables != child.rank_variables) {
            return child.parent;
        }
        process = child.parent;
        child = std::move(parent);
    }
    return std::nullopt;
}

void admit_launcher() {
    if (const std::optional<pid_t> launcher = find_launcher(getpid(), inspect_process)) {
        prctl(PR_SET_PTRACER, *launcher, 0, 0, 0);
        METHANE_LOG(shm, debug, "admits the descendants of process %d under Yama", *launcher);
    } else {
        METHANE_LOG(shm, warn, "the launcher is no ancestor, so Yama may forbid single copy");
    }
}

}  // namespace methane::shm
