// All that a check has found, for people and for programs.
#pragma once

#include <map>

#include "base/json/json.hpp"
#include "figures.hpp"
#include "host.hpp"

namespace methane::tools::check {

// A whole check has the last of these that any step has.
enum class Verdict { passed, not_run, unfinished, failed, timed_out };

struct StepResult {
    std::string name;
    Verdict verdict = Verdict::not_run;
    uint64_t nanoseconds = 0;
    std::vector<std::string> faults{};
    std::map<Figure, Spread> figures{};
};

struct NodeKind {
    Host host;
    std::vector<std::string> names;
};

struct Report {
    // The steps so far. It only grows at its end, so it can be printed while they run.
    [[nodiscard]] std::string steps_text() const;
    // What follows the steps.
    [[nodiscard]] std::string closing_text() const;
    [[nodiscard]] json::Value data() const;

    [[nodiscard]] Verdict verdict() const;
    // From the first step that has it, or null.
    [[nodiscard]] const Spread* find(Figure figure) const;
    // Over all steps.
    [[nodiscard]] uint64_t total(Figure count) const;

    NodeKind own;      // Rank 0's, which is known even if nothing connects.
    size_t ranks = 0;  // Both are zero until they are known.
    size_t nodes = 0;
    std::vector<NodeKind> kinds;  // Empty until the nodes are connected.
    std::vector<StepResult> steps;
};

// The first few, as in "a, b, c and 7 more".
std::string some_of(const std::vector<std::string>& names);

struct Advice {
    const char* topic;  // For programs.
    std::string text;
};

// What a site should change. It is in advice.cpp.
std::vector<Advice> advice_on(const Report& report);

}  // namespace methane::tools::check
