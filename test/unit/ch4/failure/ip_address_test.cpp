// Where the failure detector listens if the netmod names no interface, on a host that is made up.
#include "ch4/failure/ip_address.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <net/if.h>

#include <filesystem>

namespace methane::failure {
namespace {

TEST(AddressQuality, PrefersTheFabricIfItHasAnAddressThatWorks) {
    std::string sysfs = testing::TempDir() + "sysfs-XXXXXX";
    ASSERT_NE(mkdtemp(sysfs.data()), nullptr);
    std::filesystem::create_directories(sysfs + "/class/net/fabric0/device/infiniband");
    std::filesystem::create_directories(sysfs + "/class/net/public0/device");
    const auto quality = [&](std::string name, const char* text, unsigned flags = IFF_RUNNING) {
        sockaddr_in address{AF_INET, 0, {inet_addr(text)}, {}};
        ifaddrs entry{};
        entry.ifa_name = name.data();
        entry.ifa_flags = flags;
        entry.ifa_addr = reinterpret_cast<sockaddr*>(&address);
        return AddressQuality::of(entry, sysfs);
    };
    const AddressQuality ethernet = quality("public0", "198.51.100.1");
    EXPECT_TRUE(quality("fabric0", "192.0.2.1") > ethernet);
    EXPECT_TRUE(quality("fabric0", "192.0.2.1", 0) < ethernet);
    EXPECT_TRUE(quality("fabric0", "169.254.1.1") < ethernet);
    EXPECT_TRUE(quality("lo", "127.0.0.1", IFF_RUNNING | IFF_LOOPBACK) < ethernet);
    std::filesystem::remove_all(sysfs);
}

}  // namespace
}  // namespace methane::failure
