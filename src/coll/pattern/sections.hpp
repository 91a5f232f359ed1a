// Cuts the blocks of an allgather or a reduce-scatter into shares for the rails, and says which
// node, and which rank of this node, each byte belongs to.
#pragma once

#include "coll/pattern/block_run.hpp"
#include "coll/pattern/rails.hpp"

namespace methane::coll {

// A share is one range of the run, so it needs no copy. It may have the blocks of only a few nodes,
// which then have more to send or to combine. But the shares that are under way at one time lie
// far apart, so that evens out.
//
// On a large node, short blocks travel in bundles, so that no head has to hear from all its ranks.
// The first rank of a bundle is its owner. Otherwise each rank is a bundle of its own.
class Sections {
public:
    Sections(Stream& stream, const Blocks& blocks, uint64_t unit);

    [[nodiscard]] const BlockRun& run() const { return run_; }
    [[nodiscard]] int rails() const { return rails_; }
    [[nodiscard]] uint64_t pieces() const { return pieces_; }
    [[nodiscard]] uint64_t piece_size() const { return divide_up(run_.all().size, pieces_); }

    [[nodiscard]] Range share(uint64_t piece, int rail) const;
    [[nodiscard]] std::span<const Buffer> shares(Stream& stream, uint64_t piece) const;
    // Where each node's bytes begin in a share, for `Cuts`. It may have none.
    [[nodiscard]] auto in(Range share) const {
        return [this, share](uint64_t node) { return start_in(share, static_cast<int>(node)); };
    }

    // This rank's bundle, the bytes of a member, and those that this rank owns.
    [[nodiscard]] const Members& bundle() const { return bundle_; }
    [[nodiscard]] Range block_of(int member) const {
        return run_.range(bundle_.offset + bundle_.first + member);
    }
    [[nodiscard]] Range owned() const {
        return bundle_.leads() ? owned_by(bundle_.first) : Range{};
    }
    // Calls `visit(rank, its bytes among these)` for each owner on this node that has any.
    void each_owner_in(Range bytes, auto&& visit) const {
        for (int index = 0; index < node_.size; index += bundle_size_) {
            if (const Range part = owned_by(index) & bytes; part.size != 0) {
                visit(node_[index], part);
            }
        }
    }

private:
    [[nodiscard]] uint64_t start_in(Range share, int node) const;
    [[nodiscard]] Range owned_by(int index) const {
        return run_.range(node_.offset + index, std::min(bundle_size_, node_.size - index));
    }

    const Place& place_;
    BlockRun run_;
    int rails_;
    uint64_t pieces_;
    Cuts cuts_;
    Members node_;
    int bundle_size_ = 1;
    Members bundle_;
};

}  // namespace methane::coll
