// The buffers of one collective on all ranks, filled with data, and the results that MPI defines.
#pragma once

#include <deque>

#include "base/datatype/layout.hpp"
#include "coll/call/call.hpp"
#include "simulator/model.hpp"

namespace methane::simulator {

enum class Arithmetic : uint8_t {
    integer_sum,
    rounded_sum,     // Of doubles, whose bits depend on the order.
    matrix_product,  // By the host. It does not commute, and its unit has 12 bytes.
};

struct Case {
    coll::Kind kind;
    uint64_t count = 1;  // The units in a block. In a v form, some blocks have none and some more.
    int root = 0;        // As the machine numbers ranks.
    Arithmetic arithmetic = Arithmetic::integer_sum;
    bool in_place = false;
    bool strided = false;  // About half of the buffers are.
    uint64_t seed = 0;
};

constexpr uint64_t unit_of(Arithmetic arithmetic) {
    return arithmetic == Arithmetic::matrix_product ? 12 : 8;
}

// A neighbourhood has two dimensions: a ring of all ranks, and an open line of every second one.
class RealData {
public:
    using Packed = std::vector<std::byte>;

    RealData(const Machine& machine, const Case& chosen);

    // Gives the same buffers other data.
    void fill(uint64_t seed);

    [[nodiscard]] coll::Call& call(int rank) { return ranks_[rank].call; }
    // Both are empty for a rank that gets nothing. Terms are combined from left to right.
    [[nodiscard]] Packed result(int rank) const;
    [[nodiscard]] Packed expected(int rank);

private:
    struct Side {
        Packed memory;
        std::vector<methane_block> list;
    };
    struct Rank {
        coll::Call call{};
        Side in;
        Side out;
        Packed input;
        std::array<int, 4> neighbors{};
    };

    [[nodiscard]] bool is(coll::Kinds kinds) const { return coll::among(case_.kind, kinds); }
    [[nodiscard]] bool varies() const;
    [[nodiscard]] bool contributes(int rank) const;
    [[nodiscard]] uint64_t block_size(int source, int target) const;
    [[nodiscard]] int peer(int rank, int index) const;
    [[nodiscard]] ConstBytes input_block(int rank, int index) const;
    coll::Blocks lay_out(int rank, bool output, int blocks, bool listed);
    void describe(int rank);
    const Packed& combined(Group terms);

    const Machine& machine_;
    const Case case_;
    const uint64_t unit_;
    Layout every_other_;
    std::vector<Rank> ranks_;
    Group summed_{};  // The ranks whose terms are in `sum_`.
    Packed sum_;
};

}  // namespace methane::simulator
