#include "host.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/utsname.h>

#include "base/platform/descriptor.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/netmod/pin_budget.hpp"

namespace methane::tools::check {
namespace {

constexpr std::string_view not_active = "not active";

// Empty if it cannot be read.
std::string contents_of(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> part;
    for (ssize_t size = 0; (size = read(file.get(), part.data(), part.size())) > 0;) {
        text.append(part.data(), size);
    }
    return std::string(trimmed(text));
}

// From a line such as "VmPin: 12 kB".
std::optional<uint64_t> bytes_in(const std::string& text, std::string_view label) {
    const size_t at = text.find(label);
    if (at == text.npos) {
        return std::nullopt;
    }
    return std::strtoull(&text[at + label.size()], nullptr, 10) * 1024;
}

std::vector<std::string> paths_like(const char* pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(pattern, 0, nullptr, &found) == 0) {
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
    return paths;
}

std::vector<std::string> rdma_ports() {
    constexpr size_t device = 4;  // Its place in a path.
    std::vector<std::string> ports;
    for (const std::string& path : paths_like("/sys/class/infiniband/*/ports/*")) {
        const std::vector<std::string> parts = split_words(path, "/");
        const bool active = contents_of(path + "/state").find("ACTIVE") != std::string::npos;
        ports.push_back(parts[device] + " port " + parts.back() + ": " +
                        contents_of(path + "/link_layer") + ", " +
                        (active ? contents_of(path + "/rate") : std::string(not_active)));
    }
    for (const std::string& path : paths_like("/sys/class/cxi/*")) {
        ports.push_back(split_words(path, "/")[device] + ": Slingshot");
    }
    return ports;
}

// A report is meant to be passed on, so it leaves out keys and tokens.
bool is_setting(std::string_view name) {
    constexpr std::array prefixes{
        "METHANE_", "FI_", "UCX_", "PSM2_", "PSM3_", "MPIR_CVAR_NOLOCAL", "MPIR_CVAR_NUM_CLIQUES"};
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); }) &&
           !name.ends_with("UUID") && !name.ends_with("_KEY") && !name.ends_with("_TOKEN");
}

std::vector<std::string> settings_in_environment() {
    std::vector<std::string> settings;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (is_setting(text.substr(0, text.find('=')))) {
            settings.emplace_back(text);
        }
    }
    std::ranges::sort(settings);
    return settings;
}

// Control characters separate the parts.
std::string packed(const std::vector<std::string>& items) {
    std::string text;
    for (std::string item : items) {
        std::ranges::replace_if(
            item, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
        text += item + '\v';
    }
    return text + '\t';
}

}  // namespace

Host Host::detect() {
    utsname names{};
    uname(&names);
    const size_t limit = netmod::lock_limit();
    return {{},
            rdma_ports(),
            settings_in_environment(),
            "Methane " + built_version() + ", Linux " + names.release + ", " + names.machine,
            limit == netmod::no_lock_limit ? std::nullopt : std::optional<uint64_t>(limit)};
}

std::string Host::pack() const {
    return packed(networks) + packed(devices) + packed(settings) +
           packed({system, lock_limit ? std::to_string(*lock_limit) : ""});
}

// The line has crossed the network that is being checked, so it may be damaged.
Host Host::unpack(std::string_view line) {
    std::vector<std::string> lists = split_words(line, "\t");
    lists.resize(4);
    std::vector<std::string> rest = split_words(lists[3], "\v");
    rest.resize(2);
    const uint64_t limit = std::strtoull(rest[1].c_str(), nullptr, 10);
    return {split_words(lists[0], "\v"), split_words(lists[1], "\v"), split_words(lists[2], "\v"),
            rest[0], rest[1].empty() ? std::nullopt : std::optional(limit)};
}

void Host::merge(const Host& other) {
    for (const std::string& network : other.networks) {
        if (!index_of(network, networks)) {
            networks.insert(std::ranges::lower_bound(networks, network), network);
        }
    }
    if (other.lock_limit) {
        lock_limit = std::min(*other.lock_limit, lock_limit.value_or(UINT64_MAX));
    }
}

size_t Host::active_devices() const {
    return std::ranges::count_if(devices, [](auto& port) { return !port.ends_with(not_active); });
}

// UCX may have TCP beside an RDMA device, and then prefers that. A remark in brackets may name a
// device that was passed over.
bool Host::uses_sockets() const {
    return std::ranges::any_of(networks, [this](const std::string& network) {
        const std::vector<std::string> words =
            split_words(network.substr(0, network.find('(')), " ,;:");
        const auto is_named = [&](const std::string& name) {
            return index_of(name.substr(0, name.find_first_of(" :")), words).has_value();
        };
        return std::ranges::any_of(std::array{"tcp", "net", "sockets", "udp"}, is_named) &&
               std::ranges::none_of(devices, is_named);
    });
}

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

uint64_t pinned_bytes() {
    const std::string status = contents_of("/proc/self/status");
    return bytes_in(status, "VmPin:").value_or(0) + bytes_in(status, "VmLck:").value_or(0);
}

uint64_t usable_memory() {
    uint64_t least = bytes_in(contents_of("/proc/meminfo"), "MemAvailable:").value_or(UINT64_MAX);
    for (const std::string& line : split_words(contents_of("/proc/self/cgroup"), "\n")) {
        const bool unified = line.starts_with("0::");
        if (!unified && line.find(":memory:") == line.npos) {
            continue;
        }
        // An ancestor's limit binds too.
        std::string group = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
        const char* file = unified ? "/memory.max" : "/memory.limit_in_bytes";
        for (const std::string& folder : split_words(line.substr(line.find('/')), "/")) {
            const std::string text = contents_of(group.append("/").append(folder) + file);
            const uint64_t limit = std::strtoull(text.c_str(), nullptr, 10);
            least = limit == 0 ? least : std::min(least, limit);
        }
    }
    return least;
}

}  // namespace methane::tools::check
