#include "tools/sections.hpp"

#include <hwloc.h>
#include <sys/wait.h>

#include <cmath>
#include <cstring>

#include "base/platform/descriptor.hpp"
#include "base/platform/machine.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/netmod/loader.hpp"
#include "coll/selection.hpp"

namespace methane::tools {
namespace {

using json::Value;

std::string padded(std::string text, size_t width) {
    text.resize(std::max(width, text.size() + 1), ' ');
    return text;
}

std::string row(const std::string& label, const std::string& value) {
    return "  " + padded(label, 14) + value + "\n";
}

constexpr std::array levels{std::tuple(HWLOC_OBJ_PACKAGE, "packages", "package"),
                            std::tuple(HWLOC_OBJ_NUMANODE, "numa_nodes", "NUMA node"),
                            std::tuple(HWLOC_OBJ_CORE, "cores", "core"),
                            std::tuple(HWLOC_OBJ_PU, "hardware_threads", "hardware thread")};

// Fills in how many there are at each level, by its key.
std::string describe_topology(std::map<std::string, int>& counts) {
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) {
        throw std::bad_alloc();
    }
    const bool loaded = hwloc_topology_load(topology) == 0;
    std::vector<std::string> parts;
    for (const auto& [type, key, noun] : levels) {
        counts[key] = loaded ? std::max(hwloc_get_nbobjs_by_type(topology, type), 0) : 0;
        parts.push_back(count_of(counts[key], noun));
    }
    hwloc_topology_destroy(topology);
    return loaded ? list_of(parts, "and") : "unknown to hwloc";
}

// Ranks admit each other, and then have the rights over one another that a parent has over a child.
std::string why_no_copy_from_child() {
    std::array<int, 2> ends{};
    const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
    if (child < 0) {
        return std::string("cannot start a process to try it on: fork: ") + std::strerror(errno);
    }
    const Descriptor hearing(ends[0]);
    if (child == 0) {
        close(ends[1]);
        char nothing = 0;
        _exit(static_cast<int>(read(hearing.get(), &nothing, 1)));
    }
    std::string reason = why_no_single_copy(child);
    close(ends[1]);
    waitpid(child, nullptr, 0);
    return reason;
}

struct Providers final : netmod::Survey {
    void add(const char* provider, const char* device, Verdict verdict,
             const char* reason) noexcept override {
        const char* word =
            std::array{"chosen", "usable", "unusable"}.at(static_cast<size_t>(verdict));
        const std::string choice = provider + std::string(*device == '\0' ? "" : " on ") + device;
        text += row(word, *reason == '\0' ? choice : padded(choice, 28) + reason);
        rows.push_back({provider, device, word, reason});
    }

    std::string text;
    std::vector<std::array<std::string, 4>> rows;
};

// By their names in the file.
std::map<std::string, std::string> overrides_of(const Configuration& configuration,
                                                const Setting& setting) {
    std::map<std::string, std::string> values;
    for (const auto& [netmod, provider, overridden, value] : configuration.overrides) {
        if (overridden == &setting) {
            values[std::string(netmod).append(provider.empty() ? "" : "/").append(provider)] =
                value;
        }
    }
    return values;
}

Section describe_netmod(const Configuration& configuration, const std::string& name,
                        bool selected) {
    const netmod::Options options = netmod::options_for(configuration.settings, 2, 0, 1);
    std::unique_ptr<netmod::Netmod> opened;
    std::string description;
    std::vector<std::array<std::string, 3>> settings;  // Name, value and source, if it works.
    try {
        opened = netmod::load(name, options);
        const auto channel = netmod::open_channel(*opened, netmod::Purpose::messages);
        description = opened->description().data();
        Configuration tuned = configuration.on_network(name, opened->providers());
        tuned.settings.net_eager_limit = netmod::limits_of(*opened, tuned.settings).eager;
        for (const Setting& setting : setting_table()) {
            if (setting.scope == Setting::Scope::network) {
                settings.push_back(
                    {setting.name, setting.show(tuned.settings), tuned.source_name(setting)});
            }
        }
    } catch (const Error& error) {
        description = error.what();
    }
    const bool works = !settings.empty();
    Providers providers;
    netmod::survey(name, options, providers);

    std::string text = "Netmod " + name + (selected ? " (selected)" : "") + "\n  " +
                       (works ? "" : "cannot start: ") + description + "\n" + providers.text;
    for (const auto& [setting, value, source] : settings) {
        text.append("  ").append(setting).append("=").append(value).append(" (" + source + ")\n");
    }
    const auto data = [=] {
        std::vector<Value> rows;
        for (const auto& [provider, device, verdict, reason] : providers.rows) {
            rows.push_back(Value::object({{"provider", provider},
                                          {"device", device},
                                          {"verdict", verdict},
                                          {"reason", reason}}));
        }
        json::Members values;
        for (const auto& [setting, value, source] : settings) {
            values.push_back({setting, Value::object({{"value", value}, {"source", source}})});
        }
        json::Members members{{"name", name},
                              {"selected", selected},
                              {"works", works},
                              {"description", description},
                              {"providers", Value::array(rows)}};
        if (works) {
            members.push_back({"settings", Value::object(values)});
        }
        return Value::object(members);
    };
    return {text, data};
}

Value data_of(const Configuration& configuration, const Setting& setting) {
    constexpr std::array scopes{"rank", "node", "job", "network"};
    json::Members overrides;
    for (const auto& [scope, instead] : overrides_of(configuration, setting)) {
        overrides.push_back({scope, instead});
    }
    return Value::object({{"name", setting.name},
                          {"value", setting.show(configuration.settings)},
                          {"source", configuration.source_name(setting)},
                          {"default", setting.show({})},
                          {"range", setting.range()},
                          {"scope", scopes.at(static_cast<size_t>(setting.scope))},
                          {"meaning", setting.meaning},
                          {"overrides", Value::object(overrides)}});
}

Section list_of_sections(std::string text, const std::vector<Section>& parts) {
    for (const Section& part : parts) {
        text += part.text;
    }
    const auto data = [parts] {
        std::vector<Value> values;
        std::ranges::transform(parts, std::back_inserter(values),
                               [](auto& part) { return part.data(); });
        return Value::array(values);
    };
    return {text, data};
}

}  // namespace

