// What a provider's name tells, and its attributes do not.
#pragma once

#include <rdma/fabric.h>

#include <algorithm>
#include <string_view>

namespace methane::netmod::ofi {

// Whether every local buffer needs a registration.
inline bool registers_buffers(const fi_info& offer) {
    return (offer.domain_attr->mr_mode & FI_MR_LOCAL) != 0;
}

class Provider {
public:
    // Best first.
    enum class Grade {
        fabric,
        tcp,
        last_resort,  // Deprecated, or slower than TCP on most machines that offer it.
        on_request,   // Stays inside a node, or needs setting up.
    };

    // `offer` outlives this.
    explicit Provider(const fi_info& offer)
        : name_(offer.fabric_attr->prov_name), core_(name_.substr(0, name_.find(';'))) {
        const bool local_only = (offer.caps & (FI_LOCAL_COMM | FI_REMOTE_COMM)) == FI_LOCAL_COMM;
        // A socket provider says that about the loopback interface, which may be all that there is.
        if ((local_only && !uses_sockets()) || is_one_of(core_, {"shm", "sm2", "lnx"}) ||
            name_.ends_with("ofi_mrail")) {
            grade_ = Grade::on_request;
        } else if (is_one_of(core_, {"sockets", "udp", "psm", "psm3", "ucx", "usnic"}) ||
                   name_.ends_with("ofi_rxd")) {
            grade_ = Grade::last_resort;
        } else {
            grade_ = uses_sockets() ? Grade::tcp : Grade::fabric;
        }
    }

    [[nodiscard]] std::string_view name() const { return name_; }  // "verbs;ofi_rxm"
    [[nodiscard]] std::string_view core() const { return core_; }  // "verbs"
    [[nodiscard]] bool layered() const { return name_ != core_; }
    [[nodiscard]] Grade grade() const { return grade_; }

    [[nodiscard]] bool is_tcp() const { return grade_ == Grade::tcp; }
    // Whether its domains are the kernel's network interfaces.
    [[nodiscard]] bool uses_sockets() const {
        return is_one_of(core_, {"tcp", "net", "udp", "sockets"});
    }

    [[nodiscard]] bool is_verbs() const { return name_ == "verbs;ofi_rxm"; }

    // Whether buffers that its NIC reaches are pinned, and so count against `ulimit -l`.
    [[nodiscard]] bool pins_memory() const { return is_one_of(core_, {"verbs", "efa", "cxi"}); }

    // Whether its NIC serves reads, and its cache keeps the regions that are exposed for them. The
    // reads of psm2, psm3 and opx are software, and their tagged messages take the hardware's path.
    [[nodiscard]] bool prefers_reads() const { return is_verbs() || name_ == "cxi"; }

    // Whether it has a cache only if it is not offered FI_MR_LOCAL, and from 2.2 on only for what
    // it registers by itself. It does that for a long tagged message, which it then reads.
    [[nodiscard]] bool caches_only_its_own() const { return name_ == "efa"; }

    // Whether its queues also hold events that no post accounts for.
    [[nodiscard]] bool sizes_own_queues() const { return name_ == "cxi"; }

    // Whether its descriptor is known to wake a sleeper. Those of psm2 and psm3 become readable
    // only inside a poll, and EFA repeats a refused send by the clock.
    [[nodiscard]] bool wakes_sleepers() const { return is_tcp() || is_verbs() || name_ == "cxi"; }

    // Whether an injected message travels on with no further call. Most providers may keep it in a
    // queue of their own, and never tell when it has left. verbs never tells if it is lost.
    [[nodiscard]] bool hands_over_injections() const { return name_ == "shm"; }

    // Whether a connection that both sides made at once may be dropped just after it has come up,
    // with whatever was sent on it. libfabric 1.17 takes the loser's late request for a restart.
    [[nodiscard]] bool drops_new_connections() const { return is_tcp() && !layered(); }

    // Whether an endpoint must outlast the others of its process. See `PortKeeper`.
    [[nodiscard]] bool shares_mappings() const { return name_ == "shm"; }

private:
    static bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
        return std::ranges::find(names, name) != names.end();
    }

    std::string_view name_;
    std::string_view core_;
    Grade grade_;
};

}  // namespace methane::netmod::ofi
