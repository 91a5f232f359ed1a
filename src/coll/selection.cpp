#include "coll/selection.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "coll/intercomm.hpp"
#include "coll/pattern/pieces.hpp"

namespace methane::coll {

// Each has a file of its name in algorithm/.
Run allgather_direct, allgather_leaders, allgather_rails, allreduce_exchange, allreduce_leaders,
    allreduce_rails, alltoall_aggregated, alltoall_direct, alltoall_grid, bcast_rails, bcast_tree,
    gather_direct, gather_tree, neighbor_direct, reduce_rails, reduce_scatter_direct,
    reduce_scatter_leaders, reduce_scatter_rails, reduce_tree, scan_chain, scan_doubling;

namespace {

using enum Algorithm::Sizes;

constexpr uint64_t kib = 1024;
constexpr uint64_t max_scratch = 4096 * kib;

bool always(const Shape& /*shape*/) { return true; }

bool on_small_node(const Shape& shape) {
    return shape.topology.nodes() == 1 && shape.topology.size() <= Place::max_fan_in;
}

// There is nothing that a node's ranks could share.
bool few_and_flat(const Shape& shape) {
    return on_small_node(shape) ||
           (shape.topology.largest_node() == 1 && shape.topology.size() <= 4);
}

bool has_shared_nodes(const Shape& shape) {
    return shape.topology.nodes() > 1 && shape.topology.largest_node() > 1;
}

bool has_rank_for_8_nodes(const Shape& shape) {
    return shape.topology.nodes() <= 8 * shape.topology.smallest_node();
}

// No leader then has more than 16 nodes or ranks to see to.
constexpr const char* when_leaders_suit =
    "for blocks of up to 32 bytes on average and 256 KiB in all, on more than 4 nodes, if their "
    "number and each one's ranks are within a factor of 16";
bool suits_leaders(const Shape& shape) {
    const Topology& topology = shape.topology;
    return shape.size <= uint64_t{32} * topology.size() && topology.nodes() > 4 &&
           topology.nodes() <= 16 * topology.smallest_node() &&
           topology.largest_node() <= 16 * topology.nodes();
}

// A leader may hold all the data once for each of its nodes.
bool fits_leaders(const Shape& shape) {
    const uint64_t nodes = divide_up(shape.topology.nodes(), shape.topology.smallest_node());
    return shape.size <= std::min(max_uncut, max_scratch / nodes);
}

bool is_long(const Shape& shape, uint64_t from) {
    return shape.size >= from && (!shape.by_host || shape.size > max_uncut);
}

// Of the cells that a handler holds in `alltoall_aggregated`.
uint64_t cells_held(const Shape& shape) {
    const uint64_t node = shape.topology.largest_node();
    return node * node * divide_up(shape.topology.nodes(), shape.topology.smallest_node());
}

// docs/collectives.md has this table, and a test holds it to that.
constexpr auto table = std::to_array<Algorithm>({
    {"rails", kinds_of(METHANE_BCAST), bcast_rails, agreed, "from 64 KiB, on more than 4 ranks",
     [](const Shape& shape) { return shape.size >= 64 * kib && shape.topology.size() > 4; }},
    {"tree", kinds_of(METHANE_BCAST), bcast_tree, checked, "otherwise", always},
    {"rails", kinds_of(METHANE_REDUCE), reduce_rails, agreed, "from 64 KiB, on more than 2 ranks",
     [](const Shape& shape) { return is_long(shape, 64 * kib) && shape.topology.size() > 2; }},
    {"tree", kinds_of(METHANE_REDUCE), reduce_tree, checked, "otherwise", always},
    {"rails", kinds_of(METHANE_ALLREDUCE), allreduce_rails, agreed, "from 32 KiB",
     [](const Shape& shape) { return is_long(shape, 32 * kib); }},
    {"leaders", kinds_of(METHANE_ALLREDUCE, METHANE_BARRIER), allreduce_leaders, checked,
     "up to 512 bytes, on 9 to 128 nodes that each have a rank for every 8 nodes",
     [](const Shape& shape) {
         const int nodes = shape.topology.nodes();
         return shape.size <= 512 && nodes > 8 && nodes <= 128 && has_rank_for_8_nodes(shape);
     },
     [](const Shape& shape) {
         return shape.topology.nodes() > 1 &&
                std::min(shape.size, max_uncut) <= max_scratch / shape.topology.nodes();
     }},
    {"exchange", kinds_of(METHANE_ALLREDUCE, METHANE_BARRIER), allreduce_exchange, checked,
     "otherwise", always},
    {"direct", reduce_scatters, reduce_scatter_direct, agreed,
     "on one node of up to 16 ranks, or on up to 4 nodes of one", few_and_flat,
     [](const Shape& shape) { return shape.topology.size() <= 1024; }},
    {"leaders", reduce_scatters, reduce_scatter_leaders, agreed, when_leaders_suit, suits_leaders,
     fits_leaders},
    {"rails", reduce_scatters, reduce_scatter_rails, agreed, "otherwise", always},
    {"direct", allgathers, allgather_direct, may_be_less,
     "on one node of up to 16 ranks, or on up to 4 nodes of one", few_and_flat},
    {"leaders", allgathers, allgather_leaders, agreed, when_leaders_suit, suits_leaders,
     fits_leaders},
    {"rails", allgathers, allgather_rails, agreed, "otherwise", always},
    {"grid", kinds_of(METHANE_ALLTOALL), alltoall_grid, agreed,
     "for blocks of up to 512 bytes, on more than 4 nodes of one size, with more than one rank "
     "and a rank for every 8 nodes",
     [](const Shape& shape) {
         return has_shared_nodes(shape) && shape.size <= 512 && shape.topology.nodes() > 4 &&
                has_rank_for_8_nodes(shape);
     },
     [](const Shape& shape) {
         return shape.topology.smallest_node() == shape.topology.largest_node() &&
                shape.size <= max_scratch / shape.topology.size();
     }},
    {"aggregated", kinds_of(METHANE_ALLTOALL), alltoall_aggregated, agreed,
     "for blocks of up to 512 bytes, on several nodes with more than one rank",
     [](const Shape& shape) { return has_shared_nodes(shape) && shape.size <= 512; },
     [](const Shape& shape) { return shape.size <= max_scratch / cells_held(shape); }},
    {"aggregated", kinds_of(METHANE_ALLTOALLV, METHANE_ALLTOALLW), alltoall_aggregated, may_be_less,
     "for up to 512 ranks, on several nodes with more than one",
     [](const Shape& shape) { return has_shared_nodes(shape) && shape.topology.size() <= 512; },
     [](const Shape& shape) { return 32 <= max_scratch / cells_held(shape); }},
    {"direct", alltoalls, alltoall_direct, may_be_less, "otherwise", always},
    {"tree", kinds_of(METHANE_GATHER, METHANE_SCATTER), gather_tree, agreed,
     "for blocks of up to 1 KiB, on several nodes and more than 4 ranks",
     [](const Shape& shape) {
         return shape.topology.nodes() > 1 && shape.topology.size() > 4 && shape.size <= kib;
     },
     [](const Shape& shape) { return shape.size <= max_scratch / shape.topology.size(); }},
    {"direct", gathers | scatters, gather_direct, may_be_less, "otherwise", always},
    {"chain", scans, scan_chain, checked,
     "on one node of up to 16 ranks, on up to 4 ranks, or from 8 KiB for each rank",
     [](const Shape& shape) {
         return few_and_flat(shape) || shape.topology.size() <= 4 ||
                shape.size / shape.topology.size() >= 8 * kib;
     }},
    {"doubling", scans, scan_doubling, checked, "otherwise", always},
    {"direct", neighborhoods, neighbor_direct, may_be_less, "always", always},
});

// Where the search for each kind begins.
constexpr auto first_lines = [] {
    std::array<uint8_t, METHANE_COLLECTIVE_KINDS> lines{};
    for (size_t kind = 0; kind < lines.size(); ++kind) {
        while (!among(static_cast<Kind>(kind), table[lines[kind]].kinds)) {
            ++lines[kind];
        }
    }
    return lines;
}();

Task nothing(Stream& /*stream*/, const Call& /*call*/) { return {}; }

}  // namespace

std::span<const Algorithm> algorithms() { return table; }

std::string key_of(Kind kind) { return lower_case(std::string_view(name_of(kind)).substr(4)); }

Selection::Selection(std::string_view overrides) {
    for (const std::string& entry : split_words(lower_case(overrides))) {
        const size_t colon = entry.find(':');
        const std::string name = entry.substr(colon == std::string::npos ? 0 : colon + 1);
        const std::string key = colon == std::string::npos ? "" : entry.substr(0, colon);
        std::vector<std::string> names;
        for (int index = 0; index < METHANE_COLLECTIVE_KINDS; ++index) {
            const auto kind = static_cast<Kind>(index);
            for (const Algorithm& algorithm : table) {
                if (among(kind, algorithm.kinds) && (key.empty() || key == key_of(kind))) {
                    forced_[kind] = name == algorithm.name ? &algorithm : forced_[kind];
                    if (std::ranges::count(names, algorithm.name) == 0) {
                        names.emplace_back(algorithm.name);
                    }
                }
            }
        }
        if (!entry.empty() && std::ranges::count(names, name) == 0) {
            throw_error(METHANE_BAD_ARGUMENT,
                        "METHANE_COLL_ALGORITHM has " + in_quotes(entry) + ", but " +
                            (names.empty() ? "no collective is called " + in_quotes(key)
                                           : "the algorithm must be " + list_of(names, "or")));
        }
    }
}

const Algorithm& Selection::choose(const Shape& shape) const {
    if (const Algorithm* forced = forced_[shape.kind]; forced != nullptr && forced->able(shape)) {
        return *forced;
    }
    return *std::find_if(&table[first_lines[shape.kind]], table.end(),
                         [&](const Algorithm& algorithm) {
                             return among(shape.kind, algorithm.kinds) &&
                                    algorithm.preferred(shape) && algorithm.able(shape);
                         });
}

Plan Selection::plan(Context& context, const Call& call) const {
    const bool reduces = among(call.kind, reductions);
    const Place& place = context.place(reduces && !call.reduction.commutes);
    if (context.remote_size() != 0) {
        return {across_groups, &place, 0, 0, !reduces && call.kind != METHANE_BCAST};
    }
    const uint64_t size = agreed_size(call, place.rank());
    const Algorithm& algorithm =
        choose({call.kind, size, reduces && call.reduction.by_host != nullptr, place.topology()});
    const bool cut = algorithm.sizes == agreed || (reduces && size > max_uncut / 4);
    uint64_t details = mix(&algorithm - table.data(), cut ? size : 0);
    details = mix(details, among(call.kind, rooted) ? call.root : 0);
    if (reduces && call.reduction.by_host == nullptr) {
        details = mix(details, reducer_of(call.reduction.element).size);
    }
    const bool empty = size == 0 && (reduces || algorithm.sizes == agreed);
    return {empty ? nothing : algorithm.run, &place, size, details, algorithm.sizes == may_be_less};
}

}  // namespace methane::coll
