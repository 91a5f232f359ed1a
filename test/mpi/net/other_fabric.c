// An LD_PRELOAD library that gives TCP two traits of other fabrics:
//
//   ENDPOINTS=1,5      A rank can have so many endpoints or workers at once. Ranks take the digits
//                      in turn.
//   ADDRESS_SIZE=3000  A UCX worker's address has so many bytes.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// The netmod has loaded the library privately, where RTLD_NEXT does not look.
#define REAL(library, function) \
    ((__typeof__(&(function)))dlsym(dlopen((library), RTLD_LAZY | RTLD_NOLOAD), #function))

static atomic_int endpoints;

static bool has_all_endpoints(void) {
    const char* limits = getenv("ENDPOINTS");
    const char* rank = getenv("PMI_RANK");
    if (limits == NULL || rank == NULL) {
        return false;
    }
    const size_t turn = strtoul(rank, NULL, 10) % ((strlen(limits) + 1) / 2);
    return endpoints >= limits[2 * turn] - '0';
}

#if __has_include(<rdma/fabric.h>)
#include <rdma/fi_endpoint.h>

// Calls go through each object's tables. These serve the one provider that a job uses.
static struct fi_ops_fabric real_fabric, our_fabric;
static struct fi_ops_domain real_domain, our_domain;
static struct fi_ops real_endpoint, our_endpoint;

static int close_endpoint(struct fid* endpoint) {
    const int result = real_endpoint.close(endpoint);
    endpoints -= result == 0;
    return result;
}

static int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** endpoint,
                         void* context) {
    // The provider opens one of another type for each connection.
    if (info->ep_attr->type != FI_EP_RDM) {
        return real_domain.endpoint(domain, info, endpoint, context);
    }
    const int result =
        has_all_endpoints() ? -FI_ENOSPC : real_domain.endpoint(domain, info, endpoint, context);
    if (result == 0) {
        endpoints++;
        our_endpoint = real_endpoint = *(*endpoint)->fid.ops;
        our_endpoint.close = close_endpoint;
        (*endpoint)->fid.ops = &our_endpoint;
    }
    return result;
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** domain,
                       void* context) {
    const int result = real_fabric.domain(fabric, info, domain, context);
    if (result == 0) {
        our_domain = real_domain = *(*domain)->ops;
        our_domain.endpoint = open_endpoint;
        (*domain)->ops = &our_domain;
    }
    return result;
}

// A layered provider opens a fabric of its own below this one.
int fi_fabric(struct fi_fabric_attr* attr, struct fid_fabric** fabric, void* context) {
    static _Thread_local int depth;
    depth++;
    const int result = REAL("libfabric.so.1", fi_fabric)(attr, fabric, context);
    if (--depth == 0 && result == 0) {
        our_fabric = real_fabric = *(*fabric)->ops;
        our_fabric.domain = open_domain;
        (*fabric)->ops = &our_fabric;
    }
    return result;
}
#endif

#if __has_include(<ucp/api/ucp.h>)
#include <ucp/api/ucp.h>

#define UCP(function) REAL("libucp.so.0", function)

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t* params,
                               ucp_worker_h* worker_p) {
    const ucs_status_t status = has_all_endpoints()
                                    ? UCS_ERR_NO_RESOURCE
                                    : UCP(ucp_worker_create)(context, params, worker_p);
    endpoints += status == UCS_OK;
    return status;
}

void ucp_worker_destroy(ucp_worker_h worker) {
    UCP(ucp_worker_destroy)(worker);
    endpoints--;
}

// UCX reads no further than an address's contents say, and releases it with `free`.
ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t* attr) {
    const ucs_status_t status = UCP(ucp_worker_query)(worker, attr);
    const char* size = getenv("ADDRESS_SIZE");
    if (status == UCS_OK && (attr->field_mask & UCP_WORKER_ATTR_FIELD_ADDRESS) && size != NULL) {
        const size_t length = strtoul(size, NULL, 10);
        void* padded = memset(malloc(length), 0xa5, length);
        memcpy(padded, attr->address, attr->address_length);
        UCP(ucp_worker_release_address)(worker, attr->address);
        attr->address = padded;
        attr->address_length = length;
    }
    return status;
}
#endif
