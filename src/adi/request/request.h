/* The device's part of MPICH's requests, and how they are made and completed. */
#pragma once

#include <stddef.h>

#include "adi/datatype/datatype.h"
#include "adi/errors/errors.h"

typedef enum { METHANE_RECEIVE, METHANE_SEND, METHANE_SSEND, METHANE_BSEND } methane_adi_mode;

typedef struct {
    methane_adi_mode mode;
    void* data;
    MPI_Aint count; /* Of the request's held type. */
    int rank;
    int tag;
    int offset;
} methane_adi_persistent;

/* The request of an MPI_Isendrecv is complete once both of these are. */
typedef struct {
    MPIR_Request* send;
    MPIR_Request* receive;
} methane_adi_sendrecv;

typedef struct {
    struct methane_staging* staging;
    struct methane_pending_collective* operation; /* Null for one of MPICH's schedules. */
    MPI_Op host_op;                               /* Held, unless it is null. */
    bool scheduled; /* It counts as work for the host's progress function. */
} methane_adi_collective;

/* MPICH leaves this kind to its device. */
#define METHANE_REQUEST_KIND_SENDRECV MPIR_REQUEST_KIND__PART

/* The flush of a buffer for buffered sends, which the last of those completes. */
#define METHANE_REQUEST_KIND_FLUSH MPIR_REQUEST_KIND__LAST

typedef struct __attribute__((may_alias)) methane_adi_request {
    MPI_Datatype held_type; /* Released when the request is destroyed. */
    union {
        uint64_t room; /* The size of a receive's buffer; zero for a send. */
        void* copy; /* What a send of packed data reads, until it completes: see adi/p2p/send.h. */
    };
    union {
        methane_request core;             /* A send or a receive. */
        methane_message* claimed;         /* A matched probe. */
        methane_partitioned* partitioned; /* Null for MPI_PROC_NULL. */
        methane_adi_persistent persistent;
        methane_adi_collective collective;
        methane_adi_sendrecv sendrecv;
        bool half_released; /* A generalized request has been either completed or freed. */
    };
} methane_adi_request;

_Static_assert(sizeof(methane_adi_request) <= sizeof(((MPIR_Request*)0)->dev),
               "MPID_DEV_REQUEST_DECL is too small");

static inline methane_adi_request* methane_adi_part(MPIR_Request* request) {
    return (methane_adi_request*)request->dev;
}

static inline bool methane_adi_is_collective(const MPIR_Request* request) {
    return request->kind == MPIR_REQUEST_KIND__COLL ||
           request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL;
}

/* Whether it is a collective that the core does. */
static inline bool methane_adi_is_operation(MPIR_Request* request) {
    return methane_adi_is_collective(request) && !HANDLE_IS_BUILTIN(request->handle) &&
           methane_adi_part(request)->collective.operation != NULL;
}

static inline MPIR_Request* methane_adi_request_of(methane_request* core) {
    return (MPIR_Request*)((char*)core - offsetof(methane_adi_request, core) -
                           offsetof(MPIR_Request, dev));
}

/* The request that does the work of a persistent one, which is null while that is inactive. Any
 * other request stands for itself. */
static inline MPIR_Request* methane_adi_real_request(MPIR_Request* request) {
    if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL) {
        return request->u.persist_coll.real_request;
    }
    return MPIR_Request_is_persistent(request) ? request->u.persist.real_request : request;
}

/* Null for MPI_REQUEST_NULL and MPI_MESSAGE_NO_PROC. */
static inline MPIR_Request* methane_adi_request_at(MPI_Request handle) {
    MPIR_Request* request = NULL;
    MPIR_Request_get_ptr(handle, request);
    return request;
}

/* The error for an array of requests that has a matched probe's message at this index. */
int methane_adi_refuse_message_handle(int index);

/* `request` may be null. */
static inline methane_request_state methane_adi_state(MPIR_Request* request) {
    if (request == NULL) {
        return METHANE_INACTIVE;
    }
    if (!MPIR_Request_is_complete(request)) {
        return METHANE_PENDING;
    }
    if (likely(METHANE_IS_MESSAGE(request))) {
        return METHANE_COMPLETE;
    }
    if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        const MPIR_Request* send = methane_adi_part(request)->sendrecv.send;
        return MPIR_Request_is_complete(send) ? METHANE_COMPLETE : METHANE_PENDING;
    }
    const bool active = MPIR_Request_is_partitioned(request)
                            ? MPIR_Part_request_is_active(request)
                            : methane_adi_real_request(request) != NULL;
    return active ? METHANE_COMPLETE : METHANE_INACTIVE;
}

static inline methane_address methane_adi_address(const MPIR_Comm* comm, int rank, int tag,
                                                  int offset) {
    _Static_assert(MPI_ANY_TAG == METHANE_ANY, "tags pass to the core as they are");
    return (methane_address){comm->dev, rank == MPI_ANY_SOURCE ? METHANE_ANY : rank, tag,
                             (uint32_t)offset};
}