Section describe_machine(const Configuration& configuration) {
    std::map<std::string, int> counts;
    std::string text = "Machine\n" + row("topology", describe_topology(counts));
    const Machine machine = Machine::detect();
    const size_t allowed = machine.cores.count();
    const unsigned usable = usable_cores(machine.cores, machine.cpu_quota);
    const long percent = std::lround(machine.cpu_quota.value_or(0) * 100);
    const std::string quota =
        machine.cpu_quota ? "the CPU quota is " + std::to_string(percent) + "%" : "no CPU quota";
    text += row("usable cores", std::to_string(usable) + " (the affinity mask has " +
                                    std::to_string(allowed) + "; " + quota + ")");
    const std::string obstacle = configuration.settings.single_copy == 0
                                     ? "METHANE_SINGLE_COPY is off"
                                     : why_no_copy_from_child();
    text += row("single copy", obstacle.empty() ? "allowed" : "not used: " + obstacle);
    const auto data = [=] {
        json::Members members;
        for (const auto& [type, key, noun] : levels) {
            members.push_back({key, counts.at(key)});
        }
        const Value copy = Value::object({{"allowed", obstacle.empty()}, {"reason", obstacle}});
        members.insert(members.end(), {{"allowed_cores", allowed},
                                       {"cpu_quota_percent", machine.cpu_quota ? percent : Value()},
                                       {"usable_cores", usable},
                                       {"single_copy", copy}});
        return Value::object(members);
    };
    return {text, data};
}

Section describe_netmods(const Configuration& configuration) {
    std::vector<Section> parts;
    for (const std::string& name : built_netmods()) {
        parts.push_back(
            describe_netmod(configuration, name, parts.size() == configuration.settings.netmod));
        parts.back().text.insert(0, parts.size() == 1 ? "" : "\n");
    }
    return list_of_sections(parts.empty() ? "No netmod was built, so a job runs on one node\n" : "",
                            parts);
}

Section describe_collectives(const Configuration& configuration) {
    const coll::Selection selection(configuration.settings.coll_algorithm);
    std::vector<Section> parts;
    for (int index = 0; index < METHANE_COLLECTIVE_KINDS; ++index) {
        const auto kind = static_cast<coll::Kind>(index);
        for (const coll::Algorithm& algorithm : coll::algorithms()) {
            if (!coll::among(kind, algorithm.kinds)) {
                continue;
            }
            const bool forced = selection.forced(kind) == &algorithm;
            const std::string name = coll::key_of(kind);
            const auto data = [=, &algorithm] {
                return Value::object({{"collective", name},
                                      {"algorithm", algorithm.name},
                                      {"when", algorithm.when},
                                      {"forced", forced}});
            };
            parts.push_back(
                {"  " + padded(name, 22) + padded(algorithm.name, 12) +
                     (forced ? "wherever it can, as METHANE_COLL_ALGORITHM says" : algorithm.when) +
                     "\n",
                 data});
        }
    }
    return list_of_sections("Collectives\n", parts);
}

Section describe_settings(const Configuration& configuration) {
    std::vector<Section> parts;
    for (const Setting& setting : setting_table()) {
        std::string text = "  " +
                           padded(setting.name + ("=" + setting.show(configuration.settings)), 38) +
                           configuration.source_name(setting) + "\n";
        for (const auto& [scope, instead] : overrides_of(configuration, setting)) {
            text.append("      For ").append(scope).append(" the file says " + instead + ".\n");
        }
        parts.push_back({text + "      " + setting.meaning + "\n",
                         [&] { return data_of(configuration, setting); }});
    }
    return list_of_sections("Settings\n", parts);
}

}  // namespace methane::tools
