#include "ch4/netmod/ofi/fabric.hpp"

#include <algorithm>
#include <optional>

#include "ch4/netmod/ofi/channel.hpp"

namespace methane::netmod::ofi {
namespace {

Limits limits_for(const fi_info& offer, const Provider& provider, size_t rxm_buffer) {
    const bool tcp = provider.is_tcp();
    // Copying this much at both ends takes about as long as the round trip of a rendezvous.
    const size_t eager = tcp ? 64 << 10 : 16 << 10;
    // rxm cuts up a message that outgrows its buffers, and 2.6 crashes on pieces whose sender has
    // left.
    const bool buffered = provider.name().ends_with("ofi_rxm") && !(tcp && rxm_receives_in_place());
    return {.frame = buffered ? std::clamp<size_t>(rxm_buffer, 1 << 10, eager) : eager,
            .eager = eager,
            .bulk = std::min(offer.ep_attr->max_msg_size, max_bulk),
            .batch_bursts = provider.uses_sockets()};
}

void shorten_queues(fi_info& offer, size_t sends, size_t receives) {
    offer.tx_attr->size = std::min(offer.tx_attr->size, sends);
    offer.rx_attr->size = std::min(offer.rx_attr->size, receives);
}

}  // namespace

Fabric::Fabric(MessageOffer offer, Setup setup)
    : setup_(std::move(setup)),
      offer_(std::move(offer.info)),
      long_messages_(offer.long_messages),
      provider_(*offer_),
      rxm_queues_(rxm_queues_in_force()),
      limits_(limits_for(*offer_, provider_, rxm_queues_.buffer)),
      budget_(setup_.lock_limit) {
    const std::string choice = "provider " + std::string(provider_.name()) + " on " + nic();
    description_ = text_of("libfabric ", std::to_string(FI_MAJOR(fi_version())), ".",
                           std::to_string(FI_MINOR(fi_version())), ", ", choice, setup_.remark);
    providers_ = std::string(provider_.core()) + "," + std::string(provider_.name());
    interface_ = provider_.uses_sockets() ? nic() : setting("FI_TCP_IFACE");

    Handle<fid_fabric> fabric;
    check(open_into(fabric, fi_fabric, offer_->fabric_attr), "open " + choice);
    fabric_ = std::move(fabric);
    if (provider_.grade() == Provider::Grade::fabric) {
        first_channel_ = new_channel(Purpose::messages);
    }
}

LockBudget::Claim Fabric::claim_channel(size_t own) const {
    const auto pinned_for = [&](size_t peers) {
        return own + (provider_.is_verbs() ? rxm_queues_.pinned_for(peers) : 0);
    };
    return budget_.claim_channel(pinned_for(1), pinned_for(setup_.job_size));
}

// Windows get the offer for messages if there is no better one.
std::shared_ptr<fi_info> Fabric::offer_for(Purpose purpose) const {
    Handle<fi_info> offer = purpose == Purpose::windows ? one_sided_offer(*offer_) : nullptr;
    if (offer == nullptr) {
        offer = copy_of(offer_.get());
    }
    // The kernel finishes whatever it has accepted, and the higher level would cost a reply. Only
    // puts ask for more.
    offer->tx_attr->op_flags = provider_.is_tcp() ? FI_INJECT_COMPLETE : FI_TRANSMIT_COMPLETE;
    // There each place in a queue stands for a pinned buffer.
    if (provider_.pins_memory() && !provider_.sizes_own_queues()) {
        shorten_queues(*offer, 256, 512);
    }
    return offer;
}

std::unique_ptr<Channel> Fabric::new_channel(Purpose purpose) const {
    const std::shared_ptr<fi_info> offer = offer_for(purpose);
    try {
        return std::make_unique<FabricChannel>(*this, offer, purpose);
    } catch (const Error& error) {
        if (provider_.uses_sockets() || error.code() == METHANE_NO_MEMORY) {
            throw;
        }
        log_line(log::Level::warn, error.what(), "; trying again with shorter queues");
    }
    shorten_queues(*offer, 32, 64);
    try {
        return std::make_unique<FabricChannel>(*this, offer, purpose);
    } catch (const Error& error) {
        throw Error(error.code(),
                    error.what() + std::string(provider_.pins_memory() ? budget_.hint() : ""));
    }
}

Channel* Fabric::open_channel(Purpose purpose, Text& error) noexcept {
    const auto open = [&] {
        if (const std::lock_guard guard(mutex_); purpose == Purpose::messages && first_channel_) {
            return first_channel_.release();
        }
        std::optional<EnvironmentDefaults> defaults;
        if (!provider_.is_tcp() || provider_.layered()) {
            defaults.emplace(setup_.defaults);
        }
        return new_channel(purpose).release();
    };
    return guarded(error, description_.data(), open, "; FI_PROVIDER chooses another provider");
}

}  // namespace methane::netmod::ofi
