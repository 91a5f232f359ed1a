#include "ch4/netmod/ofi/candidate.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <limits>
#include <sstream>

#include "ch4/netmod/netmod.hpp"
#include "ch4/netmod/ofi/settings.hpp"

namespace methane::netmod::ofi {
namespace {

constexpr size_t not_requested = std::numeric_limits<size_t>::max();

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

Match match_interface(const Provider& provider, const Nic& nic) {
    const auto wanted =
        provider.uses_sockets() ? setting(interface_variable(provider).c_str()) : "";
    if (wanted.empty() || nic.name == wanted) {
        return Match::exact;
    }
    return nic.name.starts_with(wanted) ? Match::prefix : Match::none;
}

}  // namespace

Candidate::Candidate(const fi_info& offered)
    : offer(&offered),
      provider(offered),
      nic(offered),
      place(place_in_request(provider)),
      match(match_interface(provider, nic)) {}

bool Candidate::capable() const {
    const uint64_t tag_format = offer->ep_attr->mem_tag_format;
    return (tag_format == 0 || std::bit_width(tag_format) >= int{tag_bits}) &&
           offer->ep_attr->max_msg_size >= size_t{1} << 20;
}

bool Candidate::eligible() const {
    return (provider.grade() != Provider::Grade::on_request || place != not_requested) && capable();
}

std::vector<Candidate> candidates_in(const fi_info* offers) {
    std::vector<Candidate> candidates;
    for (const fi_info* offer = offers; offer != nullptr; offer = offer->next) {
        candidates.emplace_back(*offer);
    }
    return candidates;
}

std::string interface_variable(const Provider& provider) {
    if (provider.core() == "net" && setting("FI_NET_IFACE") == setting("FI_TCP_IFACE")) {
        return "FI_TCP_IFACE";
    }
    std::string name = "FI_" + std::string(provider.core()) + "_IFACE";
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    return name;
}

}  // namespace methane::netmod::ofi
