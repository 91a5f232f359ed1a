// The choice of a path, as tables.
#include "win/path/select_path.hpp"

#include <gtest/gtest.h>

namespace methane::test {
namespace {

using namespace win;

constexpr std::array wishes{RmaPath::automatic, RmaPath::direct, RmaPath::messages,
                            RmaPath::native};

// A letter for each of `wishes`: (d)irect, (s)hm, (n)etwork or nati(v)e.
std::string paths_for(PathFacts facts) {
    std::string letters;
    for (const RmaPath wanted : wishes) {
        facts.wanted = wanted;
        letters += "dsnv"[static_cast<size_t>(select_path(facts))];
    }
    return letters;
}

TEST(SelectPath, OnTheSameNode) {
    EXPECT_EQ(paths_for({.self = true, .same_node = true}), "dddd");
    EXPECT_EQ(paths_for({.dynamic = true, .self = true, .same_node = true}), "dddd");
    EXPECT_EQ(paths_for({.same_node = true, .mapped = true}), "ddsd");
    EXPECT_EQ(paths_for({.same_node = true}), "ssss");
    EXPECT_EQ(paths_for({.dynamic = true, .same_node = true, .mapped = true}), "ssss");
    EXPECT_EQ(paths_for({.hardware_rma = true, .same_node = true, .registered = true}), "ssss");
}

TEST(SelectPath, OnAnotherNode) {
    EXPECT_EQ(paths_for({.mapped = true}), "nnnn");
    EXPECT_EQ(paths_for({.hardware_rma = true}), "nnnn");
    EXPECT_EQ(paths_for({.registered = true}), "nnnv");
    EXPECT_EQ(paths_for({.hardware_rma = true, .registered = true}), "vnnv");
    EXPECT_EQ(paths_for({.dynamic = true, .hardware_rma = true, .registered = true}), "nnnv");
}

TEST(SelectPath, RegistersOnlyMemoryThatTheNetmodWillReach) {
    const auto registers = [](PathFacts facts, Atomicity atomicity) {
        std::string marks;
        for (const RmaPath wanted : wishes) {
            facts.wanted = wanted;
            marks += needs_registration(facts, atomicity) ? 'y' : '-';
        }
        return marks;
    };
    EXPECT_EQ(registers({}, Atomicity::cpu), "---y");
    EXPECT_EQ(registers({.hardware_rma = true}, Atomicity::cpu), "y--y");
    EXPECT_EQ(registers({.dynamic = true, .hardware_rma = true}, Atomicity::cpu), "---y");
    EXPECT_EQ(registers({}, Atomicity::network), "yyyy");
}

TEST(SelectPath, SendsShortBlocksInPackets) {
    struct Row {
        Path path;
        methane_flavor flavor;
        uint64_t size;
        uint64_t block;
        Method method;
    };
    for (const Row& row : std::initializer_list<Row>{
             {Path::shm, METHANE_CREATED, 65536, 32768, Method::single_copy},
             {Path::shm, METHANE_ALLOCATED, 32768, 32768, Method::single_copy},
             {Path::shm, METHANE_CREATED, 65534, 32767, Method::packets},
             {Path::shm, METHANE_DYNAMIC, 65536, 65536, Method::packets},
             {Path::shm, METHANE_SHARED, 65536, 65536, Method::packets},
             {Path::network, METHANE_CREATED, 65536, 65536, Method::packets},
             {Path::native, METHANE_CREATED, 128, 8, Method::native},
             {Path::native, METHANE_CREATED, 136, 8, Method::packets},
             {Path::native, METHANE_CREATED, 204800, 2048, Method::native},
             {Path::native, METHANE_CREATED, 204700, 2047, Method::packets}}) {
        EXPECT_EQ(select_method(row.path, row.flavor, row.size, row.block), row.method)
            << row.size << " bytes in blocks of " << row.block;
    }
}

}  // namespace
}  // namespace methane::test
