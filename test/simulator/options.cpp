#include "simulator/options.hpp"

#include <cmath>
#include <cstdlib>
#include <functional>
#include <map>

#include "base/text.hpp"

namespace methane::simulator {
namespace {

constexpr int max_ranks = 16384;
constexpr int max_alltoall_ranks = 4096;
constexpr double max_size = 256 << 20;

// The first six are the default.
constexpr std::array known_kinds{METHANE_BARRIER,   METHANE_BCAST,     METHANE_REDUCE,
                                 METHANE_ALLREDUCE, METHANE_ALLGATHER, METHANE_REDUCE_SCATTER_BLOCK,
                                 METHANE_ALLTOALL,  METHANE_GATHER,    METHANE_SCATTER,
                                 METHANE_SCAN};

[[noreturn]] void refuse(const std::string& why) { throw_error(METHANE_BAD_ARGUMENT, why); }

// An option's name and its value.
struct Given {
    // K and M stand for powers of 1024.
    [[nodiscard]] double number(double min, double max) const {
        char* end = nullptr;
        double number = std::strtod(value.c_str(), &end);
        const std::string_view suffix = end;
        number *= suffix == "K" ? 1 << 10 : suffix == "M" ? 1 << 20 : suffix.empty() ? 1 : NAN;
        if (end == value.c_str() || !(number >= min && number <= max)) {
            std::array<char, 64> range{};
            (void)std::snprintf(range.data(), range.size(), "%.10g to %.10g", min, max);
            refuse(name + " takes a number from " + range.data() + ", not " + in_quotes(value));
        }
        return number;
    }
    [[nodiscard]] int whole(double min, double max) const {
        const double found = number(min, max);
        if (found != std::floor(found)) {
            refuse(name + " takes a whole number, not " + in_quotes(value));
        }
        return static_cast<int>(found);
    }

    std::string name;
    std::string value;
};

coll::Kind kind_named(const std::string& key) {
    std::vector<std::string> keys;
    for (const coll::Kind kind : known_kinds) {
        if (keys.emplace_back(coll::key_of(kind)) == key) {
            return kind;
        }
    }
    refuse("the collective must be " + list_of(keys, "or") + ", not " + in_quotes(key));
}

}  // namespace

Options::Options(std::span<char* const> arguments) {
    Given given;
    const std::map<std::string, std::function<void()>> options{
        {"--nodes", [&] { nodes = given.whole(1, max_ranks); }},
        {"--ranks-per-node", [&] { node_size = given.whole(1, 1024); }},
        {"--domains", [&] { domains = given.whole(1, 1024); }},
        {"--root", [&] { root = given.whole(0, max_ranks - 1); }},
        {"--algorithm", [&] { selection = coll::Selection(given.value); }},
        {"--sizes",
         [&] {
             sizes.clear();
             for (const std::string& size : split_words(given.value)) {
                 sizes.push_back(Given{given.name, size}.whole(1, max_size));
             }
         }},
        {"--latency", [&] { model.latency = given.number(0, 1e5); }},
        {"--node-latency", [&] { model.node_latency = given.number(0, 1e5); }},
        {"--overhead", [&] { model.overhead = given.number(10, 1e5); }},
        {"--nic-bandwidth", [&] { model.nic_bandwidth = given.number(0.01, 1e4); }},
        {"--copy-bandwidth", [&] { model.copy_bandwidth = given.number(0.01, 1e4); }},
        {"--combine-bandwidth", [&] { model.combine_bandwidth = given.number(0.01, 1e4); }},
        {"--eager-limit", [&] { model.eager_limit = given.whole(0, max_size); }},
    };
    for (size_t index = 0; index < arguments.size(); ++index) {
        const std::string word = arguments[index];
        if (!word.starts_with('-')) {
            kinds.push_back(kind_named(word));
            continue;
        }
        const size_t equals = word.find('=');
        given.name = word.substr(0, equals);
        const auto option = options.find(given.name);
        if (option == options.end()) {
            refuse("there is no option " + in_quotes(given.name) + ": see --help");
        }
        if (equals == std::string::npos && ++index == arguments.size()) {
            refuse(given.name + " needs a value");
        }
        given.value = equals == std::string::npos ? arguments[index] : word.substr(equals + 1);
        option->second();
    }
    const int ranks = nodes * node_size;
    if (ranks < 2 || ranks > max_ranks) {
        refuse("a job must have from 2 to " + std::to_string(max_ranks) + " ranks, not " +
               std::to_string(ranks));
    }
    if (ranks > max_alltoall_ranks && std::ranges::count(kinds, METHANE_ALLTOALL) != 0) {
        refuse("alltoall has a block for each pair of ranks, so it takes at most " +
               std::to_string(max_alltoall_ranks));
    }
    if (root >= ranks) {
        refuse("--root must be below the number of ranks, " + std::to_string(ranks));
    }
    if (domains > node_size) {
        refuse("--domains cannot be more than --ranks-per-node");
    }
    // The bound is worked out in steps of half the overhead.
    if (std::max(model.latency, model.node_latency) > 1000 * model.overhead) {
        refuse("a latency cannot be more than 1000 times the overhead");
    }
    if (sizes.empty()) {
        refuse("--sizes needs a value");
    }
    if (kinds.empty()) {
        kinds.assign(known_kinds.begin(), known_kinds.begin() + 6);
    }
}

}  // namespace methane::simulator
