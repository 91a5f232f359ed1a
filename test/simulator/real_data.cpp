#include "simulator/real_data.hpp"

#include <cstring>

#include "base/hash.hpp"

namespace methane::simulator {

using namespace coll;

namespace {

constexpr std::byte untouched{0xee};

// The upper triangle of a matrix of two rows.
struct Matrix {
    uint32_t a, b, d;
};

template <class Unit>
void apply(void* to, const void* left, const void* right, uint64_t size, const auto& operation) {
    for (uint64_t index = 0; index < size / sizeof(Unit); ++index) {
        static_cast<Unit*>(to)[index] = operation(static_cast<const Unit*>(left)[index],
                                                  static_cast<const Unit*>(right)[index]);
    }
}

methane_error multiply(const Operator* /*self*/, void* to, const void* left, const void* right,
                       uint64_t size) {
    apply<Matrix>(to, left, right, size, [](const Matrix& x, const Matrix& y) {
        return Matrix{x.a * y.a, x.a * y.b + x.b * y.d, x.d * y.d};
    });
    return size % sizeof(Matrix) == 0 ? METHANE_OK : METHANE_BAD_TYPE;
}

Operator operator_of(Arithmetic arithmetic) {
    if (arithmetic == Arithmetic::matrix_product) {
        return {METHANE_NO_OP, METHANE_BYTE, sizeof(Matrix), false, multiply, 0, 0};
    }
    const Element element =
        arithmetic == Arithmetic::rounded_sum ? METHANE_FLOAT64 : METHANE_UINT64;
    return {METHANE_SUM, element, unit_of(arithmetic), true, nullptr, 0, 0};
}

// All data is copied from a cycle of random units, which is far quicker than drawing it. Their
// number is a prime, so no misplaced block looks right. Odd factors never make a product zero.
void draw(Bytes data, Arithmetic arithmetic, uint64_t seed) {
    constexpr uint64_t cycle = 20011;
    static const auto words = [] {
        std::vector<uint32_t> all(3 * cycle);
        for (uint64_t index = 0; index < all.size(); ++index) {
            all[index] = static_cast<uint32_t>(mix(index, 1)) | 1;
        }
        return all;
    }();
    static const auto fractions = [] {
        std::vector<double> all(cycle);
        for (uint64_t index = 0; index < cycle; ++index) {
            all[index] = words[index] / 3e9;
        }
        return all;
    }();
    const ConstBytes all = arithmetic == Arithmetic::rounded_sum
                               ? std::as_bytes(std::span(fractions))
                               : std::as_bytes(std::span(words)).first(cycle * unit_of(arithmetic));
    for (uint64_t start = seed % cycle * unit_of(arithmetic); !data.empty(); start = 0) {
        const uint64_t size = std::min(data.size(), all.size() - start);
        std::memcpy(data.data(), &all[start], size);
        data = data.subspan(size);
    }
}

// Calls `visit(a part of the buffer, where it is among the packed bytes)`, and returns their size.
uint64_t each_part(const Blocks& blocks, const auto& visit) {
    uint64_t done = 0;
    for (int index = 0; index < (blocks.list != nullptr ? blocks.count : 1); ++index) {
        const Buffer part = blocks.list != nullptr ? block(blocks, index) : blocks.whole;
        visit(part, done);
        done += part.size;
    }
    return done;
}

uint64_t size_of(const Blocks& blocks) {
    return each_part(blocks, [](const Buffer& /*part*/, uint64_t /*start*/) {});
}

}  // namespace

RealData::RealData(const Machine& machine, const Case& chosen)
    : machine_(machine),
      case_(chosen),
      unit_(unit_of(chosen.arithmetic)),
      every_other_(static_cast<int64_t>(2 * unit_)),
      ranks_(machine.size()) {
    every_other_.add(0, unit_);
    for (int rank = 0; rank < machine.size(); ++rank) {
        describe(rank);
    }
    fill(chosen.seed);
}

bool RealData::varies() const {
    return is(kinds_of(METHANE_ALLGATHERV, METHANE_ALLTOALLV, METHANE_ALLTOALLW, METHANE_GATHERV,
                       METHANE_SCATTERV, METHANE_REDUCE_SCATTER, METHANE_NEIGHBOR_ALLGATHERV,
                       METHANE_NEIGHBOR_ALLTOALLV, METHANE_NEIGHBOR_ALLTOALLW));
}

// Whether the rank has a block of its own, to send or to receive.
bool RealData::contributes(int rank) const {
    return !is(rooted) || machine_.peers_of(rank).has(case_.root);
}

uint64_t RealData::block_size(int source, int target) const {
    const uint64_t usual = case_.count * unit_;
    // The blocks of both groups must add up to the same.
    if (is(reduce_scatters) && machine_.split != 0) {
        return usual * machine_.peers_of(target).size;
    }
    if (!varies()) {
        return usual;
    }
    const uint64_t key = is(gathers | allgathers | neighbor_allgathers) ? source
                         : is(scatters | reduce_scatters)               ? target
                         : case_.in_place ? mix(std::min(source, target), std::max(source, target))
                                          : mix(source, target);
    const uint64_t choice = mix(key, case_.seed) >> 32;
    const std::array<uint64_t, 8> sizes{0, 0, unit_, 3 * unit_, usual, usual, usual, 4 * usual};
    return sizes[choice % sizes.size()];
}

// The rank behind a block.
int RealData::peer(int rank, int index) const {
    return is(neighborhoods)     ? ranks_[rank].neighbors[index]
           : is(reduce_scatters) ? machine_.group_of(rank).first + index
                                 : machine_.peers_of(rank).first + index;
}

// Some ranks have their listed blocks in reverse.
Blocks RealData::lay_out(int rank, bool output, int blocks, bool listed) {
    Side& side = output ? ranks_[rank].out : ranks_[rank].in;
    const uint64_t choice = mix(mix(rank, output ? 1 : 0), case_.seed) >> 32;
    const uint64_t spread = case_.strided && choice % 2 != 0 ? 2 : 1;
    const methane_packer* packer = spread == 2 ? &every_other_ : nullptr;
    const uint64_t each = block_size(rank, rank);
    uint64_t size = listed ? 0 : blocks * each;
    for (int index = 0; listed && index < blocks; ++index) {
        const int other = peer(rank, index);
        side.list.push_back(
            {nullptr, output ? block_size(other, rank) : block_size(rank, other), packer});
        size += side.list.back().size;
    }
    side.memory.resize(size * spread);
    const Buffer whole{side.memory.data(), size, size != 0 ? packer : nullptr, 0};
    if (!listed) {
        return {whole, each, nullptr, blocks};
    }
    const bool reversed = !is(reduce_scatters) && choice / 2 % 3 == 0;
    uint64_t start = 0;
    for (methane_block& one : side.list) {
        const uint64_t place = reversed ? size - start - one.size : start;
        one = one.size == 0 ? methane_block{}
                            : methane_block{&side.memory[place * spread], one.size, packer};
        start += one.size;
    }
    return {is(reduce_scatters) ? whole : Buffer{}, 0, side.list.data(), blocks};
}

void RealData::describe(int rank) {
    Rank& own = ranks_[rank];
    Call& call = own.call;
    const int size = machine_.size();
    const Group peers = machine_.peers_of(rank);
    const bool is_root = rank == case_.root;
    call.kind = case_.kind;
    if (is(rooted)) {
        call.root = contributes(rank) ? case_.root - peers.first
                    : is_root         ? METHANE_THIS_RANK
                                      : METHANE_NO_RANK;
    }
    own.neighbors = {(rank + size - 1) % size, (rank + 1) % size,
                     rank >= 2 ? rank - 2 : METHANE_NO_RANK,
                     rank + 2 < size ? rank + 2 : METHANE_NO_RANK};
    call.sources = call.destinations = own.neighbors.data();
    call.on_grid = is(neighborhoods);
    const int blocks = is(neighborhoods)     ? static_cast<int>(own.neighbors.size())
                       : is(reduce_scatters) ? machine_.group_of(rank).size
                                             : peers.size;
    const Kinds both_ways = alltoalls | (neighborhoods & ~neighbor_allgathers);
    if (is(both_ways | reduce_scatters) || (is(scatters) && is_root)) {
        call.in = lay_out(rank, false, blocks, varies());
    } else if (is(reductions | gathers | allgathers | neighborhoods) && contributes(rank)) {
        call.in = lay_out(rank, false, 1, false);
        call.in.count = is(neighborhoods) ? blocks : 1;
    }
    if (is(alltoalls | allgathers | neighborhoods) || (is(gathers) && is_root)) {
        call.out = lay_out(rank, true, blocks, varies());
    } else if (case_.kind == METHANE_REDUCE  ? is_root
               : case_.kind == METHANE_BCAST ? is_root || contributes(rank)
                                             : is(reductions | scatters) && contributes(rank)) {
        call.out = lay_out(rank, true, 1, false);
    }
    own.input.resize(size_of(case_.kind == METHANE_BCAST ? call.out : call.in));
    if (is(reductions) && (call.in.whole.size | call.out.whole.size) != 0) {
        call.reduction = operator_of(case_.arithmetic);
    }
    call.in_place = case_.in_place && machine_.split == 0 && (is_root || !is(rooted)) &&
                    is(reductions | gathers | scatters | allgathers | alltoalls);
    if (call.in_place && is(reduce_scatters)) {
        call.out.whole = slice(call.in.whole, 0, call.out.whole.size);
    } else if (call.in_place && is(scatters)) {
        call.out = {};
    } else if (call.in_place) {
        call.in = is(reductions | alltoalls) ? call.out : Blocks{};
    }
}

void RealData::fill(uint64_t seed) {
    summed_ = {};
    for (int rank = 0; rank < machine_.size(); ++rank) {
        Rank& own = ranks_[rank];
        draw(own.input, case_.arithmetic, mix(seed, rank));
        if (!own.out.memory.empty()) {
            std::memset(own.out.memory.data(), static_cast<int>(untouched), own.out.memory.size());
        }
        const auto store = [&](const Buffer& part, uint64_t start) {
            copy(part, buffer_at(own.input.data() + start, part.size));
        };
        if (own.call.in_place && is(gathers | allgathers)) {
            store(block(own.call.out, rank), 0);
        } else {
            const bool broadcasts = case_.kind == METHANE_BCAST && rank == case_.root;
            each_part(broadcasts ? own.call.out : own.call.in, store);
        }
    }
}

RealData::Packed RealData::result(int rank) const {
    const Blocks& out = ranks_[rank].call.out;
    if (case_.kind == METHANE_EXSCAN && rank == 0) {
        return {};
    }
    Packed packed(size_of(out));
    each_part(out, [&](const Buffer& part, uint64_t start) {
        copy(buffer_at(packed.data() + start, part.size), part);
    });
    return packed;
}

ConstBytes RealData::input_block(int rank, int index) const {
    const Blocks& in = ranks_[rank].call.in;
    uint64_t start = in.list == nullptr ? index * in.each : 0;
    for (int before = 0; in.list != nullptr && before < index; ++before) {
        start += in.list[before].size;
    }
    return std::span(ranks_[rank].input).subspan(start, block(in, index).size);
}

// It goes on from the last sum if it can.
const RealData::Packed& RealData::combined(Group terms) {
    if (summed_.size == 0 || summed_.first != terms.first || summed_.size > terms.size) {
        summed_ = {terms.first, 1};
        sum_ = ranks_[terms.first].input;
    }
    for (; summed_.size < terms.size; ++summed_.size) {
        const std::byte* term = ranks_[summed_.end()].input.data();
        const auto add = [](auto left, auto right) { return left + right; };
        if (case_.arithmetic == Arithmetic::integer_sum) {
            apply<uint64_t>(sum_.data(), sum_.data(), term, sum_.size(), add);
        } else if (case_.arithmetic == Arithmetic::rounded_sum) {
            apply<double>(sum_.data(), sum_.data(), term, sum_.size(), add);
        } else {
            multiply(nullptr, sum_.data(), sum_.data(), term, sum_.size());
        }
    }
    return sum_;
}

RealData::Packed RealData::expected(int rank) {
    const Call& call = ranks_[rank].call;
    const int index = rank - machine_.group_of(rank).first;
    Packed all(size_of(call.out));
    uint64_t done = 0;
    const auto append = [&](ConstBytes bytes) {
        copy(slice(buffer_over(all), done, bytes.size()), buffer_at(bytes.data(), bytes.size()));
        done += bytes.size();
    };
    if (all.empty() || (case_.kind == METHANE_EXSCAN && rank == 0)) {
        return {};
    }
    if (case_.kind == METHANE_BCAST) {
        append(ranks_[case_.root].input);
    } else if (is(scatters)) {
        append(input_block(case_.root, index));
    } else if (is(scans)) {
        append(combined({0, case_.kind == METHANE_SCAN ? rank + 1 : rank}));
    } else if (is(reductions)) {
        const int64_t start =
            is(reduce_scatters) ? input_block(rank, index).data() - ranks_[rank].input.data() : 0;
        append(std::span(combined(machine_.peers_of(rank))).subspan(start, all.size()));
    } else {
        for (int from = 0; from < call.out.count; ++from) {
            const int source = peer(rank, from);
            if (source == METHANE_NO_RANK) {
                append(Packed(block(call.out, from).size, untouched));
            } else if (is(gathers | allgathers | neighbor_allgathers)) {
                append(ranks_[source].input);
            } else {
                append(input_block(source, is(neighborhoods) ? from ^ 1 : index));
            }
        }
    }
    return all;
}

}  // namespace methane::simulator
