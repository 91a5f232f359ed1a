// What MPI_Open_port gives out: a port and its owner's card, as text. An address that does not fit
// is left out: see card_request.hpp.
#pragma once

#include "ch4/business_card.hpp"

namespace methane {

struct PortName {
    uint32_t port;
    BusinessCard owner;

    [[nodiscard]] std::string format() const;
    static std::optional<PortName> parse(std::string_view text);
};

}  // namespace methane
