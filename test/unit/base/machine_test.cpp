// The cores that a job can use, from its affinity and from control groups under a fake root.
#include "base/platform/machine.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/platform/cache_line.hpp"

namespace methane::test {
namespace {

class CpuQuota : public testing::Test {
protected:
    void SetUp() override { ASSERT_NE(mkdtemp(root.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(root); }

    void write(const char* name, const char* text) {
        const std::filesystem::path path = root + name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << text;
    }
    double quota() { return cpu_quota(root).value_or(none); }

    static constexpr double none = -1;
    std::string root = testing::TempDir() + "methane-XXXXXX";
};

TEST_F(CpuQuota, IsAbsentWithoutFilesOrLimits) {
    EXPECT_EQ(quota(), none);
    write("/proc/self/cgroup", "1:cpu:/\n0::/\n");
    write("/sys/fs/cgroup/cpu.max", "max 100000\n");
    write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(quota(), none);
}

TEST_F(CpuQuota, IsTheTightestAmongAGroupAndItsAncestors) {
    write("/proc/self/cgroup", "0::/jobs/mine\n");
    write("/sys/fs/cgroup/jobs/other/cpu.max", "10000 100000\n");
    write("/sys/fs/cgroup/jobs/mine/cpu.max", "400000 100000\n");
    EXPECT_EQ(quota(), 4);
    write("/sys/fs/cgroup/jobs/cpu.max", "125000 50000\n");
    EXPECT_EQ(quota(), 2.5);
    write("/sys/fs/cgroup/cpu.max", "300000 100000\n");
    EXPECT_EQ(quota(), 2.5);
}

TEST_F(CpuQuota, ComesFromTheCpuControllerOfVersionOne) {
    write("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "150000\n");
    write("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    write("/proc/self/cgroup", "5:cpuset:/job\n");
    EXPECT_EQ(quota(), none);
    write("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job\n");
    EXPECT_EQ(quota(), 1.5);
}

TEST(Cores, UsableOnesAreBoundByAffinityAndQuotaButNeverNone) {
    const CoreSet four(0b10111);
    EXPECT_EQ(usable_cores(four, std::nullopt), 4U);
    EXPECT_EQ(usable_cores(four, 8), 4U);
    EXPECT_EQ(usable_cores(four, 2.5), 2U);
    EXPECT_EQ(usable_cores(four, 0.1), 1U);
}

TEST(Cores, AllowedOnesAreTheKernels) {
    cpu_set_t affinity;
    ASSERT_EQ(sched_getaffinity(0, sizeof affinity, &affinity), 0);
    EXPECT_EQ(Machine::detect().cores.count(), static_cast<size_t>(CPU_COUNT(&affinity)));
}

// The C library asks the processor, and may be left without an answer.
TEST(CacheLines, AreNoLongerThanTheLayoutsAllowFor) {
    EXPECT_LE(sysconf(_SC_LEVEL1_DCACHE_LINESIZE), static_cast<long>(max_line_size));
}

}  // namespace
}  // namespace methane::test
