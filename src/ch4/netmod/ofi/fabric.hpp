// The netmod: the chosen provider's fabric on one NIC, which its channels share.
#pragma once

#include <mutex>

#include "ch4/netmod/ofi/discovery/offers.hpp"
#include "ch4/netmod/ofi/discovery/provider.hpp"
#include "ch4/netmod/ofi/lock_budget.hpp"
#include "ch4/netmod/ofi/settings.hpp"

namespace methane::netmod::ofi {

class Fabric final : public Netmod {
public:
    struct Setup {
        uint32_t job_size;
        size_t lock_limit;
        EnvironmentDefaults::Variables defaults;  // They are in force during the constructor.
        std::string remark{};                     // For the end of the description.
    };

    // Throws if a provider for a real fabric cannot open a channel, while another can be chosen.
    Fabric(MessageOffer offer, Setup setup);

    [[nodiscard]] Limits limits() const noexcept override { return limits_; }
    [[nodiscard]] const Text& description() const noexcept override { return description_; }
    [[nodiscard]] const char* providers() const noexcept override { return providers_.c_str(); }
    [[nodiscard]] const char* ip_interface() const noexcept override { return interface_.c_str(); }
    [[nodiscard]] Channel* open_channel(Purpose purpose, Text& error) noexcept override;

    [[nodiscard]] const Provider& provider() const { return provider_; }
    [[nodiscard]] LongMessages long_messages() const { return long_messages_; }
    [[nodiscard]] bool reads() const { return long_messages_ == LongMessages::read; }
    [[nodiscard]] const char* nic() const { return offer_->domain_attr->name; }
    [[nodiscard]] fid_fabric* get() const { return fabric_.get(); }
    [[nodiscard]] std::shared_ptr<fid_fabric> share() const { return fabric_; }

    [[nodiscard]] LockBudget& budget() const { return budget_; }
    // For what the provider will pin, and so many bytes of a channel's own. Throws on refusal.
    [[nodiscard]] LockBudget::Claim claim_channel(size_t own) const;

private:
    [[nodiscard]] std::shared_ptr<fi_info> offer_for(Purpose purpose) const;
    [[nodiscard]] std::unique_ptr<Channel> new_channel(Purpose purpose) const;

    Setup setup_;
    Handle<fi_info> offer_;
    LongMessages long_messages_;
    Provider provider_;
    VerbsQueues rxm_queues_;
    Limits limits_;
    Text description_{};
    std::string providers_;
    std::string interface_;
    mutable LockBudget budget_;
    std::shared_ptr<fid_fabric> fabric_;
    std::mutex mutex_;
    std::unique_ptr<Channel> first_channel_;  // Until the core takes it, under the mutex.
};

}  // namespace methane::netmod::ofi
