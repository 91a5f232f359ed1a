#include "ch4/netmod/ofi/discovery/choice.hpp"

#include <bit>
#include <cctype>
#include <set>
#include <sstream>
#include <tuple>

#include "ch4/netmod/interfaces.hpp"
#include "ch4/netmod/nic_share.hpp"
#include "ch4/netmod/ofi/discovery/nic.hpp"
#include "ch4/netmod/ofi/discovery/offers.hpp"
#include "ch4/netmod/ofi/settings.hpp"
#include "ch4/netmod/pin_budget.hpp"

namespace methane::netmod::ofi {
namespace {

using Grade = Provider::Grade;
using Verdict = Survey::Verdict;
using Names = std::set<std::string>;

constexpr size_t not_requested = SIZE_MAX;

// Lower if FI_PROVIDER names it earlier, or more exactly.
size_t place_in_request(const Provider& provider) {
    std::istringstream request{std::string(setting("FI_PROVIDER"))};
    if (request.peek() == '^') {
        return not_requested;
    }
    size_t place = 0;
    for (std::string name; std::getline(request, name, ','); place += 2) {
        std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
        if (name == provider.name() || name == provider.core()) {
            return name == provider.name() ? place : place + 1;
        }
    }
    return not_requested;
}

// The variable that ties a socket provider to an interface.
std::string interface_variable(const Provider& provider) {
    if (provider.core() == "net" && setting("FI_NET_IFACE") == setting("FI_TCP_IFACE")) {
        return "FI_TCP_IFACE";
    }
    std::string name = "FI_" + std::string(provider.core()) + "_IFACE";
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    return name;
}

// libfabric takes the variable for a prefix, and ignores one that matches nothing.
enum class Match { exact, prefix, none };

Match match_interface(const Provider& provider, const Nic& nic) {
    const auto wanted =
        provider.uses_sockets() ? setting(interface_variable(provider).c_str()) : "";
    if (wanted.empty() || nic.name == wanted) {
        return Match::exact;
    }
    return nic.name.starts_with(wanted) ? Match::prefix : Match::none;
}

// One of libfabric's offers, and how well it suits this rank and the user's settings.
struct Candidate {
    [[nodiscard]] bool capable() const {
        const uint64_t tag_format = offer->ep_attr->mem_tag_format;
        return (tag_format == 0 || std::bit_width(tag_format) >= int{tag_bits}) &&
               offer->ep_attr->max_msg_size >= size_t{1} << 20;
    }
    [[nodiscard]] bool eligible() const {
        return (provider.grade() != Grade::on_request || place != not_requested) && capable();
    }
    [[nodiscard]] bool unplugged() const {
        return !provider.uses_sockets() && nic.quality == Nic::Quality::dead;
    }
    // Lower is better. Among equals, libfabric's own order decides.
    [[nodiscard]] auto rank() const {
        return std::tuple(place, unplugged(), provider.grade(), provider.layered(), match,
                          nic.quality, -nic.megabits);
    }
    [[nodiscard]] std::string_view network() const { return offer->fabric_attr->name; }

