#include "ch4/netmod/ofi/discovery/offers.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "ch4/netmod/ofi/atomics.hpp"
#include "ch4/netmod/ofi/discovery/provider.hpp"

namespace methane::netmod::ofi {
namespace {

// Providers answer with those of the modes that they insist on.
Handle<fi_info> needs() {
    Handle<fi_info> hints = copy_of(nullptr);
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
    check(result == -FI_ENODATA ? 0 : result, "list its providers");
    return Handle<fi_info>(result == 0 ? list : nullptr);
}

auto identity_of(const fi_info& offer) {
    const auto text = [](const char* name) {
        return std::string_view(name == nullptr ? "" : name);
    };
    return std::tuple(text(offer.fabric_attr->prov_name), text(offer.fabric_attr->name),
                      text(offer.domain_attr->name), offer.addr_format);
}

// The same provider and NIC with further abilities, or null.
Handle<fi_info> variant_of(const fi_info& chosen, uint64_t abilities, uint64_t completion) {
    const Handle<fi_info> hints = needs();
    hints->caps |= abilities;
    hints->tx_attr->op_flags = completion;
    hints->fabric_attr->prov_name = strdup(chosen.fabric_attr->prov_name);  // Saves time.
    if (Provider(chosen).caches_only_its_own()) {
        hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    }
    const Handle<fi_info> offers = query(hints.get(), 0);
    for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
        if (identity_of(*offer) == identity_of(chosen)) {
            return copy_of(offer);
        }
    }
    return nullptr;
}

}  // namespace

Handle<fi_info> message_offers() { return query(needs().get(), 0); }

Handle<fi_info> copy_of(const fi_info* offer) {
    Handle<fi_info> copy(fi_dupinfo(offer));
    if (copy == nullptr) {
        throw std::bad_alloc();
    }
    return copy;
}

MessageOffer offer_for_messages(const fi_info& chosen) {
    using enum LongMessages;
    const Provider provider(chosen);
    if (provider.caches_only_its_own()) {
        if (Handle<fi_info> offer = variant_of(chosen, 0, FI_TRANSMIT_COMPLETE)) {
            return {std::move(offer), tagged};
        }
    } else if (provider.prefers_reads() || registers_buffers(chosen)) {
        if (Handle<fi_info> offer = variant_of(chosen, FI_RMA, FI_TRANSMIT_COMPLETE)) {
            return {std::move(offer), read};
        }
    }
    // A tagged send has no way back if its buffer cannot be registered.
    return {copy_of(&chosen), registers_buffers(chosen) ? framed : tagged};
}

Handle<fi_info> one_sided_offer(const fi_info& chosen) {
    Handle<fi_info> offer = variant_of(chosen, FI_RMA | FI_ATOMIC, FI_DELIVERY_COMPLETE);
    return offer != nullptr ? std::move(offer) : variant_of(chosen, FI_RMA, FI_DELIVERY_COMPLETE);
}

bool atomics_work(const fi_info& candidate) {
    const Handle<fi_info> offer = one_sided_offer(candidate);
    Handle<fid_fabric> fabric;
    Handle<fid_domain> domain;
    return offer != nullptr && open_into(fabric, fi_fabric, offer->fabric_attr) == 0 &&
           open_into(domain, fi_domain, fabric.get(), offer.get()) == 0 &&
           has_atomics(*offer, domain.get());
}

std::set<std::string> providers_built_in() {
    std::set<std::string> names;
    const Handle<fi_info> all = query(nullptr, FI_PROV_ATTR_ONLY);
    for (const fi_info* entry = all.get(); entry != nullptr; entry = entry->next) {
        const std::string_view name = entry->fabric_attr->prov_name;
        if (!name.starts_with("ofi_") && !name.starts_with("off_")) {  // Of no use alone.
            names.emplace(name);
        }
    }
    return names;
}

}  // namespace methane::netmod::ofi
