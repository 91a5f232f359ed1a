// Which NICs a rank gives to UCX. No machine has devices of these names.
#include "ch4/netmod/ucx/devices.hpp"

#include <gtest/gtest.h>

namespace methane::netmod::ucx {
namespace {

using Names = std::vector<std::string>;

// Those whose name begins with "near" are nearer than the rest.
Names chosen(const Resources& resources, uint32_t node_rank, uint32_t node_size,
             size_t rails = max_rails) {
    const auto distance = [](const char* name) noexcept {
        return std::string_view(name).starts_with("near") ? 1U : 2U;
    };
    return choose_devices(resources, {64, node_rank, false, distance, nullptr, node_size}, rails);
}

Resources nics(const char* transport, size_t near, size_t far = 0) {
    Resources resources;
    for (size_t index = 0; index < near + far; ++index) {
        resources.push_back({transport, (index < near ? "near" : "far") + std::to_string(index)});
    }
    return resources;
}

TEST(UcxDevices, ARankTakesTheNearNicsThatItHasToItself) {
    EXPECT_EQ(chosen(nics("rc_mlx5", 2), 0, 1), (Names{"near0", "near1"}));
    EXPECT_EQ(chosen(nics("rc_mlx5", 4), 0, 2), (Names{"near0", "near1"}));
    EXPECT_EQ(chosen(nics("rc_mlx5", 4), 1, 2), (Names{"near2", "near3"}));
    EXPECT_EQ(chosen(nics("rc_mlx5", 8), 0, 1).size(), max_rails);
}

TEST(UcxDevices, RanksOnTheOtherSocketAreNoRivals) {
    EXPECT_EQ(chosen(nics("rc_verbs", 2, 2), 1, 2), (Names{"near0", "near1"}));
    EXPECT_EQ(chosen(nics("rc_verbs", 2, 2), 1, 4), Names{"near1"});
    EXPECT_EQ(chosen(nics("rc_verbs", 1, 1), 0, 1), Names{"near0"});
}

TEST(UcxDevices, NoNicIsSharedWhileThereIsOneForEachRank) {
    for (uint32_t count = 1; count <= 9; ++count) {
        for (uint32_t ranks = 1; ranks <= 12; ++ranks) {
            std::map<std::string, uint32_t> users;
            for (uint32_t rank = 0; rank < ranks; ++rank) {
                for (const std::string& name : chosen(nics("dc_mlx5", count), rank, ranks)) {
                    EXPECT_LE(++users[name], (ranks + count - 1) / count) << count << " " << ranks;
                }
            }
            EXPECT_GE(users.size(), std::min(count, ranks));
        }
    }
}

TEST(UcxDevices, OnlyReadsThatCanBeSpreadGetSeveral) {
    EXPECT_EQ(chosen(nics("tcp", 2), 0, 1), Names{"near0"});
    EXPECT_EQ(chosen(nics("ud_verbs", 2), 0, 1), Names{"near0"});
    EXPECT_EQ(chosen(nics("rc_verbs", 2), 0, 1, 1), Names{"near0"});
}

TEST(UcxDevices, RdmaFarAwayBeatsTcpNearby) {
    EXPECT_EQ(chosen({{"tcp", "near0"}, {"rc_verbs", "far1"}}, 0, 1), Names{"far1"});
}

TEST(UcxDevices, NobodySleepsOnATransportWithoutWakeUps) {
    EXPECT_TRUE(lacks_wakeups({"srd", "near0:1"}));
    EXPECT_FALSE(lacks_wakeups({"rc_mlx5", "near0:1"}));
}

}  // namespace
}  // namespace methane::netmod::ucx
