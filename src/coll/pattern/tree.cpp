#include "coll/pattern/tree.hpp"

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

// The other members form a heap, from the lead's one side or from its other.
Tree& Tree::add_binary(Stream& stream, const Members& members, bool second) {
    const int others = members.size - 1;
    if (others == 0 || !is_top()) {
        return *this;
    }
    const auto rank_in_heap = [&](int index) {
        const int distance = index < 0 ? 0 : second ? others - index : index + 1;
        return members[(members.lead + distance) % members.size];
    };
    const auto add_stage = [&](int parent, int first_child, int children, int self) {
        const std::span<int> ranks = stream.array<int>(1 + children);
        for (int index = 0; index <= children; ++index) {
            ranks[index] = rank_in_heap(index == 0 ? parent : first_child + index - 1);
        }
        stages_[count_++] =
            Members{.order = ranks.data(), .size = 1 + children, .self = self}.led_by_first();
    };
    if (members.leads()) {
        add_stage(-1, 0, 1, 0);
        return *this;
    }
    const int distance = (members.self - members.lead + members.size) % members.size;
    const int own = second ? others - distance : distance - 1;
    if (const int children = std::min(2, others - (2 * own + 1)); children > 0) {
        add_stage(own, 2 * own + 1, children, 0);
    }
    add_stage(own == 0 ? -1 : (own - 1) / 2, own, 1, 1);
    return *this;
}

// One term can arrive where the sum will be, which spares the caches a buffer.
Stream::Terms receive_terms(Stream& stream, const Members& members, const std::byte* own,
                            std::byte* sum, size_t size) {
    const std::span terms = stream.array<const std::byte*>(members.size);
    const int in_sum = sum == own ? -1 : members.self == 0 ? 1 : 0;
    terms[members.self] = own;
    members.for_others([&](int member) {
        terms[member] = member == in_sum ? sum : stream.scratch(size);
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
