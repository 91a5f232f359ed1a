#include "coll/pattern/tree.hpp"

#include <utility>

namespace methane::coll {

Tree& Tree::add(const Members& members, int radix) {
    if (members.size <= radix) {
        if (members.size > 1 && is_top()) {
            stages_[count_++] = members;
        }
        return *this;
    }
    for (int span = 1; span < members.size && is_top(); span *= radix) {
        const int first = members.self - members.self % (span * radix);
        const int size = std::min(radix, (members.size - first + span - 1) / span);
        if (size > 1) {
            METHANE_ASSERT(count_ < max_stages, "each stage at least halves the ranks");
            const Members stage = members.every(first, span, size);
            const bool has_lead = members.lead >= first && members.lead < first + span * radix;
            stages_[count_++] =
                has_lead ? stage.led_by((members.lead - first) / span, members.lead_rank) : stage;
        }
    }
    return *this;
}

// A lone node that one stage can cover combines in the same order as its team would.
Tree& Tree::add_node(const Place& place, int root, uint64_t size, bool by_domain) {
    const bool flat = size <= 1024 || place.size() <= Place::max_fan_in;
    const int radix = flat ? Place::max_fan_in : size <= 8192 ? 4 : 2;
    if (by_domain && place.has_domains()) {
        return add(place.in_domain(root), radix).add(place.across_domains(root), radix);
    }
    return add(place.on_node(root), radix);
}

Tree& Tree::add_network(const Members& members, uint64_t size) {
    return add(members, size <= 512 ? 8 : size <= 8192 ? 4 : 2);
}

// The other members form a heap. Each tree has a group of its own for the places that have all
// their children. The few members that are in no group come next in every tree, with one child at
// most.
Tree& Tree::add_disjoint(Stream& stream, const Members& members, int radix, uint64_t turn) {
    const int others = members.size - 1;
    if (others == 0 || !is_top()) {
        return *this;
    }
    const int group = (others - 1) / radix;
    const int grouped = radix * group;
    const int spare = others - grouped;
    const int shift = static_cast<int>(turn % radix) * group;
    // The lead's place is -1.
    const auto rank_at = [&](int place) {
        const int other = place < 0               ? -1
                          : place < group         ? shift + place
                          : place < group + spare ? grouped + place - group
                                                  : (shift + place - spare) % grouped;
        return members[(members.lead + 1 + other) % members.size];
    };
    const auto add_stage = [&](int parent, int first_child, int children, int self) {
        const std::span<int> ranks = stream.array<int>(1 + children);
        for (int index = 0; index <= children; ++index) {
            ranks[index] = rank_at(index == 0 ? parent : first_child + index - 1);
        }
        stages_[count_++] =
            Members{.order = ranks.data(), .size = 1 + children, .self = self}.led_by_first();
    };
    if (members.leads()) {
        add_stage(-1, 0, 1, 0);
        return *this;
    }
    const int other = (members.self - members.lead - 1 + members.size) % members.size;
    const int shifted = other < grouped ? (other - shift + grouped) % grouped : 0;
    const int own = other >= grouped  ? group + other - grouped
                    : shifted < group ? shifted
                                      : shifted + spare;
    if (own < group) {
        add_stage(own, radix * own + 1, radix, 0);
    } else if (own < group + spare - 1) {
        add_stage(own, grouped + 1 + own - group, 1, 0);
    }
    const int parent = own == 0         ? -1
                       : own <= grouped ? (own - 1) / radix
                                        : group + own - grouped - 1;
    add_stage(parent, own, 1, 1);
    return *this;
}

// One term can arrive where the sum will be, which spares the caches a buffer. The others share as
// few blocks as they can, of a size that the pool keeps.
Stream::Terms receive_terms(Stream& stream, const Members& members, const std::byte* own,
                            std::byte* sum, size_t size) {
    constexpr size_t max_block = size_t{1} << 20;
    const std::span terms = stream.array<const std::byte*>(members.size);
    const int in_sum = sum == own ? -1 : members.self == 0 ? 1 : 0;
    const size_t alignment = size < BlockPool::alignment ? 16 : BlockPool::alignment;
    const size_t stride = (size + alignment - 1) & ~(alignment - 1);
    size_t needed = (members.size - (in_sum < 0 ? 1 : 2)) * stride;
    Bytes room;
    terms[members.self] = own;
    members.for_others([&](int member) {
        if (member != in_sum && room.empty() && stride != 0) {
            const size_t taken =
                needed <= max_block ? needed : std::max<size_t>(max_block / stride, 1) * stride;
            room = {stream.scratch(taken), taken};
            needed -= taken;
        }
        terms[member] = member == in_sum ? sum : std::exchange(room, room.subspan(stride)).data();
        stream.receive(members[member], buffer_at(terms[member], size));
    });
    return terms;
}

Task reduce_up(Stream& stream, Tree tree, const std::byte*& data, std::byte* sum, size_t size) {
    for (const Members& stage : tree.stages()) {
        if (!stage.leads()) {
            stream.send(stage.lead_rank, buffer_at(data, size));
            co_await stream.wait();
            break;
        }
        sum = sum != nullptr ? sum : stream.scratch(size);
        const Stream::Terms terms = receive_terms(stream, stage, data, sum, size);
        co_await stream.wait();
        co_await stream.fold(sum, terms, size);
        data = sum;
    }
}

// The largest subtrees are served first.
Task bcast_down(Stream& stream, Tree tree, Buffer data, int holder) {
    const std::span<const Members> stages = tree.stages();
    if (!tree.is_top() && stream.place().rank() != holder) {
        stream.receive(stages.back().lead_rank, data);
        co_await stream.wait();
    }
    for (size_t index = stages.size() - (tree.is_top() ? 0 : 1); index-- > 0;) {
        const Members& stage = stages[index];
        stage.for_others([&](int child) {
            if (stage[child] != holder) {
                stream.send(stage[child], data);
            }
        });
    }
    co_await stream.wait();
}

}  // namespace methane::coll
