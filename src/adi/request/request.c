#include "adi/request/request.h"

#include "adi/request/staging.h"
#include "coll/api.h"

/* Each VCI has one pool, and overflows into the next ones, so that about 16 million requests can be
 * pending. */
enum { FIRST_POOL = METHANE_FIRST_POOL, POOLS = MPIR_REQUEST_NUM_POOLS - FIRST_POOL };

static struct { _Alignas(128) MPID_Thread_mutex_t mutex; } pool_locks[POOLS];

/* Destroying a request can run the program's attribute callbacks, which a completion may not do
 * under its VCI's lock. */
static MPIR_Request* orphans;

_Thread_local MPI_Request methane_adi_last_completed;

int methane_adi_refuse_message_handle(int index) {
    return methane_adi_fail(MPI_ERR_ARG, "handle %d is a message, and no request", index);
}

void methane_adi_open_pools(void) {
    for (int pool = 0; pool < POOLS; ++pool) {
        int error = 0;
        MPID_Thread_mutex_create(&pool_locks[pool].mutex, &error);
        MPIR_Request_register_pool_lock(FIRST_POOL + pool, &pool_locks[pool].mutex);
    }
}

void methane_adi_close_pools(void) {
    for (int pool = 0; pool < POOLS; ++pool) {
        int error = 0;
        MPID_Thread_mutex_destroy(&pool_locks[pool].mutex, &error);
    }
}

static inline bool has_room(int pool) {
    const MPIR_Object_alloc_t* memory = &MPIR_Request_mem[pool];
    return likely(memory->avail != NULL) || memory->indirect_size < REQUEST_NUM_BLOCKS;
}

static inline MPIR_Request* take_from(int pool) {
    MPIR_Request* request = NULL;
    MPID_THREAD_CS_ENTER(VCI, pool_locks[pool].mutex);
    if (has_room(FIRST_POOL + pool)) {
        request = methane_adi_take_locked(FIRST_POOL + pool);
    }
    MPID_THREAD_CS_EXIT(VCI, pool_locks[pool].mutex);
    return request;
}

static __attribute__((noinline)) int overflow(MPIR_Request_kind_t kind, MPIR_Request** request) {
    for (int pool = 0; pool < POOLS; ++pool) {
        if ((*request = take_from(pool)) != NULL) {
            return MPI_SUCCESS;
        }
    }
    *request = kind != METHANE_REQUEST_KIND_FLUSH ? MPIR_Request_create_complete(kind) : NULL;
    return methane_adi_fail(MPI_ERR_NO_MEM,
                            "no memory for another request (at most %d can be pending)",
                            POOLS * REQUEST_NUM_BLOCKS * REQUEST_NUM_INDICES);
}

int methane_adi_take_request(MPIR_Request_kind_t kind, const MPIR_Comm* comm,
                             MPIR_Request** request) {
    const int vci =
        MPIR_IS_THREADED ? methane_comm_vci(comm->dev, kind == MPIR_REQUEST_KIND__SEND) : 0;
    /* MPICH's pools lie side by side, and neighbours would share a cache line. */
    *request = take_from(vci * 4 % POOLS);
    return likely(*request != NULL) ? MPI_SUCCESS : overflow(kind, request);
}

MPIR_Request* methane_adi_create_request(int kind) {
    MPIR_Request* request = NULL;
    for (int pool = 0; request == NULL && pool < MPIR_REQUEST_NUM_POOLS; ++pool) {
        MPID_Thread_mutex_t* lock = MPIR_Request_mem[pool].lock;
        MPID_THREAD_CS_ENTER(VCI, (*lock));
        request = has_room(pool) ? MPIR_Request_create_from_pool(kind, pool, 1) : NULL;
        MPID_THREAD_CS_EXIT(VCI, (*lock));
    }
    return request;
}

