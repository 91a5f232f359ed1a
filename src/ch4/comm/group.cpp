#include "ch4/comm/group.hpp"

#include <utility>

namespace methane {

Group::Group(std::vector<PeerId> peers) : size_(static_cast<int>(peers.size())) {
    first_ = size_ > 0 ? peers[0] : 0;
    stride_ = size_ > 1 ? peers[1] - peers[0] : 1;
    for (int rank = 2; rank < size_; ++rank) {
        if (peers[rank] - peers[rank - 1] != stride_) {
            table_ = std::move(peers);
            return;
        }
    }
}

int Group::rank_of(PeerId peer) const {
    if (table_.empty()) {
        const int64_t stride = static_cast<int32_t>(stride_);
        const int64_t distance = int64_t{peer} - first_;
        const int64_t place = distance / stride;
        return distance % stride == 0 && place >= 0 && place < size_ ? static_cast<int>(place) : -1;
    }
    int rank = size_ - 1;
    while (rank >= 0 && (*this)[rank] != peer) {
        --rank;
    }
    return rank;
}

}  // namespace methane
