// A completion queue, and the way to sleep on it.
#pragma once

#include <rdma/fi_domain.h>

#include "ch4/netmod/ofi/fabric.hpp"

namespace methane::netmod::ofi {

class CompletionQueue {
public:
    using Entry = fi_cq_msg_entry;

    CompletionQueue(const Fabric& fabric, fid_domain* domain, size_t capacity);

    [[nodiscard]] fid_cq* get() const { return queue_.get(); }

    // Discards what has completed, up to a bound.
    void drain() const;

    [[nodiscard]] Channel::Wait arm() const;
    // Negative if the provider has none.
    [[nodiscard]] int descriptor() const { return descriptor_; }

private:
    bool open_to_sleep_on(const Provider& provider, fid_domain* domain, fi_cq_attr attributes);
    [[nodiscard]] int try_wait() const;

    fid_fabric* fabric_;
    Handle<fid_wait> wait_set_;
    Handle<fid_cq> queue_;
    int descriptor_ = -1;  // The provider's.
};

}  // namespace methane::netmod::ofi
