// UCX's settings, as the user's environment and files have them until they are changed here.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "ch4/netmod/ucx/handles.hpp"
#include "ch4/netmod/ucx/log_capture.hpp"

namespace methane::netmod::ucx {

inline std::string library() { return std::string("UCX ") + ucp_get_version_string(); }

// The lines that `print` writes to a stream, which is the only way that UCP tells some things.
std::vector<std::string> lines_from(const auto& print) {
    char* buffer = nullptr;
    size_t size = 0;
    FILE* stream = open_memstream(&buffer, &size);
    if (stream == nullptr) {
        throw std::bad_alloc();
    }
    print(stream);
    std::fclose(stream);
    const std::unique_ptr<char, Releaser<std::free>> owner(buffer);

    std::istringstream text(std::string(buffer, size));
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) {
        lines.push_back(line);
    }
    return lines;
}

class Config {
public:
    Config() {
        LogCapture::clear();
        ucp_config_t* config = nullptr;
        if (const ucs_status_t status = ucp_config_read(nullptr, nullptr, &config)) {
            throw module_error(library() +
                               " refuses a UCX_ setting: " + LogCapture::explain(status));
        }
        handle_.reset(config);
        // Peers are on other nodes, even if the nodes are faked, and buffers are in host memory.
        for (const char* kind : {"SHM_DEVICES", "SELF_DEVICES", "ACC_DEVICES"}) {
            set(kind, "");
        }
    }

    [[nodiscard]] const ucp_config_t* get() const { return handle_.get(); }

    [[nodiscard]] std::string value_of(const std::string& name) const {
        const std::string start = "UCX_" + name + "=";
        const auto print = [&](FILE* to) {
            ucp_config_print(get(), to, nullptr, UCS_CONFIG_PRINT_CONFIG);
        };
        for (const std::string& line : lines_from(print)) {
            if (line.starts_with(start)) {
                return line.substr(start.size());
            }
        }
        return {};
    }

    // A version of UCX that lacks the setting does without.
    void set(const std::string& name, const std::string& value) {
        ucp_config_modify(handle_.get(), name.c_str(), value.c_str());
    }

    void set_default(const std::string& name, const std::string& value) {
        if (!in_environment(name)) {
            set(name, value);
        }
    }

    // Older versions know a transport's settings only without the prefix, and newer ones only with.
    void set_tcp_default(const std::string& name, const std::string& value) {
        if (!in_environment("TCP_" + name)) {
            set_default(name, value);
            set_default("TCP_" + name, value);
        }
    }

    // For a family of transports: "RC_", which takes in dc, "UD_" or "SRD_". Returns whether the
    // user has left the setting open.
    bool set_verbs_default(const std::string& family, const std::string& name, unsigned value) {
        if (in_verbs_environment(family, name)) {
            return false;
        }
        set(family + name, std::to_string(value));
        return true;
    }

    static bool in_verbs_environment(const std::string& family, const std::string& name) {
        std::vector<std::string> prefixes{"", "IB_", family, family + "VERBS_", family + "MLX5_"};
        if (family == "RC_") {
            prefixes.insert(prefixes.end(), {"DC_", "DC_MLX5_"});
        }
        return std::ranges::any_of(
            prefixes, [&](const std::string& prefix) { return in_environment(prefix + name); });
    }

    static bool in_environment(const std::string& name) {
        return std::getenv(("UCX_" + name).c_str()) != nullptr;
    }

private:
    ConfigHandle handle_;
};

}  // namespace methane::netmod::ucx
