#include "coll/pattern/sections.hpp"

namespace methane::coll {
namespace {

// Up to this much for a whole node, the messages that bundles save cost more than their extra copy.
constexpr uint64_t max_bundled = 16384;

// The sender of a short message has to copy it too. So if there can be a few long shares, those are
// best. Otherwise the copying is spread over as many rails as are worth their messages.
int rails_for(const Topology& topology, uint64_t size) {
    constexpr uint64_t long_share = 2 * Rails::min_share;
    constexpr uint64_t max_unshared = 4096;
    const uint64_t share = size >= 4 * long_share ? long_share : 512;
    return size <= max_unshared ? 1 : Rails::count_for(topology, size, share);
}

}  // namespace

Sections::Sections(Stream& stream, const Blocks& blocks, uint64_t unit)
    : place_(stream.place()),
      run_(stream, blocks, place_.topology().order()),
      rails_(rails_for(place_.topology(), run_.all().size)),
      pieces_(Rails::pieces_for(place_.topology(), run_.all().size, rails_, 2 * Stream::count)),
      cuts_(run_.all().size, rails_ * pieces_, unit),
      node_(place_.on_node()) {
    if (node_.size > Place::max_fan_in &&
        run_.range(node_.offset, node_.size).size <= max_bundled) {
        while (bundle_size_ * bundle_size_ < node_.size) {
            ++bundle_size_;
        }
    }
    const int first = node_.self - node_.self % bundle_size_;
    bundle_ = node_.every(first, 1, std::min(bundle_size_, node_.size - first));
}

// The streams take the pieces in turn. Each has a part of the run, and each rail a part of that.
Range Sections::share(uint64_t piece, int rail) const {
    const Range of_stream = Cuts(pieces_, Stream::count).range(piece % Stream::count);
    return cuts_.range(of_stream.start * rails_ + rail * of_stream.size + piece / Stream::count);
}

std::span<const Buffer> Sections::shares(Stream& stream, uint64_t piece) const {
    const std::span<Buffer> all = stream.array<Buffer>(rails_);
    for (int rail = 0; rail < rails_; ++rail) {
        all[rail] = run_[share(piece, rail)];
    }
    return all;
}

uint64_t Sections::start_in(Range share, int node) const {
    const uint64_t start = run_.range(place_.topology().start_of(node), 0).start;
    return std::clamp(start, share.start, share.end()) - share.start;
}

}  // namespace methane::coll
