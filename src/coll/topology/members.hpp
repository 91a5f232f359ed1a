// Some of a communicator's ranks, in an order: a node's, one from each node, or a stage of a tree.
#pragma once

#include <algorithm>
#include <cstdint>

namespace methane::coll {

// It is a formula over tables that it does not own, so making one costs nothing at any size.
struct Members {
    // The rank of a member.
    [[nodiscard]] int operator[](int index) const {
        return index == lead ? lead_rank : usual_rank(index);
    }
    [[nodiscard]] bool leads() const { return self == lead; }

    // The same, led by member `index`, for whom `rank` stands in.
    [[nodiscard]] Members led_by(int index, int rank) const {
        Members led = *this;
        led.lead = index;
        led.lead_rank = rank;
        return led;
    }
    // `count` members, `stride` apart from member `start` on, led by the first. This rank counts as
    // the nearest of them that is not after it.
    [[nodiscard]] Members every(int start, int stride, int count) const {
        Members some = *this;
        some.first = first + start * step;
        some.step = step * stride;
        some.size = count;
        some.self = (self - start) / stride;
        return some.led_by_first();
    }
    [[nodiscard]] Members led_by_first() const { return led_by(0, usual_rank(0)); }

    // Visits the indices of the others. Each member starts with its right-hand neighbour, so that
    // not all go to one at once.
    void for_others(auto&& visit) const {
        for (int distance = 1; distance < size; ++distance) {
            visit(self + distance - (self + distance < size ? 0 : size));
        }
    }

    [[nodiscard]] int usual_rank(int index) const {
        int group = first + index * step;
        group += std::min(group, paired);
        const int position = (starts != nullptr ? starts[group] : group) + offset;
        return order != nullptr ? order[position] : position;
    }

    const int* order = nullptr;   // The rank at each position, unless they are the same.
    const int* starts = nullptr;  // The first position of each group, unless each has just one.
    int offset = 0;               // Of a member's position, from its group's first.
    int first = 0;                // The group of member 0.
    int step = 1;                 // From one member's group to the next one's.
    int paired = 0;               // So many of the first groups each count as one with the next.
    int size = 0;
    int self = 0;  // This rank's index.
    int lead = 0;
    int lead_rank = 0;
};

}  // namespace methane::coll
