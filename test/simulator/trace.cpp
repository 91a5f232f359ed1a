#include "simulator/trace.hpp"

#include "coll/pattern/block_run.hpp"

namespace methane::simulator {
namespace {

// Calls `visit(contiguous bytes, their offset in the buffer)` for all of the buffer.
void each_part(const Buffer& buffer, const auto& visit) {
    if (contiguous(buffer)) {
        return visit(contents(buffer), 0);
    }
    const coll::BlockRun& run = coll::BlockRun::of(buffer);
    run.each_block_in({buffer.start, buffer.size}, [&](int /*index*/, coll::Range part) {
        visit(contents(run[part]), part.start - buffer.start);
    });
}

}  // namespace

Trace::Samples Trace::read(int rank, const Buffer& from) const {
    const auto& values = values_[rank];
    Samples samples;
    each_part(from, [&](ConstBytes part, uint64_t start) {
        for (auto next = values.lower_bound(part.data());
             next != values.end() && next->first < part.data() + part.size(); ++next) {
            samples.push_back({start + (next->first - part.data()), next->second});
        }
    });
    return samples;
}

void Trace::write(int rank, const Buffer& to, const Samples& samples) {
    auto& values = values_[rank];
    auto next = samples.begin();
    each_part(to, [&](ConstBytes part, uint64_t start) {
        values.erase(values.lower_bound(part.data()),
                     values.lower_bound(part.data() + part.size()));
        for (; next != samples.end() && next->offset < start + part.size(); ++next) {
            values[&part[next->offset - start]] = next->value;
        }
    });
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
