// Cuts the blocks of an allgather or a reduce-scatter so that each byte crosses the network once
// for each node that needs it.
#pragma once

#include "coll/pattern/block_run.hpp"
#include "coll/pattern/exchange.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {

// The blocks of each node's ranks are cut into a part for each rail, and each part into a section
// for each piece. A rail's share of a piece has one section from every node, in the order of the
// slots of the heads' exchange.
class Sections {
public:
    Sections(Stream& stream, const Blocks& blocks, uint64_t unit);

    [[nodiscard]] const BlockRun& run() const { return run_; }
    [[nodiscard]] int rails() const { return rails_; }
    [[nodiscard]] uint64_t pieces() const { return pieces_; }
    [[nodiscard]] uint64_t piece_size() const { return divide_up(run_.all().size, pieces_); }
    // Among the heads of this rank's rail.
    [[nodiscard]] const Exchange& exchange() const { return exchange_; }

    // Where a section is in the run.
    [[nodiscard]] Range section(uint64_t piece, int rail, int node) const;

    // One piece's shares. On a lone node they are the blocks themselves, and otherwise scratch
    // space.
    struct Piece {
        std::span<const Buffer> shares;
        // The rest is only for heads. Where each slot begins in this rail's share,
        const uint64_t* slots;
        // and where the sections of this node and of its partner in the exchange are.
        Range own;
        Range partners;
    };
    [[nodiscard]] Piece lay_out(Stream& stream, uint64_t piece) const;
    // Copies the sections into their shares, or back.
    void fill(Stream& stream, uint64_t piece, const Piece& layout) const {
        move(stream, piece, layout, true);
    }
    void drain(Stream& stream, uint64_t piece, const Piece& layout) const {
        move(stream, piece, layout, false);
    }

private:
    void move(Stream& stream, uint64_t piece, const Piece& layout, bool filling) const;

    const Place& place_;
    BlockRun run_;
    uint64_t unit_;
    int rails_;
    uint64_t pieces_;
    Exchange exchange_;
    std::span<int> nodes_;  // In the order of the slots.
};

}  // namespace methane::coll
