// One endpoint and the objects around it. Ports share no domain, so they need no lock.
#pragma once

#include <rdma/fi_endpoint.h>

#include <vector>

#include "ch4/netmod/ofi/completion_queue.hpp"

namespace methane::netmod::ofi {

class Port {
public:
    // At most `operations` are ever posted and not yet read from the queue.
    Port(const Fabric& fabric, std::shared_ptr<fi_info> offer, size_t operations);

    [[nodiscard]] fid_domain* domain() const { return domain_.get(); }
    [[nodiscard]] fid_ep* endpoint() const { return endpoint_.get(); }
    [[nodiscard]] const CompletionQueue& queue() const { return queue_; }

    // A mark of what peers must agree on, then the endpoint's name.
    [[nodiscard]] ConstBytes address() const { return address_; }
    // Throws if that is not the address of a port like this one.
    [[nodiscard]] fi_addr_t insert(ConstBytes address);
    // Writes the endpoint's name, if it fits. Returns its size, or zero.
    [[nodiscard]] size_t look_up(fi_addr_t peer, Bytes name) const;
    [[nodiscard]] Text printable(fi_addr_t peer) const;

    // Ends all use of posted buffers, so that their regions may go. A provider that wants its
    // regions closed first refuses, and the endpoint then closes with the port.
    void stop();

private:
    static constexpr size_t max_name = 256;

    // Providers that cannot talk to each other may still have names of the same form.
    struct Mark {
        uint8_t protocol;
        LongMessages long_messages;
        uint16_t last_frame_byte;
    };

    [[nodiscard]] bool well_formed(ConstBytes name) const;

    std::shared_ptr<fi_info> offer_;
    std::shared_ptr<fid_fabric> fabric_;  // A port that is kept may outlive the netmod.
    Mark mark_;
    Handle<fid_domain> domain_;
    CompletionQueue queue_;
    Handle<fid_av> peers_;
    Handle<fid_ep> endpoint_;
    std::vector<std::byte> address_;
};

}  // namespace methane::netmod::ofi
