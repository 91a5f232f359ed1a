#include "ch4/netmod/ofi/choice.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <limits>
#include <optional>
#include <set>
#include <sstream>
#include <tuple>
#include <vector>

#include "ch4/netmod/ofi/atomics.hpp"
#include "ch4/netmod/ofi/failure.hpp"
#include "ch4/netmod/ofi/nic.hpp"
#include "ch4/netmod/ofi/provider.hpp"
#include "ch4/netmod/ofi/settings.hpp"

namespace methane::netmod::ofi {
namespace {

using Grade = Provider::Grade;

constexpr size_t not_requested = std::numeric_limits<size_t>::max();

// Providers answer with those of the modes that they insist on.
Handle<fi_info> needs() {
    Handle<fi_info> hints(fi_allocinfo());
    if (hints == nullptr) {
        throw std::bad_alloc();
    }
    hints->caps = FI_MSG | FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_TRANSMIT_COMPLETE;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;  // Each channel has a domain of its own.
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    return hints;
}

// A list, which is null if nothing matches.
Handle<fi_info> query(const fi_info* hints, uint64_t flags) {
    const uint32_t version =
        std::min<uint32_t>(fi_version(), FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION));
    fi_info* list = nullptr;
    const int result = fi_getinfo(version, nullptr, nullptr, flags, hints, &list);
    require(result == -FI_ENODATA ? 0 : result, "list its providers");
    return Handle<fi_info>(result == 0 ? list : nullptr);
}

Handle<fi_info> copy_of(const fi_info& offer) {
    Handle<fi_info> copy(fi_dupinfo(&offer));
    if (copy == nullptr) {
        throw std::bad_alloc();
    }
    return copy;
}

auto identity_of(const fi_info& offer) {
    const auto text = [](const char* name) {
        return std::string_view(name == nullptr ? "" : name);
    };
    return std::tuple(text(offer.fabric_attr->prov_name), text(offer.fabric_attr->name),
                      text(offer.domain_attr->name), offer.addr_format);
}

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

struct Candidate {
    explicit Candidate(const fi_info& offered)
        : offer(&offered),
          provider(offered),
          nic(offered),
          place(place_in_request(provider)),
          match(match_interface(provider, nic)) {}

    [[nodiscard]] bool capable() const {
        const uint64_t tag_format = offer->ep_attr->mem_tag_format;
        return (tag_format == 0 || std::bit_width(tag_format) >= int{tag_bits}) &&
               offer->ep_attr->max_msg_size >= size_t{1} << 20;
    }
    [[nodiscard]] bool eligible() const {
        return (provider.grade() != Grade::on_request || place != not_requested) && capable();
    }
    [[nodiscard]] bool unplugged() const {
        return !provider.uses_sockets() && nic.standing == Nic::Standing::dead;
    }

    // Lower is better. Among equals, libfabric's own order decides.
    [[nodiscard]] auto rank() const {
        return std::tuple(place, unplugged(), provider.grade(), provider.layered(), match,
                          nic.standing, -nic.megabits);
    }

    [[nodiscard]] std::string_view network() const { return offer->fabric_attr->name; }

