#include "simulator/trace.hpp"

#include <utility>

namespace methane::simulator {

void Trace::watch(std::byte* address) {
    if (std::ranges::count(watched_, address) == 0) {
        watched_.push_back(address);
    }
}

Trace::Samples Trace::read(int rank, const Buffer& from) const {
    if (!contiguous(from)) {
        throw_error(METHANE_UNSUPPORTED, "samples cannot be traced out of a packer");
    }
    const std::byte* start = contents(from).data();
    Samples samples;
    for (auto next = values_[rank].lower_bound(start);
         next != values_[rank].end() && next->first < start + from.size; ++next) {
        samples.push_back({static_cast<uint64_t>(next->first - start), next->second});
    }
    return samples;
}

void Trace::write(int rank, const Buffer& to, const Samples& samples) {
    if (contiguous(to)) {
        const std::byte* start = contents(to).data();
        auto& values = values_[rank];
        values.erase(values.lower_bound(start), values.lower_bound(start + to.size));
        for (const Sample& sample : samples) {
            set(rank, start + sample.offset, sample.value);
        }
        return;
    }
    // Only the packer knows where a byte goes, so it gets a real one.
    for (const Sample& sample : samples) {
        constexpr std::byte marker{1};
        to.packer->unpack(&to, to.start + sample.offset, &marker, 1);
        for (std::byte* address : watched_) {
            if (std::exchange(*address, {}) == marker) {
                set(rank, address, sample.value);
            }
        }
    }
}

// A sample that meets no other is lost, so it will be missed in the result.
void Trace::combine(int rank, std::byte* to, const std::byte* left, const std::byte* right,
                    size_t size) {
    Samples sums;
    for (const Sample& sample : read(rank, coll::buffer_at(left, size))) {
        if (const auto other = values_[rank].find(right + sample.offset);
            other != values_[rank].end()) {
            sums.push_back({sample.offset, sample.value + other->second});
        }
    }
    write(rank, coll::buffer_at(to, size), sums);
}

}  // namespace methane::simulator
