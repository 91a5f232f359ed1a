#include "ch4/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>

#include "ch4/netmod/loader.hpp"
#include "ch4/transport.hpp"

namespace methane {
namespace {

using Kind = Setting::Kind;

constexpr std::array table{
    Setting{"METHANE_CONNECT_TIMEOUT", &Settings::connect_timeout, Kind::number, 0, 1'000'000,
            "Seconds that a peer has to answer a first contact over the network; 0 for no limit."},
    Setting{"METHANE_NETMOD", &Settings::netmod, Kind::netmod, 0, UINT32_MAX,
            "The netmod that reaches other nodes and other jobs."},
    Setting{"METHANE_RMA_ATOMICITY", &Settings::rma_atomicity, Kind::choice, 0, UINT32_MAX,
            "Whose atomics windows use, unless an info key says.", atomicity_words},
    Setting{"METHANE_RMA_PATH", &Settings::rma_path, Kind::choice, 0, UINT32_MAX,
            "How windows reach their targets, unless an info key says.", rma_path_words},
    Setting{"METHANE_SHM_DIR",
            nullptr,
            Kind::text,
            0,
            0,
            "The folder for the file behind windows and MPI_Alloc_mem.",
            {},
            &Settings::shm_dir},
    Setting{"METHANE_SHM_EAGER_LIMIT", &Settings::shm_eager_limit, Kind::size, 0, max_eager_size,
            "Within a node, longer messages wait for their receive."},
    Setting{"METHANE_SHM_RINGS", &Settings::shm_rings, Kind::number, 0, 256,
            "How many busy senders get a ring of their own at each receiver."},
    Setting{"METHANE_SINGLE_COPY", &Settings::single_copy, Kind::boolean, 0, 1,
            "Whether long messages may be copied straight between processes."},
    Setting{"METHANE_SPIN_US", &Settings::spin_us, Kind::number, 0, 3'600'000'000,
            "Microseconds that a wait stays awake before it sleeps."},
    Setting{"METHANE_UNEXPECTED_LIMIT", &Settings::unexpected_limit, Kind::size, 0, 1ULL << 40,
            "Bytes that one sender can have unreceived before its sends wait; 64K at least."},
    Setting{"METHANE_VCIS", &Settings::vcis, Kind::number, 1, max_vcis,
            "Independent message paths under MPI_THREAD_MULTIPLE."},
    Setting{"METHANE_VERBOSE", &Settings::verbose, Kind::boolean, 0, 1,
            "Whether rank 0 says how the job is laid out and which network it uses."},
};

std::string lower_case_trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    std::string plain(text.substr(0, text.find_last_not_of(blanks) + 1));
    std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return std::tolower(c); });
    return plain;
}

std::optional<uint64_t> parse_boolean(std::string_view text) {
    constexpr std::array<std::string_view, 8> words{"0",     "1",    "no",  "yes",
                                                    "false", "true", "off", "on"};
    const auto* found = std::ranges::find(words, text);
    return found == words.end() ? std::nullopt
                                : std::optional<uint64_t>((found - words.begin()) % 2);
}

// Takes "", "b", "k", "kb", "kib" and so on, all as powers of 1024.
std::optional<unsigned> parse_unit(std::string_view unit) {
    if (unit.empty() || unit == "b") {
        return 0;
    }
    const size_t power = std::string_view("kmgt").find(unit.front());
    unit.remove_prefix(1);
    if (power == std::string_view::npos || !(unit.empty() || unit == "b" || unit == "ib")) {
        return std::nullopt;
    }
    return 10 * (power + 1);
}

std::vector<std::string> choices(Kind kind, std::string_view words) {
    return kind == Kind::netmod ? netmod::built() : split_words(words);
}

std::string list_choices(const Setting& setting) {
    std::string list;
    for (const std::string& name : choices(setting.kind, setting.words)) {
        list += (list.empty() ? "" : ", ") + name;
    }
    return list.empty() ? "there are none" : list;
}

std::string range_of(const Setting& setting) {
    const std::string range = std::to_string(setting.least) + " to " + std::to_string(setting.most);
    switch (setting.kind) {
        case Kind::boolean:
            return "yes or no (also 1, 0, true, false, on, off)";
        case Kind::netmod:
            return "one of the netmods built: " + list_choices(setting);
        case Kind::choice:
            return "one of " + list_choices(setting);
        case Kind::number:
            return "a whole number from " + range;
        default:
            return "a size from " + range + " bytes, such as 65536 or 64K";
    }
}

}  // namespace

std::vector<std::string> split_words(std::string_view words) {
    std::vector<std::string> list;
    while (!words.empty()) {
        list.emplace_back(words.substr(0, words.find_first_of(" ,")));
        words.remove_prefix(std::min(list.back().size() + 1, words.size()));
    }
    return list;
}

std::optional<uint64_t> parse_setting(Kind kind, std::string_view given, std::string_view words) {
    const std::string plain = lower_case_trimmed(given);
    const std::string_view text = plain;
    if (kind == Kind::boolean) {
        return parse_boolean(text);
    }
    if (kind == Kind::choice || kind == Kind::netmod) {
        const auto names = choices(kind, words);
        const auto found = std::ranges::find(names, text);
        return found == names.end() ? std::nullopt : std::optional<uint64_t>(found - names.begin());
    }
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const std::string unit = lower_case_trimmed({end, text.end()});
    const auto shift = kind == Kind::size || unit.empty() ? parse_unit(unit) : std::nullopt;
    if (error != std::errc() || !shift || number > UINT64_MAX >> *shift) {
        return std::nullopt;
    }
    return number << *shift;
}

std::span<const Setting> setting_table() { return table; }

Status read_settings(const std::function<const char*(const char*)>& lookup, Settings& settings) {
    for (const Setting& setting : table) {
        const char* given = lookup(setting.name);
        if (given == nullptr || lower_case_trimmed(given).empty()) {
            continue;
        }
        if (setting.kind == Kind::text) {
            settings.*setting.text = given;
            continue;
        }
        const auto value = parse_setting(setting.kind, given, setting.words);
        if (!value || *value < setting.least || *value > setting.most) {
            return {METHANE_BAD_ARGUMENT, std::string(setting.name) + " is \"" + given +
                                              "\", but must be " + range_of(setting)};
        }
        settings.*setting.value = *value;
    }
    return {};
}

}  // namespace methane
