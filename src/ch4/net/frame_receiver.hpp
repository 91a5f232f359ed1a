// The receiver's side of frames: it checks them, puts them in order, and tells their kinds apart.
#pragma once

#include "ch4/net/address_exchange.hpp"
#include "ch4/net/bulk/sends.hpp"

namespace methane::net {

class FrameReceiver {
public:
    FrameReceiver(Context& context, LinkTable& links, DeliveryQueue& deliveries,
                  AddressExchange& exchange, BulkSends& sends)
        : context_(context),
          links_(links),
          deliveries_(deliveries),
          exchange_(exchange),
          sends_(sends) {}

    // A frame that fails a check is counted and dropped.
    void receive(ConstBytes frame) noexcept;

private:
    bool accept(ConstBytes frame);
    void take_in_order(PeerLink& link, ConstBytes records);
    void take_business_card(PeerLink& link, ConstBytes records);
    void take_address_request(PeerLink& link, ConstBytes records);
    // Breaks the link unless the first record is its peer's.
    std::optional<BusinessCard> business_card_in(PeerLink& link, ConstBytes records);

    Context& context_;
    LinkTable& links_;
    DeliveryQueue& deliveries_;
    AddressExchange& exchange_;
    BulkSends& sends_;
};

}  // namespace methane::net
