// Reading settings from text.
#include "ch4/settings.hpp"

#include <gtest/gtest.h>

namespace methane::test {
namespace {

Status read_one(std::string_view name, const char* text, Settings& settings) {
    return read_settings([&](const char* asked) { return asked == name ? text : nullptr; },
                         settings);
}

TEST(Settings, SizesTakeUnitsInAnyCase) {
    for (const auto& [text, size] : {std::pair<const char*, uint64_t>{"100", 100},
                                     {"100B", 100},
                                     {"64k", 64 << 10},
                                     {" 2 MiB\n", 2 << 20},
                                     {"1Gb", 1 << 30},
                                     {"1T", uint64_t{1} << 40},
                                     {" ", Settings().unexpected_limit}}) {
        Settings settings;
        EXPECT_TRUE(read_one("METHANE_UNEXPECTED_LIMIT", text, settings).ok()) << text;
        EXPECT_EQ(settings.unexpected_limit, size) << text;
    }
}

TEST(Settings, BooleansTakeTheUsualWords) {
    Settings settings;
    uint64_t expected = 0;
    for (const char* text : {"0", "1", "no", "YES", "False", "true", "off", "on"}) {
        EXPECT_TRUE(read_one("METHANE_SINGLE_COPY", text, settings).ok()) << text;
        EXPECT_EQ(settings.single_copy, expected++ % 2) << text;
    }
}

TEST(Settings, BadValueIsRefusedByName) {
    for (const auto& [name, text] : {std::pair("METHANE_VCIS", "0"),
                                     {"METHANE_VCIS", "1000"},
                                     {"METHANE_SPIN_US", "1k"},
                                     {"METHANE_SPIN_US", "-1"},
                                     {"METHANE_SINGLE_COPY", "maybe"},
                                     {"METHANE_UNEXPECTED_LIMIT", "k"},
                                     {"METHANE_UNEXPECTED_LIMIT", "1.5M"},
                                     {"METHANE_UNEXPECTED_LIMIT", "1kx"},
                                     {"METHANE_UNEXPECTED_LIMIT", "16777216T"},
                                     {"METHANE_UNEXPECTED_LIMIT", "18446744073709551616"}}) {
        Settings settings;
        const Status status = read_one(name, text, settings);
        EXPECT_EQ(status.code(), METHANE_BAD_ARGUMENT) << text;
        EXPECT_TRUE(status.message().starts_with(std::string(name) + " is \"" + text + '"'))
            << status.message();
    }
}

}  // namespace
}  // namespace methane::test
