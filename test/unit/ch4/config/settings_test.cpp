// Reading settings from text. test/diagnostics has the tests that need a file or a job.
#include <gtest/gtest.h>

#include "unit/support/error_of.hpp"

#include "ch4/config/configuration.hpp"

namespace methane::test {
namespace {

Configuration read_variable(const std::string& variable) {
    const std::array<const char*, 3> environment{"PATH=/bin", variable.c_str(), nullptr};
    return Configuration::read(environment.data());
}

Settings read_one(const std::string& name, const char* text) {
    return read_variable(name + "=" + text).settings;
}

TEST(Settings, SizesTakeUnitsInAnyCase) {
    for (const auto& [text, size] : {std::pair<const char*, uint64_t>{"100", 100},
                                     {"100B", 100},
                                     {"64k", 64 << 10},
                                     {" 2 MiB\n", 2 << 20},
                                     {"1Gb", 1 << 30},
                                     {"1T", uint64_t{1} << 40},
                                     {" ", Settings().unexpected_limit}}) {
        EXPECT_EQ(read_one("METHANE_UNEXPECTED_LIMIT", text).unexpected_limit, size) << text;
    }
}

TEST(Settings, BooleansTakeTheUsualWords) {
    uint64_t expected = 0;
    for (const char* text : {"0", "1", "no", "YES", "False", "true", "off", "on"}) {
        EXPECT_EQ(read_one("METHANE_SINGLE_COPY", text).single_copy, expected++ % 2) << text;
    }
}

TEST(Settings, BadValueIsRefusedByName) {
    for (const auto& [name, text] : {std::pair("METHANE_VCIS", "0"),
                                     {"METHANE_VCIS", "1000"},
                                     {"METHANE_SPIN_US", "1k"},
                                     {"METHANE_SPIN_US", "-1"},
                                     {"METHANE_SPIN_US", "auto"},
                                     {"METHANE_NET_EAGER_LIMIT", "18446744073709551615"},
                                     {"METHANE_SINGLE_COPY", "maybe"},
                                     {"METHANE_UNEXPECTED_LIMIT", "k"},
                                     {"METHANE_UNEXPECTED_LIMIT", "1.5M"},
                                     {"METHANE_UNEXPECTED_LIMIT", "1kx"},
                                     {"METHANE_UNEXPECTED_LIMIT", "16777216T"},
                                     {"METHANE_UNEXPECTED_LIMIT", "18446744073709551616"}}) {
        const Error error = test::error_of([name = name, text = text] { read_one(name, text); });
        EXPECT_EQ(error.code(), METHANE_BAD_ARGUMENT) << text;
        EXPECT_TRUE(
            std::string(error.what()).starts_with(std::string(name) + " is \"" + text + '"'))
            << error.what();
    }
}

TEST(Settings, EachTakesWhatItShows) {
    for (const Setting& setting : setting_table()) {
        if (setting.kind != Setting::Kind::number && setting.kind != Setting::Kind::size) {
            continue;
        }
        for (const uint64_t value : {setting.min, setting.max, Settings().*setting.value}) {
            Settings shown;
            shown.*setting.value = value;
            const Settings read = read_one(setting.name, setting.show(shown).c_str());
            shown.settle();  // As reading does.
            EXPECT_EQ(read.*setting.value, shown.*setting.value) << setting.name;
        }
    }
}

TEST(Settings, AnAutomaticEagerLimitFollowsOnlyTheChosenBulkPath) {
    EXPECT_EQ(read_variable("METHANE_SHM_BULK_PATH=auto").settings.shm_eager_limit, 96U << 10);
    EXPECT_EQ(read_variable("METHANE_SHM_BULK_PATH=rings").settings.shm_eager_limit, 96U << 10);
    EXPECT_EQ(read_variable("METHANE_SHM_BULK_PATH=kernel").settings.shm_eager_limit, 32U << 10);
}

TEST(Settings, OnlyTheDefaultUnexpectedLimitGivesWay) {
    EXPECT_NE(read_variable("METHANE_VCIS=1").settings.max_lent, 0U);
    EXPECT_EQ(read_variable("METHANE_UNEXPECTED_LIMIT=32M").settings.max_lent, 0U);
}

TEST(Settings, UnknownNameGetsTheNearestRealOne) {
    for (const auto& [typed, meant] : {std::pair("VERBOS", "VERBOSE"),
                                       {"verbose", "VERBOSE"},
                                       {"NETMODE", "NETMOD"},
                                       {"SPIN", "SPIN_US"},
                                       {"STALL_SECS", "STALL_SECONDS"},
                                       {"RINGS", "SHM_RINGS"},
                                       {"CONNECTION_TIMEOUT", "CONNECT_TIMEOUT"},
                                       {"VCI", "VCIS"}}) {
        const auto warnings = read_variable(std::string("METHANE_") + typed + "=1").warnings;
        ASSERT_EQ(warnings.size(), 1U);
        EXPECT_TRUE(warnings[0].ends_with(std::string("METHANE_") + meant)) << warnings[0];
    }
}

}  // namespace
}  // namespace methane::test
