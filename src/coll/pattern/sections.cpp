#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

// Below this, a further piece costs more in messages than it saves.
constexpr uint64_t min_section = 512;

}  // namespace

// Halving and doubling move no more bytes for a larger radix, so the exchange takes the largest.
Sections::Sections(Stream& stream, const Blocks& blocks, uint64_t unit)
    : place_(stream.place()),
      run_(stream, blocks, place_.topology().order()),
      unit_(unit),
      rails_(Rails::count_for(place_.topology(), run_.all().size)),
      pieces_(divide_up(
          run_.all().size,
          std::max(Rails::piece_size(rails_), min_section * rails_ * place_.topology().nodes()))),
      exchange_(place_.across_nodes(std::min(place_.on_node().self, rails_ - 1)), 0),
      nodes_(stream.array<int>(place_.topology().nodes())) {
    int* next = nodes_.data();
    for (int slot = 0; slot < exchange_.players(); ++slot) {
        const Range members = exchange_.members_in(slot);
        for (uint64_t node = members.start; node < members.end(); ++node) {
            *next++ = static_cast<int>(node);
        }
    }
}

Range Sections::section(uint64_t piece, int rail, int node) const {
    const Topology& topology = place_.topology();
    const Range blocks = run_.range(topology.start_of(node), topology.size_of(node));
    const Range part =
        rails_ == 1 ? Range{0, blocks.size} : Cuts(blocks.size, rails_, unit_).range(rail);
    const Range own =
        pieces_ == 1 ? Range{0, part.size} : Cuts(part.size, pieces_, unit_).range(piece);
    return {blocks.start + part.start + own.start, own.size};
}

Sections::Piece Sections::lay_out(Stream& stream, uint64_t piece) const {
    const std::span<Buffer> shares = stream.array<Buffer>(rails_);
    const std::span<uint64_t> slots = stream.array<uint64_t>(exchange_.players() + 1);
    Piece layout{shares, slots.data(), {}, {}};
    const int own_node = place_.node();
    const int paired = 2 * (static_cast<int>(nodes_.size()) - exchange_.players());
    for (int rail = 0; rail < rails_; ++rail) {
        const bool heading = rail == place_.on_node().self;
        uint64_t size = 0;
        int slot = 0;
        for (const int node : nodes_) {
            const Range here{size, section(piece, rail, node).size};
            size = here.end();
            if (heading && (node >= paired || node % 2 == 0)) {
                slots[slot++] = here.start;
            }
            layout.own = heading && node == own_node ? here : layout.own;
            layout.partners = heading && node == (own_node ^ 1) ? here : layout.partners;
        }
        if (heading) {
            slots[slot] = size;
        }
        shares[rail] = nodes_.size() == 1 ? run_[section(piece, rail, 0)]
                                          : buffer_at(stream.scratch(size), size);
    }
    return layout;
}

void Sections::move(Stream& stream, uint64_t piece, const Piece& layout, bool filling) const {
    for (int rail = 0; rail < rails_ && nodes_.size() > 1; ++rail) {
        uint64_t done = 0;
        for (const int node : nodes_) {
            const Buffer in_blocks = run_[section(piece, rail, node)];
            const Buffer in_share = slice(layout.shares[rail], done, in_blocks.size);
            filling ? stream.copy(in_share, in_blocks) : stream.copy(in_blocks, in_share);
            done += in_blocks.size;
        }
    }
}

}  // namespace methane::coll
