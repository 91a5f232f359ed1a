// Fetches the business card of a port's owner from its failure detector, if the port's name had no
// room for the address. The detector's thread answers, so the owner may be computing.
#pragma once

#include "base/platform/private_descriptor.hpp"
#include "ch4/business_card.hpp"

namespace methane {

class CardRequest {
public:
    // `known` is what the port's name holds.
    explicit CardRequest(BusinessCard known) : known_(std::move(known)) {}

    // Does not wait. Returns whether the request is over.
    bool advance();
    // Throws unless the request is over, and has succeeded.
    [[nodiscard]] const BusinessCard& card() const;

private:
    // Each of these returns false if there is nothing to do but wait.
    bool connect();
    bool send();
    bool receive();
    bool take_answer();
    bool fail(std::string reason);
    bool fail_or_retry(int error);

    const BusinessCard known_;
    PrivateDescriptor socket_;
    unsigned attempts_ = 0;
    std::vector<std::byte> unsent_;
    std::vector<std::byte> answer_;
    std::optional<BusinessCard> card_;
    std::string failure_;
};

}  // namespace methane