    const fi_info* offer;
    Provider provider{*offer};
    Nic nic{*offer};
    size_t place = place_in_request(provider);
    Match match = match_interface(provider, nic);
    unsigned distance = 0;
};

// They point into the list.
std::vector<Candidate> candidates_in(const fi_info* offers) {
    std::vector<Candidate> candidates;
    for (const fi_info* offer = offers; offer != nullptr; offer = offer->next) {
        candidates.push_back({offer});
    }
    return candidates;
}

std::string list_of(const Names& names) {
    std::string list;
    for (const std::string& name : names) {
        list += (list.empty() ? "" : ", ") + name;
    }
    return list.empty() ? "none" : list;
}

std::string interfaces_up() {
    Names names;
    for_each_ip_address([&](const ifaddrs& entry) {
        if ((entry.ifa_flags & IFF_UP) != 0) {
            names.emplace(entry.ifa_name);
        }
    });
    return "; interfaces up: " + list_of(names);
}

std::string with_request(const char* otherwise) {
    const std::string request(setting("FI_PROVIDER"));
    return request.empty() ? otherwise : " with FI_PROVIDER=" + request;
}

// Drops providers, best first, until one has them. Each is tried on its best NIC alone.
void insist_on_atomics(std::vector<Candidate>& candidates) {
    Names lacking;
    while (!candidates.empty()) {
        const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::rank);
        if (atomics_work(*best.offer)) {
            return;
        }
        const std::string& name = *lacking.emplace(best.provider.name()).first;
        log_line(log::Level::info, "passing over provider ", name, ", which lacks atomics");
        std::erase_if(candidates,
                      [&](const Candidate& other) { return other.provider.name() == name; });
    }
    throw module_error("network atomics are asked for, but no provider has them" +
                       with_request("") + "; providers without them: " + list_of(lacking));
}

// The NICs that are as good as `best`, once each. Only IP is routed from one network to another.
std::vector<Candidate> equals_of(const Candidate& best, const std::vector<Candidate>& all) {
    std::vector<Candidate> equals;
    for (const Candidate& other : all) {
        const auto same_nic = [&](const Candidate& known) {
            return known.nic.name == other.nic.name;
        };
        if (other.rank() == best.rank() && other.provider.name() == best.provider.name() &&
            (best.provider.uses_sockets() || other.network() == best.network()) &&
            std::ranges::none_of(equals, same_nic)) {
            equals.push_back(other);
        }
    }
    return equals;
}

// Ranks share out the nearest, but do not stray onto a second network for that. Only reads gain
// from several NICs, and a limit on locked memory is better spent on the program's buffers.
std::vector<Candidate> nearest(std::vector<Candidate> choices, const Options& options) {
    const size_t total = choices.size();
    if (total > 1) {
        for (Candidate& choice : choices) {
            choice.distance = options.distance_to(choice.nic.name.c_str());
        }
    }
    const Candidate first = *std::ranges::min_element(choices, {}, &Candidate::distance);
    std::erase_if(choices, [&](const Candidate& other) {
        return other.distance != first.distance || other.network() != first.network();
    });
    const bool spreads = first.provider.prefers_reads() && lock_limit() == no_lock_limit;
    return share_of(choices, total, options, spreads ? max_rails : 1);
}

// Goes through the same criteria as `Candidate::rank`, in the same order.
std::string why_behind(const Candidate& loser, const Candidate& winner) {
    constexpr std::array qualities{"",
                                   "it has only an IPv6 address",
                                   "it is a bridge or a tunnel",
                                   "it does not leave this host",
                                   "its address is link-local",
                                   "its link is down"};
    if (loser.place != winner.place) {
        return "FI_PROVIDER names another first";
    }
    if (loser.unplugged() && !winner.unplugged()) {
        return qualities.back();
    }
    if (loser.provider.grade() > winner.provider.grade()) {
        return loser.provider.grade() == Grade::tcp ? "a fabric is faster than TCP"
                                                    : "the provider is slow or deprecated";
    }
    if (loser.provider.layered() && !winner.provider.layered()) {
        return "a native provider is faster than a layered one";
    }
    if (loser.match != winner.match) {
        return interface_variable(loser.provider) + " names another interface";
    }
    if (loser.nic.quality != winner.nic.quality) {
        return qualities.at(static_cast<size_t>(loser.nic.quality));
    }
    return loser.nic.megabits < winner.nic.megabits
               ? "its link is slower"
               : "it is no better; other ranks may take it if it is as near to them";
}

std::pair<Verdict, std::string> verdict_on(const Candidate& candidate,
                                           const std::vector<Candidate>& winners,
                                           const Options& options, const OpenErrors& open_errors) {
    if (const auto error = open_errors.find(candidate.provider.core());
        error != open_errors.end()) {
        return {Verdict::unusable, error->second};
    }
    if (std::ranges::any_of(winners, [&](const Candidate& winner) {
            return candidate.provider.name() == winner.provider.name() &&
                   candidate.nic.name == winner.nic.name;
        })) {
        return {Verdict::chosen, ""};
    }
    if (!candidate.capable()) {
        return {Verdict::unusable, "its tags or its messages are too short"};
    }
    if (!candidate.eligible()) {
        return {Verdict::usable, "only if FI_PROVIDER names it"};
    }
    if (options.needs_atomics && !atomics_work(*candidate.offer)) {
        return {Verdict::unusable, "it lacks the atomics that METHANE_RMA_ATOMICITY asks for"};
    }
    return {Verdict::usable,
            winners.empty() ? interface_variable(candidate.provider) + " names another interface"
                            : why_behind(candidate, winners.front())};
}

}  // namespace

Offers choose_offers(const Options& options, const OpenErrors& open_errors) {
    const Handle<fi_info> offers = message_offers();
    std::vector<Candidate> candidates = candidates_in(offers.get());
    std::erase_if(candidates, [&](const Candidate& candidate) {
        return !candidate.eligible() || open_errors.contains(candidate.provider.core());
    });
    if (candidates.empty()) {
        throw module_error(
            "no provider offers reliable tagged messages" + with_request(" between nodes") +
            "; providers built in: " + list_of(providers_built_in()) + interfaces_up());
    }
    if (options.needs_atomics) {
        insist_on_atomics(candidates);
    }
    const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::rank);
    if (best.match == Match::none) {
        const std::string variable = interface_variable(best.provider);
        throw module_error("provider " + std::string(best.provider.name()) +
                           " has no interface that matches " + variable + "=" +
                           std::string(setting(variable.c_str())) + interfaces_up());
    }
    Offers chosen;
    for (const Candidate& candidate : nearest(equals_of(best, candidates), options)) {
        chosen.push_back(copy_of(candidate.offer));
    }
    return chosen;
}

void explain_choice(const Options& options, const OpenErrors& open_errors, Survey& survey) {
    Offers chosen;
    try {
        chosen = choose_offers(options, open_errors);
    } catch (const Error&) {
        // Opening the netmod gives the reason.
    }
    std::vector<Candidate> winners;
    for (const Handle<fi_info>& offer : chosen) {
        winners.push_back({offer.get()});
    }
    const Handle<fi_info> offers = message_offers();
    std::vector<Candidate> candidates = candidates_in(offers.get());
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
        return std::pair(!candidate.capable(), candidate.rank());
    });
    std::set<std::pair<std::string, std::string>> told;
    Names cores;
    for (const Candidate& candidate : candidates) {
        cores.emplace(candidate.provider.core());
        if (const auto [entry, fresh] = told.emplace(candidate.provider.name(), candidate.nic.name);
            fresh) {
            const auto [verdict, reason] = verdict_on(candidate, winners, options, open_errors);
            survey.add(entry->first.c_str(), entry->second.c_str(), verdict, reason.c_str());
        }
    }
    for (const std::string& name : providers_built_in()) {
        if (cores.insert(name).second) {
            survey.add(name.c_str(), "", Verdict::unusable,
                       setting("FI_PROVIDER").empty()
                           ? "it finds no device with reliable tagged messages"
                           : "FI_PROVIDER leaves it out, or it finds no device");
        }
    }
}

}  // namespace methane::netmod::ofi
