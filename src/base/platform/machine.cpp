#include "base/platform/machine.hpp"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <linux/mempolicy.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/platform/descriptor.hpp"
#include "base/platform/memcheck.hpp"

namespace methane {
namespace {

// Empty if the file cannot be read.
std::string read_small_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 4096> text;
    const ssize_t size = file.valid() ? read(file.get(), text.data(), text.size()) : 0;
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Both versions of cgroups give a quota and a period, and a word or -1 for no quota.
std::optional<double> quota_of(const std::string& group, bool unified) {
    const std::string text = unified ? read_small_file(group + "/cpu.max")
                                     : read_small_file(group + "/cpu.cfs_quota_us") +
                                           read_small_file(group + "/cpu.cfs_period_us");
    char* rest = nullptr;
    const long quota = std::strtol(text.c_str(), &rest, 10);
    const long period = std::strtol(rest, nullptr, 10);
    if (quota <= 0 || period <= 0) {
        return std::nullopt;
    }
    return static_cast<double>(quota) / static_cast<double>(period);
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

}  // namespace

Machine Machine::detect() {
    Machine machine;
    std::array<cpu_set_t, CoreSet().size() / CPU_SETSIZE> mask;
    const bool known = sched_getaffinity(0, sizeof mask, mask.data()) == 0;
    for (size_t core = 0; core < machine.cores.size(); ++core) {
        machine.cores[core] = !known || CPU_ISSET_S(core, sizeof mask, mask.data());
    }
    machine.cpu_quota = methane::cpu_quota();
    syscall(SYS_getcpu, nullptr, &machine.numa_domain, nullptr);
    machine.page_size = sysconf(_SC_PAGESIZE);
    machine.processor = this_processor;
    machine.membarrier =
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0;
    machine.under_memcheck = memcheck::watches_this_process();
    struct stat facts {};
    machine.pid_namespace = stat("/proc/self/ns/pid", &facts) == 0 ? facts.st_ino : 0;
    return machine;
}

void prefer_numa_domain(Bytes pages, unsigned domain) {
    int policy = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL);
    if (policy == MPOL_DEFAULT) {
        constexpr size_t word_bits = 64;
        std::vector<uint64_t> domains(domain / word_bits + 1);
        domains.back() = uint64_t{1} << domain % word_bits;
        // The kernel reads one bit fewer than it is told.
        syscall(SYS_mbind, pages.data(), pages.size(), long{MPOL_PREFERRED}, domains.data(),
                domains.size() * word_bits + 1, 0UL);
    }
}

std::optional<double> cpu_quota(const std::string& root) {
    std::optional<double> tightest;
    const std::string groups = read_small_file(root + "/proc/self/cgroup");
    for (std::string_view lines = groups; !lines.empty();) {
        std::string_view path = take_until(lines, '\n');
        take_until(path, ':');
        const std::string controllers(take_until(path, ':'));
        const bool unified = controllers.empty();
        if (!unified && (',' + controllers + ',').find(",cpu,") == std::string::npos) {
            continue;
        }
        // An ancestor's quota binds too, and a container sees its own group at the top.
        std::string group = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
        do {
            group.append("/").append(take_until(path, '/'));
            const auto quota = quota_of(group, unified);
            tightest = quota && (!tightest || *quota < *tightest) ? quota : tightest;
        } while (!path.empty());
    }
    return tightest;
}

unsigned usable_cores(const CoreSet& allowed, std::optional<double> quota) {
    const auto cores = static_cast<double>(allowed.count());
    return static_cast<unsigned>(std::max(1.0, std::min(cores, quota.value_or(cores))));
}

}  // namespace methane
