#include "ch4/comm/vci_table.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace methane {

Vci& VciTable::operator[](uint32_t number) {
    const uint32_t index = number % setup_.node.geometry().vcis;
    const std::lock_guard lock(making_);
    if (by_index_[index] == nullptr) {
        const uint32_t count = count_.load();
        vcis_[count] = std::make_unique<Vci>(setup_, index);
        by_index_[index] = vcis_[count].get();
        count_.store(count + 1);
        METHANE_LOG(comm, debug, "made VCI %u", index);
        // Packets may have been waiting for it since before the poller went to sleep.
        setup_.waiters.announce(news::work);
    }
    return *by_index_[index];
}

void VciTable::attach(Vci& vci, std::unique_ptr<net::Network> network) {
    vci.attach(networks_.add(std::move(network)));
    if (networks_.all().size() > 1) {
        throttle_networks();
    }
    setup_.waiters.announce(news::work);
}

void VciTable::throttle_networks() const { std::ranges::for_each(*this, &Vci::throttle_network); }

void VciTable::expect_networks() const { std::ranges::for_each(*this, &Vci::expect_network); }

bool VciTable::need_service() const { return std::ranges::any_of(*this, &Vci::needs_service); }

ServiceResult VciTable::serve() const {
    ServiceResult result = ServiceResult::finished;
    for (const auto& vci : *this) {
        result = std::max(result, vci->serve());
    }
    return result;
}

ServiceResult VciTable::serve_networks() const {
    ServiceResult result = ServiceResult::finished;
    for (const auto& network : networks_.all()) {
        const auto [unfinished, moved] = network->serve();
        if (moved) {
            setup_.waiters.announce(news::work);
        }
        result = std::max(result, service_result(unfinished, moved));
    }
    return result;
}

}  // namespace methane
