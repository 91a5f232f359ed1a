// The JSON file that METHANE_CONFIG names. docs/settings.md gives its format.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/json/json.hpp"
#include "base/platform/descriptor.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/config/configuration.hpp"

namespace methane {
namespace {

using json::Member;
using json::Value;

constexpr size_t largest_file = size_t{1} << 20;
constexpr std::string_view format_version = "1";

[[noreturn]] void reject(const std::string& reason) { throw_error(METHANE_BAD_ARGUMENT, reason); }

std::string contents_of(const std::string& path) {
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat facts {};
    if (!file.valid() || fstat(file.get(), &facts) != 0) {
        reject(std::strerror(errno));
    }
    if (!S_ISREG(facts.st_mode)) {
        reject("it is not a regular file");
    }
    std::string text;
    std::array<char, 4096> piece{};
    while (const ssize_t size = read(file.get(), piece.data(), piece.size())) {
        if (size < 0 && errno != EINTR) {
            reject(std::strerror(errno));
        }
        text.append(piece.data(), std::max<ssize_t>(size, 0));
        if (text.size() > largest_file) {
            reject("it is larger than 1 MiB");
        }
    }
    return text;
}

// People copy names from their job scripts too.
std::string plain_key(const Member& member) {
    const std::string key = lower_case(trimmed(member.key));
    return key.starts_with(lower_case(Setting::prefix)) ? key.substr(Setting::prefix.size()) : key;
}

json::Members members_of(const Value& value, const std::string& what) {
    if (value.kind() != json::Kind::object) {
        reject(what + " must be a JSON object, in braces");
    }
    return value.members();
}

// Comes before all else, since another version may mean something else by it.
void check_version(const json::Members& members) {
    const auto version = std::ranges::find(members, "version", plain_key);
    if (version == members.end()) {
        reject("it has no version: add \"version\": " + std::string(format_version));
    }
    if (const std::string text = version->value.text(); trimmed(text) != format_version) {
        reject("its version is " + in_quotes(text) + ", but this Methane reads only version " +
               std::string(format_version));
    }
}

// The names that the libraries give, in any version: one file may serve several machines.
std::vector<std::string> known_providers(std::string_view netmod) {
    if (netmod == "ucx") {
        return split_words(
            "tcp rc_verbs rc_mlx5 dc_mlx5 ud_verbs ud_mlx5 gga_mlx5 srd ugni_rdma ugni_smsg "
            "ugni_udt");
    }
    std::vector<std::string> names;
    for (const std::string& core : split_words("verbs tcp net cxi efa opx psm psm2 psm3 gni bgq "
                                               "usnic ucx mlx lpp lnx shm sm2 sockets udp")) {
        for (const char* layer : {"", ";ofi_rxm", ";ofi_rxd", ";ofi_rxm;ofi_mrail"}) {
            names.push_back(core + layer);
        }
    }
    return names;
}

class Reader {
public:
    Reader(Configuration& configuration, std::string origin)
        : configuration_(configuration), origin_(std::move(origin)) {}

    void read(const Value& root) {
        const json::Members members = members_of(root, "it");
        check_version(members);
        for (const Member& member : members) {
            if (const std::string key = plain_key(member); key == "overrides") {
                for (const Member& section : members_of(member.value, member.key)) {
                    read_overrides(section);
                }
            } else if (key == "config") {
                reject("it cannot name another file");
            } else if (const Setting* setting = key == "version" ? nullptr : setting_of(member)) {
                configuration_.set(*setting, member.value.text(), Configuration::Source::file,
                                   member.key);
            }
        }
    }

private:
    // Null if there is nothing to set.
    const Setting* setting_of(const Member& member) {
        const auto table = setting_table();
        const auto setting = std::ranges::find(table, plain_key(member), &Setting::key);
        if (setting == table.end()) {
            std::vector<std::string> keys{"overrides"};
            std::ranges::transform(table, std::back_inserter(keys), &Setting::key);
            warn(member.key, "setting", nearest(plain_key(member), keys));
            return nullptr;
        }
        const json::Kind kind = member.value.kind();
        if (kind == json::Kind::null ||
            (kind == json::Kind::string && trimmed(member.value.text()).empty())) {
            return nullptr;
        }
        if (kind == json::Kind::array || kind == json::Kind::object) {
            reject(member.key + " holds several values, but must be " + setting->range());
        }
        if (setting->kind == Setting::Kind::text && kind != json::Kind::string) {
            reject(member.key + " is " + member.value.text() + ", but must be " + setting->range() +
                   " in quotes");
        }
        return &*setting;
    }

    // The section's name is a netmod's, and may go on with a slash and a provider's.
    void read_overrides(const Member& section) {
        const std::string scope = lower_case(section.key);
        const size_t slash = std::min(scope.find('/'), scope.size());
        const std::string netmod(trimmed(scope.substr(0, slash)));
        const std::string provider(trimmed(scope.substr(std::min(slash + 1, scope.size()))));
        // One file may serve builds with different netmods.
        std::vector<std::string> netmods = built_netmods();
        netmods.insert(netmods.end(), {"ofi", "ucx"});
        if (std::ranges::count(netmods, netmod) == 0) {
            warn(netmod, "netmod", nearest(netmod, netmods));
            return;
        }
        if (!provider.empty()) {
            check_provider(netmod, provider);
        }
        for (const Member& member : members_of(section.value, "the override " + section.key)) {
            if (const Setting* setting = setting_of(member)) {
                const std::string as = member.key + " for " + section.key;
                if (setting->scope != Setting::Scope::network) {
                    reject(as + " cannot be overridden: move it to the top level");
                }
                Settings checked;
                setting->assign(checked, member.value.text(), as);
                configuration_.overrides.push_back(
                    {netmod, provider, setting, setting->show(checked)});
            }
        }
    }

    // The override stays, since the library may be newer than this list.
    void check_provider(const std::string& netmod, const std::string& provider) {
        const std::vector<std::string> known = known_providers(netmod);
        if (std::ranges::count(known, provider) != 0) {
            return;
        }
        // UCX_TLS takes such short forms, but an override does not.
        const auto longer = std::ranges::find_if(
            known, [&](const std::string& name) { return name.starts_with(provider + "_"); });
        configuration_.warnings.push_back(
            origin_ + netmod + "/" + provider + " is not a known provider; the nearest is " +
            netmod + "/" + (longer != known.end() ? *longer : nearest(provider, known)));
    }

    void warn(const std::string& name, const std::string& kind, const std::string& nearest) {
        configuration_.warnings.push_back(origin_ + name + " is not a " + kind +
                                          ", and is ignored; the nearest is " + nearest);
    }

    Configuration& configuration_;
    const std::string origin_;
};

}  // namespace

void read_settings_file(Configuration& configuration) {
    const std::string& path = configuration.settings.config;
    // An MPI error's text is short, and the reason comes after this.
    constexpr size_t max_shown = 150;
    const std::string shown =
        path.size() > max_shown ? "..." + path.substr(path.size() - max_shown) : path;
    const std::string origin = "METHANE_CONFIG=" + shown + ": ";
    try {
        Reader(configuration, origin).read(Value::parse(contents_of(path)));
    } catch (const Error& error) {
        throw_error(error.code(), origin + error.what());
    }
}

}  // namespace methane