int methane_adi_new_collective_request(MPIR_Request_kind_t kind, MPIR_Comm* comm,
                                       MPIR_Request** request) {
    MPIR_Request* fresh = NULL;
    METHANE_TRY(methane_adi_new_request(kind, comm, &fresh));
    memset(&fresh->u, 0, sizeof fresh->u);
    MPII_Coll_req_t* copies =
        kind == MPIR_REQUEST_KIND__COLL ? &fresh->u.nbc.coll : &fresh->u.persist_coll.coll;
    copies->datatype = MPI_DATATYPE_NULL;
    MPIR_Status_set_empty(&fresh->status);
    MPIR_cc_set(&fresh->cc, 0);
    methane_adi_part(fresh)->collective = (methane_adi_collective){.host_op = MPI_OP_NULL};
    *request = fresh;
    return MPI_SUCCESS;
}

void methane_adi_settle(MPIR_Request* request, const methane_outcome* outcome) {
    const uint64_t room = methane_adi_part(request)->room;
    methane_adi_fill_status(&request->status, outcome, room);
    request->status.MPI_ERROR = likely(outcome->error == METHANE_OK)
                                    ? MPI_SUCCESS
                                    : methane_adi_outcome_error(outcome, room);
    MPL_atomic_release_store_int(&request->cc, 0);
}

__attribute__((flatten)) void methane_adi_complete(methane_request* core,
                                                   const methane_outcome* outcome) {
    MPIR_Request* request = methane_adi_request_of(core);
    methane_adi_last_completed = request->handle;
    methane_adi_settle(request, outcome);
    if (unlikely(methane_adi_add_reference(&request->ref_count, -1) == 0)) {
        MPL_atomic_relaxed_store_int(&request->ref_count, 1);
        methane_add_host_work(1);
        methane_adi_push_request(&orphans, request);
    }
}

void methane_adi_reap_orphans(void) {
    MPIR_Request* next = methane_adi_pop_requests(&orphans);
    while (next != NULL) {
        MPIR_Request* orphan = next;
        next = orphan->next;
        methane_add_host_work(-1);
        MPIR_Request_free(orphan);
    }
}

/* The create hook. Every schedule has a request of the collective kind, so the progress engine
 * need only run MPICH's schedules while one of those exists. */
void methane_adi_request_created(MPIR_Request* request) {
    methane_adi_clear_part(request);
    methane_adi_part(request)->collective = (methane_adi_collective){
        .host_op = MPI_OP_NULL, .scheduled = request->kind == MPIR_REQUEST_KIND__COLL};
    MPIR_Status_set_empty(&request->status);
    if (request->kind == MPIR_REQUEST_KIND__COLL) {
        methane_add_host_work(1);
        methane_note_host_completion();
    } else if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL) {
        /* Like any persistent request, it is complete while it is inactive. */
        MPIR_cc_set(&request->cc, 0);
    } else if (request->kind == MPIR_REQUEST_KIND__GREQUEST) {
        methane_adi_part(request)->half_released = false;
    }
}

/* The free hook: all that the device hears when a schedule or a generalized request completes. */
void methane_adi_request_released(MPIR_Request* request) { methane_note_host_completion(); }

static __attribute__((noinline)) void destroy_collective(MPIR_Request* request) {
    const methane_adi_collective* collective = &methane_adi_part(request)->collective;
    if (collective->scheduled) {
        methane_add_host_work(-1);
    }
    methane_collective_free(collective->operation);
    if (collective->host_op != MPI_OP_NULL) {
        MPIR_Op_release_if_not_builtin(collective->host_op);
    }
    methane_adi_free_section_copies(request);
}

/* The destroy hook. */
void methane_adi_request_destroyed(MPIR_Request* request) {
    methane_adi_request* part = methane_adi_part(request);
    if (methane_adi_is_collective(request)) {
        destroy_collective(request);
    } else if (MPIR_Request_is_partitioned(request) && part->partitioned != NULL) {
        methane_partitioned_free(part->partitioned);
    }
    if (unlikely(part->held_type != MPI_DATATYPE_NULL)) {
        methane_adi_release_type(part->held_type);
    }
}

int MPID_Request_complete(MPIR_Request* request) {
    if (!HANDLE_IS_BUILTIN(request->handle)) {
        MPIR_Request_complete(request);
    }
    return MPI_SUCCESS;
}
