#include "coll/pattern/rails.hpp"

namespace methane::coll {

int Rails::count_for(const Topology& topology, uint64_t size) {
    const int most = std::min(topology.smallest_node(), Place::max_fan_in);
    return static_cast<int>(std::clamp<uint64_t>(size / min_share, 1, most));
}

int Rails::count_for_reduction(const Topology& topology, uint64_t size) {
    const bool one_row = topology.nodes() == 1 && topology.size() <= Place::max_fan_in;
    return one_row ? topology.size() : count_for(topology, size);
}

uint64_t Rails::pieces_in_tree(const Topology& topology, uint64_t size, int rails) {
    constexpr uint64_t wanted = 32;
    const uint64_t affordable = topology.nodes() > 2 ? size / (2 * min_share * rails) : 0;
    return std::max(
        {divide_up(size, piece_size(rails)), std::min(wanted, affordable), uint64_t{1}});
}

uint64_t Rails::piece_size(int rails) {
    constexpr uint64_t max_share = uint64_t{256} << 10;
    constexpr uint64_t max_piece = uint64_t{1} << 20;
    return std::min(rails * max_share, max_piece);
}

// A rail's tree may be as wide as a row without any rank's taking in more than the whole data.
Rails::Rails(Stream& stream, int count, uint64_t size, bool by_domain)
    : count_(count), node_(stream.place().on_node()), column_(stream) {
    const int rows = node_.size / count;
    const int row = std::min(node_.self / count, rows - 1);
    row_ = node_.every(row * count, 1, row == rows - 1 ? node_.size - row * count : count);
    if (count == 1) {
        column_.add_node(stream.place(), METHANE_NO_RANK, size, by_domain);
    } else if (has_rail()) {
        column_.add(node_.every(rail(), count, rows), std::max(2, count / 4));
    }
}

Task Rails::reduce_to_heads(Stream& stream, const Rails& rails, std::span<const Buffer> shares,
                            const std::byte*& data, std::byte* sum) {
    const Members& row = rails.row_;
    const size_t size = rails.has_rail() ? shares[rails.rail()].size : 0;
    row.for_others([&](int other) {
        if (other < rails.count_ && shares[other].size != 0) {
            stream.send(row[other], shares[other]);
        }
    });
    if (size != 0 && row.size > 1) {
        sum = sum != nullptr ? sum : stream.scratch(size);
        const Stream::Terms terms = receive_terms(stream, row, data, sum, size);
        co_await stream.wait();
        co_await stream.fold(sum, terms, size);
        data = sum;
    }
    co_await stream.wait();
    if (size != 0) {
        co_await reduce_up(stream, rails.column_, data, sum, size);
    }
}

Task Rails::spread_from_heads(Stream& stream, const Rails& rails, std::span<const Buffer> shares,
                              int holder) {
    const Members& row = rails.row_;
    const Buffer own = rails.has_rail() ? shares[rails.rail()] : Buffer{};
    if (own.size != 0) {
        co_await bcast_down(stream, rails.column_, own, holder);
    }
    row.for_others([&](int other) {
        if (other < rails.count_ && shares[other].size != 0 && row[row.self] != holder) {
            stream.receive(row[other], shares[other]);
        }
        if (own.size != 0 && row[other] != holder) {
            stream.send(row[other], own);
        }
    });
    co_await stream.wait();
}

std::span<const Buffer> shares_of(Stream& stream, const Buffer& data, const Cuts& cuts, int count) {
    const std::span<Buffer> shares = stream.array<Buffer>(count);
    for (int rail = 0; rail < count; ++rail) {
        shares[rail] = slice(data, cuts.range(rail));
    }
    return shares;
}

}  // namespace methane::coll
