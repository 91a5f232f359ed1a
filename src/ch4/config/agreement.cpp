#include "ch4/config/agreement.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"

namespace methane {
namespace {

uint64_t value_of(const Setting& setting, const Settings& settings) {
    if (setting.text == nullptr) {
        return settings.*setting.value;
    }
    const std::string& text = settings.*setting.text;
    const bool whole = setting.text == &Settings::coll_algorithm;
    return text.empty() ? 0 : whole ? std::hash<std::string>()(lower_case(text)) | 1 : 1;
}

std::string show(const Setting& setting, uint64_t value) {
    if (setting.text != nullptr) {
        return value != 0 ? "set" : "unset";
    }
    Settings settings;
    settings.*setting.value = value;
    return setting.show(settings);
}

}  // namespace

Agreement::Agreement(const Configuration& configuration) {
    size_t count = 0;
    for (const Setting& setting : setting_table()) {
        if (setting.scope == Setting::Scope::job) {
            values.at(count++) = value_of(setting, configuration.settings);
        }
    }
    for (const std::string& warning : configuration.warnings) {
        warnings = mix(warnings, std::hash<std::string>()(warning));
    }
}

void Agreement::check(const Configuration& mine, int rank, bool one_node) const {
    if (rank == 0 || Agreement(mine).warnings != warnings) {
        const std::string who = rank == 0 ? "" : "rank " + std::to_string(rank) + ": ";
        for (const std::string& warning : mine.warnings) {
            say(who + warning);
        }
    }
    size_t count = 0;
    for (const Setting& setting : setting_table()) {
        if (setting.scope != Setting::Scope::job) {
            continue;
        }
        const uint64_t ours = value_of(setting, mine.settings);
        const bool matters = !one_node || setting.kind != Setting::Kind::netmod;
        if (const uint64_t theirs = values[count++]; ours != theirs && matters) {
            const std::string own = show(setting, ours);
            const std::string first = show(setting, theirs);
            throw_error(METHANE_BAD_ARGUMENT, std::string(setting.name) + " is " + first +
                                                  " on rank 0 but " +
                                                  (own == first ? "different" : own) + " on rank " +
                                                  std::to_string(rank) + ": all ranks must agree");
        }
    }
}

}  // namespace methane
