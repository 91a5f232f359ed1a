#include "ch4/config/settings.hpp"

#include <array>
#include <charconv>
#include <climits>

#include "base/log.hpp"
#include "base/text.hpp"
#include "ch4/config/build.hpp"
#include "ch4/transport.hpp"

namespace methane {
namespace {

using Kind = Setting::Kind;
using Scope = Setting::Scope;
using Number = uint64_t Settings::*;
using Text = const char*;

constexpr Setting boolean(Text name, Scope scope, Number value, Text meaning) {
    return {name, Kind::boolean, scope, value, nullptr, 0, 1, {}, meaning};
}
constexpr Setting number(Text name, Scope scope, Number value, uint64_t min, uint64_t max,
                         Text meaning) {
    return {name, Kind::number, scope, value, nullptr, min, max, {}, meaning};
}
constexpr Setting size(Text name, Scope scope, Number value, uint64_t max, Text meaning) {
    return {name, Kind::size, scope, value, nullptr, 0, max, {}, meaning};
}
constexpr Setting choice(Text name, Scope scope, Number value, std::string_view words,
                         Text meaning) {
    return {name, Kind::choice, scope, value, nullptr, 0, UINT32_MAX, words, meaning};
}
constexpr Setting text(Text name, Scope scope, std::string Settings::*value, Text meaning) {
    return {.name = name, .kind = Kind::text, .scope = scope, .text = value, .meaning = meaning};
}

// A test holds docs/settings.md to this table.
constexpr auto table = std::to_array<Setting>({
    text("METHANE_COLL_ALGORITHM", Scope::job, &Settings::coll_algorithm,
         "Algorithms that collectives use wherever they can, such as rails or "
         "bcast:tree,scan:chain."),
    text("METHANE_CONFIG", Scope::rank, &Settings::config,
         "A JSON file with more settings. The environment wins over it."),
    number("METHANE_CONNECT_TIMEOUT", Scope::network, &Settings::connect_timeout, 0, 1'000'000,
           "Seconds that a running peer has to answer a first contact over the network; 0 for no "
           "limit. Time in which it is stopped does not count."),
    text("METHANE_DETECTOR_INTERFACE", Scope::network, &Settings::detector_interface,
         "The IP interface on which the failure detector listens, if not the netmod's."),
    text("METHANE_LOG", Scope::rank, &Settings::log,
         "What the log on standard error tells of, such as info or net:debug,failure."),
    size("METHANE_NET_BATCH_LIMIT", Scope::network, &Settings::net_batch_limit, 64 << 10,
         "In a burst over TCP, packets up to this size may wait to share a frame; 0 for none."),
    size("METHANE_NET_EAGER_LIMIT", Scope::network, &Settings::net_eager_limit, max_eager_size,
         "Between nodes, longer messages wait for their receive. With auto, the netmod chooses."),
    number("METHANE_NET_FRAMES", Scope::network, &Settings::net_frames, 2, 1024,
           "How many frames may be on their way to one peer."),
    number("METHANE_NET_VCIS", Scope::job, &Settings::net_vcis, 0, max_vcis,
           "How many of the VCIs reach other nodes, each with connections of its own. With 0, 4 do "
           "in a job of up to 64 ranks, 2 up to 128, and else 1."),
    {.name = "METHANE_NETMOD",
     .kind = Kind::netmod,
     .scope = Scope::job,
     .value = &Settings::netmod,
     .meaning = "The netmod that reaches other nodes and other jobs."},
    number("METHANE_PEER_TIMEOUT", Scope::network, &Settings::peer_timeout, 0, 1'000'000,
           "Seconds that a silent host has to answer before its ranks are lost; 0 for no limit. It "
           "is never shorter than the limit on first contacts."),
    choice("METHANE_RMA_ATOMICITY", Scope::rank, &Settings::rma_atomicity, atomicity_words,
           "Whose atomics windows use, unless an info key says."),
    choice("METHANE_RMA_PATH", Scope::rank, &Settings::rma_path, rma_path_words,
           "How windows reach their targets, unless an info key says."),
    choice("METHANE_SHM_BULK_PATH", Scope::node, &Settings::shm_bulk_path, "auto kernel rings",
           "Whether long data within a node prefers the kernel's single copy, or two copies "
           "through shared memory. With auto, each node times both copies once."),
    text("METHANE_SHM_DIR", Scope::node, &Settings::shm_dir,
         "A folder for the file behind windows and MPI_Alloc_mem."),
    size("METHANE_SHM_EAGER_LIMIT", Scope::rank, &Settings::shm_eager_limit, max_eager_size,
         "Within a node, longer messages wait for their receive. With auto it is 96K, or 32K "
         "if the rank's own bulk path is kernel."),
    number("METHANE_SHM_RINGS", Scope::node, &Settings::shm_rings, 0, 256,
           "How many busy senders get a ring of their own at each receiver."),
    boolean("METHANE_SINGLE_COPY", Scope::rank, &Settings::single_copy,
            "Whether long messages may be copied straight between processes."),
    number("METHANE_SPIN_US", Scope::rank, &Settings::spin_us, 0, 3'600'000'000,
           "Microseconds that a wait stays awake before it sleeps; at most 250000 while stall "
           "reports are on. Ranks that share a core count only their share of the time."),
    boolean("METHANE_STALL_ABORT", Scope::rank, &Settings::stall_abort,
            "Whether a wait that goes on after its stall report ends the job."),
    number("METHANE_STALL_SECONDS", Scope::rank, &Settings::stall_seconds, 0, 1'000'000,
           "A rank that has waited this long says for what; 0 for never."),
    text("METHANE_STATS", Scope::job, &Settings::stats,
         "A JSON file that gets the counters of all ranks when the job finalizes."),
    size("METHANE_UNEXPECTED_LIMIT", Scope::rank, &Settings::unexpected_limit, 1ULL << 40,
         "Bytes that one sender can have unreceived before its sends wait; less than 64K counts as "
         "64K. Unless it is set, all senders share one budget, which gives way for those that are "
         "stuck."),
    number("METHANE_VCIS", Scope::node, &Settings::vcis, 1, max_vcis,
           "Independent message paths under MPI_THREAD_MULTIPLE."),
    boolean("METHANE_VERBOSE", Scope::rank, &Settings::verbose,
            "Whether rank 0 says how the job is laid out and which transports it uses."),
});

constexpr std::string_view unit_letters = "kmgt";
constexpr std::array boolean_words{"0",   "1",  "no", "yes", "false", "true",
                                   "off", "on", "n",  "y",   "f",     "t"};

// Takes "", "b", "k", "kb", "kib" and so on, all as powers of 1024.
std::optional<unsigned> parse_unit(std::string_view unit) {
    if (unit.empty() || unit == "b") {
        return 0;
    }
    const size_t power = unit_letters.find(unit.front());
    unit.remove_prefix(1);
    if (power == std::string_view::npos || !(unit.empty() || unit == "b" || unit == "ib")) {
        return std::nullopt;
    }
    return 10 * (power + 1);
}

std::string show_size(uint64_t size) {
    size_t power = 0;
    for (; size != 0 && size % 1024 == 0 && power < unit_letters.size(); size /= 1024) {
        ++power;
    }
    return std::to_string(size) + std::array{"", "K", "M", "G", "T"}[power];
}

std::vector<std::string> choices(Kind kind, std::string_view words) {
    return kind == Kind::netmod ? built_netmods() : split_words(words);
}

bool may_be_automatic(const Setting& setting) {
    return Settings().*setting.value == Settings::automatic;
}

}  // namespace

// The longer of the two still fits in an empty ring. It rests on no timing, since a program that
// leans on it must not hang in one run out of many.
uint64_t Settings::shm_eager_size() const {
    const uint64_t kib = BulkPreference(shm_bulk_path) == BulkPreference::kernel ? 32 : 96;
    return shm_eager_limit != automatic ? shm_eager_limit : kib << 10;
}

std::span<const Setting> setting_table() { return table; }

void Setting::assign(Settings& settings, std::string_view given, std::string_view as) const {
    if (kind == Kind::text) {
        if (given.size() < PATH_MAX && given.find('\0') == std::string_view::npos &&
            (text != &Settings::log || log::parse(given))) {
            settings.*text = trimmed(given);
            return;
        }
    } else if (may_be_automatic(*this) && parse_setting(Kind::choice, given, "auto")) {
        settings.*value = Settings::automatic;
        return;
    } else if (const auto number = parse_setting(kind, given, words);
               number && *number >= min && *number <= max) {
        settings.*value = *number;
        return;
    }
    throw_error(METHANE_BAD_ARGUMENT,
                std::string(as) + " is " + in_quotes(given) + ", but must be " + range());
}

std::string Setting::show(const Settings& settings) const {
    if (kind == Kind::text) {
        return settings.*text;
    }
    const uint64_t number = settings.*value;
    switch (kind) {
        case Kind::boolean:
            return number != 0 ? "yes" : "no";
        case Kind::number:
            return std::to_string(number);
        case Kind::size:
            return number == Settings::automatic ? "auto" : show_size(number);
        default:
            const std::vector<std::string> names = choices(kind, words);
            return number < names.size() ? names[number] : "";
    }
}

std::string Setting::range() const {
    switch (kind) {
        case Kind::boolean:
            return "yes or no";
        case Kind::number:
            return "a whole number from " + std::to_string(min) + " to " + std::to_string(max);
        case Kind::size:
            return std::string(may_be_automatic(*this) ? "auto, or " : "") + "a size from " +
                   show_size(min) + " to " + show_size(max);
        case Kind::text:
            return text == &Settings::log                  ? log::syntax()
                   : text == &Settings::detector_interface ? "a name"
                   : text == &Settings::coll_algorithm     ? "a list of names"
                                                           : "a path";
        default:
            const std::vector<std::string> names = choices(kind, words);
            return names.empty() ? "unset, since no netmod was built" : list_of(names, "or");
    }
}

std::string Setting::key() const { return lower_case(name + prefix.size()); }

std::optional<uint64_t> parse_setting(Kind kind, std::string_view given, std::string_view words) {
    const std::string plain = lower_case(trimmed(given));
    const std::string_view text = plain;
    if (kind == Kind::boolean) {
        const auto index = index_of(text, boolean_words);
        return index ? std::optional(*index % 2) : std::nullopt;
    }
    if (kind == Kind::choice || kind == Kind::netmod) {
        return index_of(text, choices(kind, words));
    }
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const std::string_view unit = trimmed({end, text.end()});
    const auto shift = kind == Kind::size || unit.empty() ? parse_unit(unit) : std::nullopt;
    if (error != std::errc() || !shift || number > UINT64_MAX >> *shift) {
        return std::nullopt;
    }
    return number << *shift;
}

}  // namespace methane
