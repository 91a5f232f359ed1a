// Whom a rank admits, in trees of processes that are made up.
#include "ch4/shm/posix/yama.hpp"

#include <gtest/gtest.h>

#include <map>

namespace methane::shm {
namespace {

using Tree = std::map<pid_t, ProcessFacts>;

constexpr pid_t rank = 99;
constexpr auto pmi = "PMI_RANK=0 PMI_FD=6";
constexpr auto pmix = "PMIX_RANK=0 PMIX_NAMESPACE=job";

// Zero for none. Every tree has init, a user's manager that adopts orphans, and a shell.
pid_t admitted(Tree tree) {
    tree.insert({{1, {0, 1, ""}}, {2, {1, 2, ""}}, {3, {2, 3, ""}}});
    return find_launcher(rank, [&](pid_t process) { return tree.at(process); }).value_or(0);
}

TEST(Yama, AdmitsTheLauncherPastAnyWrappers) {
    const ProcessFacts launcher{3, 3, ""};
    // As mpiexec starts a rank, in a session of its own.
    EXPECT_EQ(admitted({{10, launcher}, {rank, {10, rank, pmi}}}), 10);
    EXPECT_EQ(admitted({{10, launcher}, {20, {10, 20, pmi}}, {rank, {20, 20, pmi}}}), 10);
    // As Slurm and Open MPI do.
    EXPECT_EQ(admitted({{10, launcher}, {rank, {10, 3, pmix}}}), 10);
    EXPECT_EQ(
        admitted({{10, launcher}, {20, {10, 3, pmix}}, {30, {20, 3, pmix}}, {rank, {30, 3, pmix}}}),
        10);
    // As the first process of a container.
    EXPECT_EQ(admitted({{20, {1, 1, pmix}}, {rank, {20, 1, pmix}}}), 1);
}

TEST(Yama, GoesNoFurtherThanTheLauncher) {
    // It runs within a rank of another job, which has the same variables or others.
    EXPECT_EQ(admitted({{10, {3, 3, pmi}}, {20, {10, 20, pmi}}, {rank, {20, 20, pmi}}}), 10);
    EXPECT_EQ(admitted({{10, {3, 3, pmi}}, {20, {10, 3, pmix}}, {rank, {20, 3, pmix}}}), 10);
    // Nothing can be read, or the wrapper's variables cannot.
    EXPECT_EQ(admitted({{10, {3, 3, ""}}, {rank, {10, 3, ""}}}), 10);
    EXPECT_EQ(admitted({{10, {3, 3, ""}}, {20, {10, 3, ""}}, {rank, {20, 3, pmix}}}), 20);
}

TEST(Yama, AdmitsNobodyOnceTheWrapperHasEnded) {
    EXPECT_EQ(admitted({{rank, {1, 20, pmi}}}), 0);
    EXPECT_EQ(admitted({{rank, {2, 20, pmi}}}), 0);
    EXPECT_EQ(admitted({{30, {2, 3, pmix}}, {rank, {30, 3, pmix}}}), 0);
    EXPECT_EQ(admitted({{rank, {1, rank, pmi}}}), 0);
    // Its parent is outside its namespace.
    EXPECT_EQ(admitted({{rank, {0, rank, pmi}}}), 0);
}

}  // namespace
}  // namespace methane::shm
