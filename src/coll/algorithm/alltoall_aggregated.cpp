// All-to-all of short blocks, with one message from each node to each other.
//
// Each rank of a node is its handler for a range of nodes. It collects what its node has for those,
// swaps that with their handlers for its own node, and hands out what it gets.
#include "coll/pattern/block_run.hpp"
#include "coll/pattern/pairwise.hpp"

namespace methane::coll {
namespace {

// Where sizes vary, each block gets a cell: a byte for its size, and then the block if that fits.
// The others go directly afterwards.
constexpr uint64_t cell_size = 32;
constexpr uint64_t sent_directly = cell_size;

int handlers_on(const Topology& topology, int node) {
    return std::min(topology.size_of(node), topology.nodes());
}

// The first of the nodes that a handler serves.
int first_served(const Topology& topology, int node, int handler) {
    return static_cast<int>(
        divide_up(static_cast<uint64_t>(handler) * topology.nodes(), handlers_on(topology, node)));
}

// The positions of those nodes' ranks.
Range positions_served(const Topology& topology, int node, int handler) {
    const int start = topology.start_of(first_served(topology, node, handler));
    const int end = topology.start_of(first_served(topology, node, handler + 1));
    return {static_cast<uint64_t>(start), static_cast<uint64_t>(end - start)};
}

int handler_for(const Topology& topology, int node, int served) {
    const int64_t handler = int64_t{served} * handlers_on(topology, node) / topology.nodes();
    return topology.rank_at(topology.start_of(node) + static_cast<int>(handler));
}

// `rows` has a row for each rank of this node, with a cell for each rank that is served. It holds
// what the node sends, and afterwards what it receives.
Task swap_with_nodes(Stream& stream, std::byte* rows, Range served, uint64_t cell) {
    const Place& place = stream.place();
    const Topology& topology = place.topology();
    const Members here = place.on_node();
    const uint64_t column = here.size * cell;
    std::byte* outgoing = stream.scratch(served.size * column);
    std::byte* incoming = stream.scratch(served.size * column);
    for (uint64_t target = 0; target < served.size; ++target) {
        for (int source = 0; source < here.size; ++source) {
            stream.copy(buffer_at(outgoing + target * column + source * cell, cell),
                        buffer_at(rows + (source * served.size + target) * cell, cell));
        }
    }
    const int first = first_served(topology, place.node(), here.self);
    const int end = first_served(topology, place.node(), here.self + 1);
    for (int node = first; node < end; ++node) {
        const Range bytes{(topology.start_of(node) - served.start) * column,
                          topology.size_of(node) * column};
        stream.send(handler_for(topology, node, place.node()), buffer_at(outgoing, bytes));
        stream.receive(handler_for(topology, node, place.node()), buffer_at(incoming, bytes));
    }
    co_await stream.wait();
    for (int node = first; node < end; ++node) {
        const uint64_t before = topology.start_of(node) - served.start;
        const uint64_t size = topology.size_of(node) * cell;
        for (int target = 0; target < here.size; ++target) {
            stream.copy(buffer_at(rows + (target * served.size + before) * cell, size),
                        buffer_at(incoming + before * column + target * size, size));
        }
    }
}

// It has read all of `in` before it writes to `out`.
Task exchange_cells(Stream& stream, const BlockRun& in, const BlockRun& out, uint64_t cell) {
    const Place& place = stream.place();
    const Topology& topology = place.topology();
    const Members here = place.on_node();
    const int handlers = handlers_on(topology, place.node());
    const auto cells_of = [&](const BlockRun& run, int handler) {
        const Range positions = positions_served(topology, place.node(), handler);
        return run[run.range(static_cast<int>(positions.start), static_cast<int>(positions.size))];
    };
    const bool handles = here.self < handlers;
    const Range served = handles ? positions_served(topology, place.node(), here.self) : Range{};
    const uint64_t row = served.size * cell;
    std::byte* rows = stream.scratch(here.size * row);
    for (int turn = 0; turn < here.size; ++turn) {
        const int member = (here.self + turn) % here.size;
        if (handles) {
            stream.receive(here[member], buffer_at(rows + member * row, row));
        }
        if (member < handlers) {
            stream.send(here[member], cells_of(in, member));
        }
    }
    co_await stream.wait();
    if (handles) {
        co_await swap_with_nodes(stream, rows, served, cell);
    }
    for (int turn = 0; turn < here.size; ++turn) {
        const int member = (here.self + turn) % here.size;
        if (member < handlers) {
            stream.receive(here[member], cells_of(out, member));
        }
        if (handles) {
            stream.send(here[member], buffer_at(rows + member * row, row));
        }
    }
    co_await stream.wait();
}

Task exchange_varying(Stream& stream, const Call& call) {
    const Topology& topology = stream.place().topology();
    const uint64_t size = topology.size() * cell_size;
    std::byte* cells = stream.scratch(size);
    std::fill_n(cells, size, std::byte{});
    const auto cell_of = [&](int rank) { return cells + topology.position_of(rank) * cell_size; };
    for (int rank = 0; rank < topology.size(); ++rank) {
        const Buffer data = block(call.in, rank);
        *cell_of(rank) = static_cast<std::byte>(std::min(data.size, sent_directly));
        if (data.size < sent_directly) {
            stream.copy(buffer_at(cell_of(rank) + 1, data.size), data);
        }
    }
    const Blocks blocks{buffer_at(cells, size), cell_size, nullptr, topology.size()};
    const BlockRun run(stream, blocks, nullptr);
    co_await exchange_cells(stream, run, run, cell_size);
    // The cells of a rank that is lost hold anything.
    const bool trusted = !stream.has_failed();
    const auto size_from = [&](int rank) {
        return trusted ? static_cast<uint64_t>(*cell_of(rank)) : block(call.out, rank).size;
    };
    for (int rank = 0; rank < topology.size() && trusted; ++rank) {
        if (size_from(rank) < sent_directly) {
            stream.copy(block(call.out, rank), buffer_at(cell_of(rank) + 1, size_from(rank)), rank);
        }
    }
    const auto long_out = [&](int rank) {
        return size_from(rank) >= sent_directly ? block(call.out, rank) : Buffer{};
    };
    if (call.in_place) {
        co_await swap_pairwise(stream, long_out);
    } else {
        co_await pairwise(
            stream,
            [&](int rank) {
                const Buffer data = block(call.in, rank);
                return data.size >= sent_directly ? data : Buffer{};
            },
            long_out);
    }
}

Task exchange_equal(Stream& stream, const Call& call) {
    const BlockRun in(stream, call.in, stream.place().topology().order());
    const BlockRun out(stream, call.out, stream.place().topology().order());
    co_await exchange_cells(stream, in, out, call.out.each);
}

}  // namespace

Task alltoall_aggregated(Stream& stream, const Call& call) {
    return call.kind == METHANE_ALLTOALL ? exchange_equal(stream, call)
                                         : exchange_varying(stream, call);
}

}  // namespace methane::coll
