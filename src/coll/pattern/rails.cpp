#include "coll/pattern/rails.hpp"

namespace methane::coll {

int Rails::count_for(const Topology& topology, uint64_t size, uint64_t share) {
    const int max = std::min(topology.smallest_node(), Place::max_fan_in);
    return static_cast<int>(std::clamp<uint64_t>(size / share, 1, max));
}

int Rails::count_for_reduction(const Topology& topology, uint64_t size) {
    const bool one_row = topology.nodes() == 1 && topology.size() <= Place::max_fan_in;
    return one_row ? topology.size() : count_for(topology, size);
}

uint64_t Rails::pieces_for(const Topology& topology, uint64_t size, int rails, uint64_t wanted) {
    const uint64_t affordable = topology.nodes() > 2 ? size / (2 * min_share * rails) : 0;
    return std::max(
        {divide_up(size, piece_size(rails)), std::min(wanted, affordable), uint64_t{1}});
}

uint64_t Rails::piece_size(int rails) {
    constexpr uint64_t max_share = uint64_t{256} << 10;
    return std::min(rails * max_share, max_piece);
}

Rails::Rails(const Place& place, int count, uint64_t size, bool by_domain)
    : count_(count), size_(size), by_domain_(by_domain), node_(place.on_node()) {
    const int rows = node_.size / count;
    const int row = std::min(node_.self / count, rows - 1);
    row_ = node_.every(row * count, 1, row == rows - 1 ? node_.size - row * count : count);
}

Tree Rails::column(Stream& stream, int radix) const {
    Tree tree(stream);
    return count_ == 1 ? tree.add_node(stream.place(), METHANE_NO_RANK, size_, by_domain_)
                       : tree.add(node_.every(rail(), count_, node_.size / count_), radix);
}

// A lead has to combine all that its children send, so the rail's tree is narrow.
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
        co_await reduce_up(stream, rails.column(stream, std::max(2, rails.count_ / 4)), data, sum,
                           size);
    }
}

// Here it can be as wide as a row, without a stage's sending more than the whole data.
Task Rails::spread_from_heads(Stream& stream, const Rails& rails, std::span<const Buffer> shares,
                              int holder) {
    const Members& row = rails.row_;
    const Buffer own = rails.has_rail() ? shares[rails.rail()] : Buffer{};
    if (own.size != 0) {
        co_await bcast_down(stream, rails.column(stream, rails.count_), own, holder);
    }
    // A receive may copy at once, and the others should not have to wait for that.
    row.for_others([&](int other) {
        if (own.size != 0 && row[other] != holder) {
            stream.send(row[other], own);
        }
    });
    row.for_others([&](int other) {
        if (other < rails.count_ && shares[other].size != 0 && row[row.self] != holder) {
            stream.receive(row[other], shares[other]);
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
