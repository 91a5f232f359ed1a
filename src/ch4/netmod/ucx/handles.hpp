// Owners of UCX's handles.
#pragma once

#include <ucp/api/ucp.h>

#include <memory>
#include <utility>

namespace methane::netmod::ucx {

template <auto release>
struct Releaser {
    void operator()(auto* handle) const { release(handle); }
};

using ConfigHandle = std::unique_ptr<ucp_config_t, Releaser<ucp_config_release>>;
using ContextHandle = std::unique_ptr<ucp_context, Releaser<ucp_cleanup>>;
using WorkerHandle = std::unique_ptr<ucp_worker, Releaser<ucp_worker_destroy>>;
using KeyHandle = std::unique_ptr<ucp_rkey, Releaser<ucp_rkey_destroy>>;

struct Unmapper {
    void operator()(ucp_mem_h memory) const { ucp_mem_unmap(context, memory); }
    ucp_context_h context;
};
using MemoryHandle = std::unique_ptr<ucp_mem, Unmapper>;

// A request that is let go early runs on, without its callback.
using RequestHandle = std::unique_ptr<void, Releaser<ucp_request_free>>;

// Empty if the call that returned `outcome` has already finished, with or without success.
inline RequestHandle request_of(ucs_status_ptr_t outcome) {
    return RequestHandle(UCS_PTR_IS_PTR(outcome) ? outcome : nullptr);
}

inline bool finished(const RequestHandle& request) {
    return request == nullptr || ucp_request_check_status(request.get()) != UCS_INPROGRESS;
}

// Of the library that is loaded, which may be newer than its headers.
inline bool version_is_at_least(unsigned major, unsigned minor) {
    std::pair<unsigned, unsigned> version;
    unsigned release = 0;
    ucp_get_version(&version.first, &version.second, &release);
    return version >= std::pair(major, minor);
}

}  // namespace methane::netmod::ucx
