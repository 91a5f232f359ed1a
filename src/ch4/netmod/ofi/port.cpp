#include "ch4/netmod/ofi/port.hpp"

#include <rdma/fi_cm.h>
#include <sys/socket.h>

#include <algorithm>

namespace methane::netmod::ofi {
namespace {

Handle<fid_domain> open_domain(const Fabric& fabric, fi_info* offer) {
    Handle<fid_domain> domain;
    check(open_into(domain, fi_domain, fabric.get(), offer), "open a domain");
    return domain;
}

}  // namespace

Port::Port(const Fabric& fabric, std::shared_ptr<fi_info> offer, size_t operations)
    : offer_(std::move(offer)),
      fabric_(fabric.share()),
      mark_{static_cast<uint8_t>(offer_->ep_attr->protocol), fabric.long_messages(),
            static_cast<uint16_t>(fabric.limits().frame - 1)},
      domain_(open_domain(fabric, offer_.get())),
      queue_(fabric, domain_.get(), operations) {
    fi_av_attr table{};
    table.type = offer_->domain_attr->av_type;
    table.count = 256;  // It grows with the peers that are contacted.
    check(open_into(peers_, fi_av_open, domain_.get(), &table), "open an address vector");

    check(open_into(endpoint_, fi_endpoint, domain_.get(), offer_.get()), "open an endpoint");
    check(fi_ep_bind(endpoint(), &peers_->fid, 0), "bind an address vector");
    check(fi_ep_bind(endpoint(), &queue_.get()->fid, FI_TRANSMIT | FI_RECV),
          "bind a completion queue");
    check(fi_enable(endpoint()), "enable an endpoint");

    size_t size = max_name;
    address_.resize(sizeof mark_ + size);
    store(address_.data(), mark_);
    check(fi_getname(&endpoint_->fid, &address_[sizeof mark_], &size), "read an endpoint's name");
    address_.resize(sizeof mark_ + size);
}

// A provider is not told a name's size, and reads as much as its contents suggest.
bool Port::well_formed(ConstBytes name) const {
    const ConstBytes own = address().subspan(sizeof mark_);
    switch (offer_->addr_format) {
        case FI_ADDR_STR:
            return name.size() > 1 && name.size() <= max_name && name.back() == std::byte{0};
        case FI_SOCKADDR:
        case FI_SOCKADDR_IN:
        case FI_SOCKADDR_IN6:
        case FI_SOCKADDR_IB:
            return name.size() == own.size() &&
                   std::memcmp(name.data(), own.data(), sizeof(sa_family_t)) == 0;
        default:
            return name.size() == own.size();
    }
}

fi_addr_t Port::insert(ConstBytes address) {
    Mark mark{};
    if (!take(address, mark) || mark.protocol != mark_.protocol ||
        mark.long_messages != mark_.long_messages || !well_formed(address)) {
        throw module_error(
            "a peer's address is damaged, or is for another provider or address family; "
            "set FI_PROVIDER alike for all processes");
    }
    if (mark.last_frame_byte != mark_.last_frame_byte) {
        throw module_error("a peer has buffers of " + std::to_string(mark.last_frame_byte + 1) +
                           " bytes, and this process of " +
                           std::to_string(mark_.last_frame_byte + 1) +
                           "; set ulimit -l and FI_OFI_RXM_BUFFER_SIZE alike for all processes");
    }
    alignas(std::max_align_t) std::array<std::byte, max_name> name{};
    std::ranges::copy(address, name.begin());
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(peers_.get(), name.data(), 1, &peer, 0, nullptr);
    check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "take a peer's address");
    return peer;
}

size_t Port::look_up(fi_addr_t peer, Bytes name) const {
    size_t size = name.size();
    const bool found = fi_av_lookup(peers_.get(), peer, name.data(), &size) == 0;
    return found && size <= name.size() ? size : 0;
}

Text Port::printable(fi_addr_t peer) const {
    Text text{"a peer"};
    alignas(std::max_align_t) std::array<std::byte, max_name> name{};
    if (size_t size = text.size() - 1; look_up(peer, name) != 0) {
        fi_av_straddr(peers_.get(), name.data(), text.data(), &size);
    }
    return text;
}

void Port::stop() {
    if (fid_ep* open = endpoint_.release(); fi_close(&open->fid) == -FI_EBUSY) {
        endpoint_.reset(open);
    }
}

}  // namespace methane::netmod::ofi