    const fi_info* offer;
    Provider provider;
    Nic nic;
    size_t place;
    Match match;
    unsigned distance = 0;
};

std::vector<Candidate> candidates_in(const fi_info* offers) {
    std::vector<Candidate> candidates;
    for (const fi_info* offer = offers; offer != nullptr; offer = offer->next) {
        candidates.emplace_back(*offer);
    }
    return candidates;
}

std::string list_of(std::vector<std::string> names) {
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    std::string list;
    for (const std::string& name : names) {
        list += (list.empty() ? "" : ", ") + name;
    }
    return list.empty() ? "none" : list;
}

std::vector<std::string> providers_built_in() {
    std::vector<std::string> names;
    const Handle<fi_info> all = query(nullptr, FI_PROV_ATTR_ONLY);
    for (const fi_info* entry = all.get(); entry != nullptr; entry = entry->next) {
        const std::string_view name = entry->fabric_attr->prov_name;
        if (!name.starts_with("ofi_") && !name.starts_with("off_")) {  // Of no use alone.
            names.emplace_back(name);
        }
    }
    return names;
}

Failure no_provider() {
    const std::string request(setting("FI_PROVIDER"));
    return Failure("no provider offers reliable tagged messages" +
                   (request.empty() ? " between nodes" : " with FI_PROVIDER=" + request) +
                   "; providers built in: " + list_of(providers_built_in()) +
                   "; interfaces up: " + list_of(usable_interfaces()));
}

Failure no_interface(const Provider& provider) {
    const std::string variable = interface_variable(provider);
    return Failure("provider " + std::string(provider.name()) + " has no interface that matches " +
                   variable + "=" + std::string(setting(variable.c_str())) +
                   "; interfaces up: " + list_of(usable_interfaces()));
}

bool atomics_work(const fi_info& candidate) {
    const Handle<fi_info> offer = one_sided_offer(candidate);
    Handle<fid_fabric> fabric;
    Handle<fid_domain> domain;
    return offer != nullptr && open_into(fabric, fi_fabric, offer->fabric_attr) == 0 &&
           open_into(domain, fi_domain, fabric.get(), offer.get()) == 0 &&
           has_atomics(*offer, domain.get());
}

// Drops providers, best first, until one has them. Each is tried on its best NIC alone.
void insist_on_atomics(std::vector<Candidate>& candidates) {
    std::vector<std::string> lacking;
    while (!candidates.empty()) {
        const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::rank);
        if (atomics_work(*best.offer)) {
            return;
        }
        lacking.emplace_back(best.provider.name());
        std::erase_if(candidates, [&](const Candidate& other) {
            return other.provider.name() == lacking.back();
        });
    }
    const std::string request(setting("FI_PROVIDER"));
    throw Failure("network atomics are asked for, but no provider has them" +
                  (request.empty() ? "" : " with FI_PROVIDER=" + request) +
                  "; providers without them: " + list_of(lacking));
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

// Ranks take turns among the nearest, but do not stray onto a second network for that.
const fi_info& nearest(std::vector<Candidate> choices, const Options& options) {
    if (choices.size() > 1) {
        for (Candidate& choice : choices) {
            choice.distance = options.distance_to(choice.nic.name.c_str());
        }
    }
    const Candidate first = *std::ranges::min_element(choices, {}, &Candidate::distance);
    std::erase_if(choices, [&](const Candidate& other) {
        return other.distance != first.distance || other.network() != first.network();
    });
    return *choices[options.node_rank % choices.size()].offer;
}

using Verdict = Survey::Verdict;

// Goes through the same criteria as `Candidate::rank`, in the same order.
std::string why_behind(const Candidate& loser, const Candidate& winner) {
    constexpr std::array standings{"",
                                   "it has only an IPv6 address",
                                   "it is a bridge or a tunnel",
                                   "it does not leave this host",
                                   "its address is link-local",
                                   "its link is down"};
    if (loser.place != winner.place) {
        return "FI_PROVIDER names another first";
    }
    if (loser.unplugged() && !winner.unplugged()) {
        return standings.back();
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
    if (loser.nic.standing != winner.nic.standing) {
        return standings.at(static_cast<size_t>(loser.nic.standing));
    }
    return loser.nic.megabits < winner.nic.megabits
               ? "its link is slower"
               : "it is no better; other ranks may take it if it is as near to them";
}

std::pair<Verdict, std::string> judge(const Candidate& candidate,
                                      const std::optional<Candidate>& winner,
                                      const Options& options) {
    if (winner && candidate.provider.name() == winner->provider.name() &&
        candidate.nic.name == winner->nic.name) {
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
            winner ? why_behind(candidate, *winner)
                   : interface_variable(candidate.provider) + " names another interface"};
}

}  // namespace

Handle<fi_info> choose_offer(const Options& options) {
    const Handle<fi_info> offers = query(needs().get(), 0);
    std::vector<Candidate> candidates = candidates_in(offers.get());
    std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.eligible(); });
    if (candidates.empty()) {
        throw no_provider();
    }
    if (options.needs_atomics) {
        insist_on_atomics(candidates);
    }
    const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::rank);
    if (best.match == Match::none) {
        throw no_interface(best.provider);
    }
    return copy_of(nearest(equals_of(best, candidates), options));
}

void explain_choice(const Options& options, Survey& survey) {
    Handle<fi_info> chosen;
    std::optional<Candidate> winner;
    try {
        chosen = choose_offer(options);
        winner.emplace(*chosen);
    } catch (const Failure&) {
        // Opening the netmod gives the reason.
    }
    const Handle<fi_info> offers = query(needs().get(), 0);
    std::vector<Candidate> candidates = candidates_in(offers.get());
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
        return std::pair(!candidate.capable(), candidate.rank());
    });
    std::set<std::pair<std::string, std::string>> told;
    std::set<std::string> cores;
    for (const Candidate& candidate : candidates) {
        cores.emplace(candidate.provider.core());
        if (const auto [entry, fresh] = told.emplace(candidate.provider.name(), candidate.nic.name);
            fresh) {
            const auto [verdict, reason] = judge(candidate, winner, options);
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

Handle<fi_info> one_sided_offer(const fi_info& chosen) {
    for (const uint64_t abilities : {FI_RMA | FI_ATOMIC, FI_RMA}) {
        const Handle<fi_info> hints = needs();
        hints->caps |= abilities;
        hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
        hints->fabric_attr->prov_name = strdup(chosen.fabric_attr->prov_name);  // Saves time.
        const Handle<fi_info> offers = query(hints.get(), 0);
        for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
            if (identity_of(*offer) == identity_of(chosen)) {
                return copy_of(*offer);
            }
        }
    }
    return nullptr;
}

}  // namespace methane::netmod::ofi
