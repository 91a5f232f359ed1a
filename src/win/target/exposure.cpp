#include "win/target/exposure.hpp"

#include <algorithm>

namespace methane::win {

void Exposure::attach(int64_t offset, uint64_t size, net::Network* network) {
    if (size == 0) {
        empty_regions_.insert(offset);
        return;
    }
    int64_t end = 0;
    const auto next = regions_.upper_bound(offset);
    if (__builtin_add_overflow(offset, size, &end) ||
        (next != regions_.end() && next->second.begin < end)) {
        throw_error(METHANE_RMA_ATTACH, "the memory overlaps a region that is attached already");
    }
    Region region{offset, nullptr};
    if (network != nullptr) {
        region.registration = network->expose({base_ + offset, size});
        if (region.registration == nullptr) {
            throw_error(
                base_ == nullptr ? METHANE_RMA_ATTACH : METHANE_UNSUPPORTED,
                network->last_error() + "; the native path and the network domain need that");
        }
    }
    regions_.emplace(end, std::move(region));
}

void Exposure::detach(int64_t offset) {
    if (const auto found = regions_.upper_bound(offset);
        found != regions_.end() && found->second.begin == offset) {
        regions_.erase(found);
        recent_ = {0, -1};
    } else if (!empty_regions_.extract(offset)) {
        throw_error(METHANE_RMA_ATTACH, "no attached region begins at that address");
    }
}

void Exposure::drop_regions() {
    for (auto& [end, region] : regions_) {
        region.registration.reset();
    }
}

bool Exposure::search(Bounds bounds) const {
    for (auto region = regions_.upper_bound(bounds.low);
         region != regions_.end() && region->second.begin <= bounds.low; ++region) {
        if (region->first >= bounds.high) {
            recent_ = {region->second.begin, region->first};
            return true;
        }
        bounds.low = region->first;
    }
    return false;
}

bool Exposure::covers(const Stride& blocks, uint64_t beyond) const {
    Bounds first{blocks.offset, 0};
    if (__builtin_add_overflow(blocks.offset, blocks.length + beyond, &first.high)) {
        return false;
    }
    const std::optional<Bounds> all = repeat(first, blocks.count, blocks.step);
    if (!all || covers(*all)) {
        return all.has_value();
    }
    // The gaps between the blocks need not be attached.
    uint64_t block = 0;
    while (block < blocks.count &&
           covers({blocks.block(block), blocks.block(block) + (first.high - first.low)})) {
        ++block;
    }
    return block == blocks.count;
}

RegionKey Exposure::locate(int64_t offset) const {
    RegionKey answer{};
    const auto found = regions_.upper_bound(offset);
    if (found != regions_.end() && found->second.begin <= offset && found->second.registration) {
        const ConstBytes key = found->second.registration->key();
        answer = {found->second.begin,
                  static_cast<uint64_t>(found->first - found->second.begin),
                  key.size(),
                  {}};
        std::ranges::copy(key, answer.key.begin());
    }
    return answer;
}

}  // namespace methane::win
