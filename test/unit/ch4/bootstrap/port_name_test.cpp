// The text that MPI_Open_port gives out.
#include "ch4/bootstrap/port_name.hpp"

#include <gtest/gtest.h>

#include "unit/support/data.hpp"

namespace methane::test {
namespace {

TEST(PortName, SurvivesPaddingButNoOtherChange) {
    const PortName port{5, {{7, 3}, 42, "ofi", pattern(150), "a host's name"}};
    const std::string text = port.format();
    EXPECT_LT(text.size(), 256U);
    const auto parsed = PortName::parse(text + "  \n");
    ASSERT_TRUE(parsed);
    EXPECT_EQ(parsed->format(), text);
    EXPECT_EQ(parsed->owner.address, port.owner.address);
    // The last digit has bits to spare.
    for (size_t index = 0; index + 1 < text.size(); ++index) {
        std::string changed = text;
        changed[index] = changed[index] == 'A' ? 'B' : 'A';
        EXPECT_FALSE(PortName::parse(changed)) << changed;
        EXPECT_FALSE(PortName::parse(text.substr(0, index))) << index;
    }
}

TEST(PortName, HoldsTheDetectorsAddressIfThereIsRoom) {
    for (const size_t size : {142, 143}) {
        const std::string text =
            PortName{5, {{7, 3}, 42, "ofi", pattern(size), "", pattern(6)}}.format();
        EXPECT_LT(text.size(), 256U);
        EXPECT_EQ(PortName::parse(text).value_or(PortName()).owner.detector,
                  pattern(size == 142 ? 6 : 0));
    }
}

TEST(PortName, SaysWhereToAskForAnAddressThatDoesNotFit) {
    for (const size_t size : {151, 4096}) {
        const std::string text =
            PortName{5, {{7, 3}, 42, "ucx", pattern(size), "", pattern(18)}}.format();
        EXPECT_LT(text.size(), 256U);
        const BusinessCard owner = PortName::parse(text).value_or(PortName()).owner;
        EXPECT_EQ(owner.key, 42U);
        EXPECT_TRUE(owner.address.empty());
        EXPECT_EQ(owner.detector, pattern(18));
    }
}

}  // namespace
}  // namespace methane::test
