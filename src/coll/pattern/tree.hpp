// Trees over ranks, and the two things that go along one: a reduction up, and a broadcast down.
#pragma once

#include "coll/task/task.hpp"

namespace methane::coll {

// This rank's path through a tree, from the bottom up. In each stage a lead meets its children, and
// then stands for them. So this rank leads every stage but its last, and that too if it is the top.
class Tree {
public:
    // A tree of this rank alone.
    explicit Tree(Stream& stream) : stages_(stream.array<Members>(max_stages).data()) {}

    // Puts a k-nomial tree over `members` on top, unless this rank is not the top so far. Each
    // stage joins neighbouring members, whichever leads, so a reduction keeps their order.
    Tree& add(const Members& members, int radix);
    // The same for the ranks of this node, with stages that suit `size` bytes. With `by_domain` it
    // crosses between NUMA domains as seldom as it can, and keeps no order.
    Tree& add_node(const Place& place, int root, uint64_t size, bool by_domain);
    // The same for one rank of each node.
    Tree& add_network(const Members& members, uint64_t size);
    // One of `radix` trees under the lead, chosen by the remainder of `turn`. No member has more
    // than `radix` children in all of them together. So if the trees carry equal parts of the data,
    // no member sends or receives more than all of it.
    Tree& add_disjoint(Stream& stream, const Members& members, int radix, uint64_t turn);

    [[nodiscard]] std::span<const Members> stages() const { return {stages_, count_}; }
    [[nodiscard]] bool is_top() const { return count_ == 0 || stages_[count_ - 1].leads(); }

private:
    static constexpr size_t max_stages = 32;

    Members* stages_;
    size_t count_ = 0;
};

// Posts a receive for the term of each other member, and returns all terms in their order, for a
// fold into `sum` once they have come.
Stream::Terms receive_terms(Stream& stream, const Members& members, const std::byte* own,
                            std::byte* sum, size_t size);

// `data` is this rank's term, and on the top rank afterwards the result: the same, or else `sum`.
// That may be the term itself. On the other ranks it is free for use, or null.
Task reduce_up(Stream& stream, Tree tree, const std::byte*& data, std::byte* sum, size_t size);

// No message goes to rank `holder`, which has the data already.
Task bcast_down(Stream& stream, Tree tree, Buffer data, int holder = METHANE_NO_RANK);

}  // namespace methane::coll
