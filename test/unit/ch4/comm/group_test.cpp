// Groups, with a table and without.
#include "ch4/comm/group.hpp"

#include <gtest/gtest.h>

namespace methane::test {
namespace {

using Peers = std::vector<PeerId>;

TEST(Group, MapsRanksToPeersAndBack) {
    for (const Peers& peers : {Peers{}, Peers{5}, Peers{0, 1, 2}, Peers{2, 1, 0}, Peers{1, 4, 7},
                               Peers{1, 4, 7, 9}, Peers{1, 4, 9, 7}}) {
        const Group group(peers);
        ASSERT_EQ(group.size(), static_cast<int>(peers.size()));
        for (int rank = 0; rank < group.size(); ++rank) {
            EXPECT_EQ(group[rank], peers[rank]);
            EXPECT_EQ(group.rank_of(peers[rank]), rank);
        }
        for (PeerId peer = 0; peer <= 10; ++peer) {
            EXPECT_EQ(group.contains(peer), std::ranges::count(peers, peer) != 0);
        }
    }
}

}  // namespace
}  // namespace methane::test