/* Leaves MPI_ERROR alone, as MPI wants of a single status. */
static inline void methane_adi_fill_status(MPI_Status* status, const methane_outcome* outcome,
                                           uint64_t room) {
    const uint64_t count = outcome->size < room ? outcome->size : room;
    status->MPI_SOURCE = outcome->source;
    status->MPI_TAG = outcome->tag;
    status->count_hi_and_cancelled = outcome->cancelled;
    MPIR_STATUS_SET_COUNT(*status, count);
}

void methane_adi_open_pools(void);
void methane_adi_close_pools(void);

/* MPICH's pool 0 is left to the requests that MPICH makes itself. */
enum { METHANE_FIRST_POOL = 1 };

static inline MPIR_Request* methane_adi_take_locked(int pool) {
    MPIR_Request* request = MPIR_Handle_obj_alloc_unsafe(&MPIR_Request_mem[pool],
                                                         REQUEST_NUM_BLOCKS, REQUEST_NUM_INDICES);
    if (likely(request != NULL)) {
        request->handle |= pool << REQUEST_POOL_SHIFT;
    }
    return request;
}

int methane_adi_take_request(MPIR_Request_kind_t kind, const MPIR_Comm* comm,
                             MPIR_Request** request);

/* Atomic updates wait for earlier stores to shared memory, so one thread does without them. */
static inline int methane_adi_add_reference(Handle_ref_count* count, int change) {
    if (MPIR_IS_THREADED) {
        return MPL_atomic_fetch_add_int(count, change) + change;
    }
    const int sum = MPL_atomic_relaxed_load_int(count) + change;
    MPL_atomic_relaxed_store_int(count, sum);
    return sum;
}

static inline void methane_adi_clear_part(MPIR_Request* request) {
    methane_adi_part(request)->held_type = MPI_DATATYPE_NULL;
    methane_adi_part(request)->room = 0;
}

/* A pending request that holds `comm`, of any kind. A send, a receive, a flush or a one-sided
 * operation has a second reference, which its completion drops. If none is to be had, `*request` is
 * a complete one, or null for a flush, and an error is returned. */
static inline int methane_adi_new_request(MPIR_Request_kind_t kind, MPIR_Comm* comm,
                                          MPIR_Request** request) {
    if (likely(!MPIR_IS_THREADED && MPIR_Request_mem[METHANE_FIRST_POOL].avail != NULL)) {
        *request = methane_adi_take_locked(METHANE_FIRST_POOL);
        if (*request == NULL) {
            __builtin_unreachable();
        }
    } else {
        METHANE_TRY(methane_adi_take_request(kind, comm, request));
    }
    MPIR_Request* fresh = *request;
    fresh->kind = kind;
    const bool core_completes = METHANE_IS_MESSAGE(fresh) || kind == MPIR_REQUEST_KIND__RMA ||
                                kind == METHANE_REQUEST_KIND_FLUSH;
    MPL_atomic_relaxed_store_int(&fresh->ref_count, core_completes ? 2 : 1);
    MPIR_cc_set(&fresh->cc, 1);
    fresh->cc_ptr = &fresh->cc;
    fresh->completion_notification = NULL;
    fresh->status = (MPI_Status){.MPI_ERROR = MPI_SUCCESS};
    fresh->comm = comm;
    if (!HANDLE_IS_BUILTIN(comm->handle)) {
        methane_adi_add_reference(&comm->ref_count, 1);
    }
    MPII_REQUEST_CLEAR_DBG(fresh);
    methane_adi_clear_part(fresh);
    return MPI_SUCCESS;
}

/* The same for a collective of the device's own, of either kind. It is complete until it starts. */
int methane_adi_new_collective_request(MPIR_Request_kind_t kind, MPIR_Comm* comm,
                                       MPIR_Request** request);

/* Keeps what the core needs of the buffer's datatype alive as long as the request. */
static inline void methane_adi_hold_buffer(MPIR_Request* request, const methane_buffer* buffer,
                                           MPI_Datatype type) {
    if (unlikely(buffer->packer != NULL)) {
        methane_adi_hold_type(type);
        methane_adi_part(request)->held_type = type;
    }
}

/* A stack of requests that any thread may use, linked through `next`. */
static inline void methane_adi_push_request(MPIR_Request** stack, MPIR_Request* request) {
    request->next = __atomic_load_n(stack, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(stack, &request->next, request, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

/* Takes them all. */
static inline MPIR_Request* methane_adi_pop_requests(MPIR_Request** stack) {
    return __atomic_load_n(stack, __ATOMIC_RELAXED) == NULL
               ? NULL
               : __atomic_exchange_n(stack, NULL, __ATOMIC_ACQUIRE);
}

/* Stores the status and marks the request complete, without dropping a reference. */
void methane_adi_settle(MPIR_Request* request, const methane_outcome* outcome);

/* The completion of every send, receive and one-sided operation that has a request. */
methane_completion methane_adi_complete;
/* The last that this thread has run it for. The request may be long gone. */
extern _Thread_local MPI_Request methane_adi_last_completed;

/* Frees the requests that completed after the program had let go of them. */
void methane_adi_reap_orphans(void);

/* The host's `progress` function: advances MPICH's schedules, and sees to freed requests. */
methane_error methane_adi_progress(bool* moved);
