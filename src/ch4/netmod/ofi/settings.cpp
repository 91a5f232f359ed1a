#include "ch4/netmod/ofi/settings.hpp"

#include <rdma/fabric.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace methane::netmod::ofi {
namespace {

void set_default(const std::string& name, const std::string& value) {
    setenv(name.c_str(), value.c_str(), 0);
}

void set_tcp_defaults() {
    for (const std::string prefix : {"FI_TCP_", "FI_NET_"}) {
        // A send that the kernel refuses would complete from this buffer, and then be stranded.
        set_default(prefix + "STAGING_SBUF_SIZE", "0");
        set_default(prefix + "RX_SIZE", "1024");
    }
    // Later versions keep a thousand buffers of this size for messages that find no receive.
    set_default("FI_TCP_MAX_RX_SIZE", "1024");
    // In 1.17 the better TCP provider is called "net", which few users know.
    for (const std::string name : {"IFACE", "PORT_LOW_RANGE", "PORT_HIGH_RANGE"}) {
        if (const auto value = setting(("FI_TCP_" + name).c_str()); !value.empty()) {
            set_default("FI_NET_" + name, std::string(value));
        }
    }
}

void set_rxm_defaults() {
    // These take an endpoint from 85 MiB to 10.
    set_default("FI_OFI_RXM_BUFFER_SIZE", "4096");
    set_default("FI_OFI_RXM_MSG_RX_SIZE", "128");
    // A bulk transfer finds its receive posted, and so needs no rendezvous. It must not have one
    // over 1.17's TCP, where closing a connection midway through the read crashes rxm.
    if (rxm_receives_in_place()) {
        set_default("FI_OFI_RXM_EAGER_LIMIT", std::to_string(largest_bulk));
    }
    // In microseconds. A first contact waits for this several times.
    set_default("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
}

}  // namespace

std::string_view setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void set_defaults(uint32_t job_size) {
    set_tcp_defaults();
    set_rxm_defaults();

    // rxm sizes a completion queue by this, and a NIC's holds a few million entries at most.
    constexpr uint32_t assumed_universe = 256;
    constexpr uint32_t largest_universe = 16384;
    if (job_size > assumed_universe) {
        set_default("FI_UNIVERSE_SIZE", std::to_string(std::min(job_size, largest_universe)));
    }
}

bool rxm_may_have_thread() {
    const std::string_view value = setting("FI_OFI_RXM_DATA_AUTO_PROGRESS");
    return !value.empty() && value != "0";
}

bool rxm_receives_in_place() { return fi_version() <= FI_VERSION(1, 17); }

size_t rxm_buffer_size() {
    return std::strtoul(setting("FI_OFI_RXM_BUFFER_SIZE").data(), nullptr, 0);
}

}  // namespace methane::netmod::ofi
