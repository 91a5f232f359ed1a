#include "report.hpp"

#include <cstdio>
#include <utility>

#include "base/text.hpp"
#include "ch4/config/build.hpp"

namespace methane::tools::check {
namespace {

constexpr uint64_t report_version = 1;
constexpr size_t max_faults_shown = 10;

const char* word_for(Verdict verdict) {
    constexpr std::array words{"passed", "not run", "unfinished", "failed", "timed out"};
    return words.at(static_cast<size_t>(verdict));
}

std::string in_column(size_t indent, std::string label, size_t width) {
    label.resize(std::max(width, label.size() + 1), ' ');
    return label.insert(0, indent, ' ');
}

std::string figure_line(size_t indent, const std::string& label, const std::string& value) {
    return in_column(indent, label, 28 - indent) + value + "\n";
}

std::string spread_text(const Spread& spread, Unit unit) {
    if (unit == Unit::count || spread.min == spread.max) {
        return show(unit == Unit::count ? spread.sum : spread.median, unit);
    }
    return show(spread.median, unit) + " (" + show(spread.min, unit) + " to " +
           show(spread.max, unit) + "; worst: " + spread.worst + ")";
}

std::string step_text(const StepResult& step) {
    std::string text = in_column(2, step.name, 12);
    if (step.verdict == Verdict::unfinished) {
        return text;
    }
    text += word_for(step.verdict) + (" after " + show(step.nanoseconds, Unit::nanoseconds)) + "\n";
    for (size_t index = 0; index < std::min(step.faults.size(), max_faults_shown); ++index) {
        text += "    " + step.faults[index] + "\n";
    }
    if (step.faults.size() > max_faults_shown) {
        text += "    and " + count_of(step.faults.size() - max_faults_shown, "more fault") + "\n";
    }
    for (const auto& [figure, spread] : step.figures) {
        const FigureInfo& info = info_of(figure);
        const bool in_totals = figure == Figure::pinned || figure == Figure::long_messages;
        if (!in_totals && (info.unit != Unit::count || spread.sum != 0)) {
            text += figure_line(4, info.label, spread_text(spread, info.unit));
        }
    }
    return text;
}

std::string lock_limit_text(const Host& host) {
    return host.lock_limit ? show(*host.lock_limit, Unit::bytes) : "unlimited";
}

std::string kind_text(const NodeKind& kind) {
    std::string text =
        "  " + count_of(kind.names.size(), "node") + ": " + some_of(kind.names) + "\n";
    const auto add = [&](const char* label, const std::vector<std::string>& values) {
        text += figure_line(4, label, values.empty() ? "none" : values.front());
        for (size_t index = 1; index < values.size(); ++index) {
            text += figure_line(4, "", values[index]);
        }
    };
    add("network", kind.host.networks);
    add("RDMA devices", kind.host.devices);
    add("lock limit", {lock_limit_text(kind.host)});
    add("system", {kind.host.system});
    add("settings", kind.host.settings);
    return text;
}

uint64_t max_pinned(const Report& report) {
    uint64_t most = 0;
    for (const StepResult& step : report.steps) {
        const auto pinned = step.figures.find(Figure::pinned);
        most = pinned == step.figures.end() ? most : std::max(most, pinned->second.max);
    }
    return most;
}

std::string as_paragraph(const std::string& sentences) {
    constexpr size_t width = 100;
    std::string text;
    std::string line = "  -";
    for (const std::string& word : split_words(sentences, " ")) {
        if (line.size() + word.size() >= width) {
            text += std::exchange(line, "   ") + "\n";
        }
        line += " " + word;
    }
    return text + line + "\n";
}

std::string result_text(const Report& report) {
    std::vector<std::string> parts;
    for (const StepResult& step : report.steps) {
        if (step.verdict >= Verdict::failed) {
            parts.push_back("the step " + step.name + " " + word_for(step.verdict));
        }
    }
    return parts.empty() ? word_for(report.verdict()) : list_of(parts, "and");
}

json::Value array_of(const std::vector<std::string>& texts) {
    return json::Value::array({texts.begin(), texts.end()});
}

json::Value step_data(const StepResult& step) {
    json::Members figures;
    for (const auto& [figure, spread] : step.figures) {
        const FigureInfo& info = info_of(figure);
        figures.push_back({info.key, info.unit == Unit::count
                                         ? json::Value(spread.sum)
                                         : json::Value::object({{"samples", spread.samples},
                                                                {"min", spread.min},
                                                                {"median", spread.median},
                                                                {"max", spread.max},
                                                                {"worst", spread.worst}})});
    }
    return json::Value::object({{"name", step.name},
                                {"result", word_for(step.verdict)},
                                {"time_ns", step.nanoseconds},
                                {"faults", array_of(step.faults)},
                                {"figures", json::Value::object(figures)}});
}

json::Value kind_data(const NodeKind& kind) {
    const Host& host = kind.host;
    return json::Value::object(
        {{"hosts", array_of(kind.names)},
         {"networks", array_of(host.networks)},
         {"rdma_devices", array_of(host.devices)},
         {"lock_limit_bytes", host.lock_limit ? json::Value(*host.lock_limit) : json::Value()},
         {"system", host.system},
         {"settings", array_of(host.settings)}});
}

json::Value advice_data(const Advice& advice) {
    return json::Value::object({{"topic", advice.topic}, {"text", advice.text}});
}

json::Value array_of(const auto& items, auto convert) {
    std::vector<json::Value> values;
    std::ranges::transform(items, std::back_inserter(values), convert);
    return json::Value::array(values);
}

}  // namespace

std::string show(uint64_t value, Unit unit) {
    if (unit == Unit::count) {
        return std::to_string(value);
    }
    const std::array<const char*, 4> names =
        unit == Unit::nanoseconds ? std::array{" ns", " us", " ms", " s"}
        : unit == Unit::bytes     ? std::array{" B", " KiB", " MiB", " GiB"}
                                  : std::array{" B/s", " kB/s", " MB/s", " GB/s"};
    const bool percent = unit == Unit::parts_per_million;
    const double base = unit == Unit::bytes ? 1024 : 1000;
    double number = static_cast<double>(value) / (percent ? 1e4 : 1);
    size_t power = 0;
    for (; !percent && number >= base && power + 1 < names.size(); ++power) {
        number /= base;
    }
    std::array<char, 40> text{};
    (void)std::snprintf(text.data(), text.size(), number < 100 ? "%.3g%s" : "%.0f%s", number,
                        percent ? "%" : names.at(power));
    return text.data();
}

std::string some_of(const std::vector<std::string>& names) {
    constexpr size_t max_shown = 4;
    std::vector shown(names.begin(), names.begin() + std::min(names.size(), max_shown));
    if (names.size() > max_shown) {
        shown.push_back(std::to_string(names.size() - max_shown) + " more");
    }
    return list_of(shown, "and");
}

Verdict Report::verdict() const {
    return std::ranges::max(steps, {}, &StepResult::verdict).verdict;
}

const Spread* Report::find(Figure figure) const {
    for (const StepResult& step : steps) {
        if (const auto found = step.figures.find(figure); found != step.figures.end()) {
            return &found->second;
        }
    }
    return nullptr;
}

uint64_t Report::total(Figure count) const {
    uint64_t sum = 0;
    for (const StepResult& step : steps) {
        sum += step.figures.contains(count) ? step.figures.at(count).sum : 0;
    }
    return sum;
}

// The first lines are all that remains of a job that MPI_Init ends.
std::string Report::steps_text() const {
    std::string text = "methane-check on " + own.names.front() + ": " + own.host.system + "\n" +
                       "It has " + count_of(own.host.active_devices(), "active RDMA port") +
                       ", and its lock limit is " + lock_limit_text(own.host) + ".\n\nSteps\n";
    for (const StepResult& step : steps) {
        text += step.verdict == Verdict::not_run ? "" : step_text(step);
        if (&step == &steps.front() && !own.host.networks.empty()) {
            text += figure_line(4, "rank 0's network", own.host.networks.front());
        }
    }
    return text;
}

std::string Report::closing_text() const {
    std::string text = kinds.empty() ? "\nRank 0's node\n" + kind_text(own)
                                     : "\nNodes: " + count_of(ranks, "rank") + " on " +
                                           count_of(nodes, "node") + "\n";
    for (const NodeKind& kind : kinds) {
        text += kind_text(kind);
    }
    if (const Spread* connected = find(Figure::pinned)) {
        text += "\nTotals\n" +
                figure_line(2, "pinned by one rank",
                            show(connected->max, Unit::bytes) + " after connecting, and at most " +
                                show(max_pinned(*this), Unit::bytes)) +
                figure_line(2, "long messages",
                            std::to_string(total(Figure::long_messages)) + ", of which " +
                                std::to_string(total(Figure::fallbacks)) + " fell back to packets");
    }
    const std::vector<Advice> advice = advice_on(*this);
    text += advice.empty() ? "" : "\nWhat to change\n";
    for (const Advice& item : advice) {
        text += as_paragraph(item.text);
    }
    return text + "\nResult: " + result_text(*this) + "\n";
}

json::Value Report::data() const {
    return json::Value::object(
        {{"version", report_version},
         {"methane", built_version()},
         {"result", word_for(verdict())},
         {"ranks", ranks},
         {"nodes", nodes},
         {"node_kinds", array_of(kinds.empty() ? std::vector{own} : kinds, kind_data)},
         {"steps", array_of(steps, step_data)},
         {"max_pinned_bytes", max_pinned(*this)},
         {"long_messages", total(Figure::long_messages)},
         {"long_messages_in_packets", total(Figure::fallbacks)},
         {"advice", array_of(advice_on(*this), advice_data)}});
}

}  // namespace methane::tools::check
