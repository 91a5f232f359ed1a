#include "adi/request/free.h"

#include "adi/request/request.h"

/* Those that the program has freed, and that are kept whole until they complete. The core sees the
 * others through by itself, and leaves them to methane_adi_reap_orphans. */
static MPIR_Request* kept;
/* How many of them finalizing waits for. Whoever finds none also sees what they have written. */
static int awaited;

static bool must_be_kept(MPIR_Request* request) {
    return (methane_adi_is_collective(request) || MPIR_Request_is_partitioned(request) ||
            MPIR_Request_has_poll_fn(request)) &&
           !MPIR_Request_is_complete(request);
}

/* A partitioned request goes on during the device's own finalizing, and may never complete. */
static void count_kept(MPIR_Request* request, int change) {
    methane_add_host_work(change);
    if (!MPIR_Request_is_partitioned(request)) {
        __atomic_add_fetch(&awaited, change, __ATOMIC_RELEASE);
    }
}

/* The free function belongs to the later of MPI_Request_free and MPI_Grequest_complete. */
static int release_half(MPIR_Request* generalized) {
    const bool later =
        __atomic_exchange_n(&methane_adi_part(generalized)->half_released, true, __ATOMIC_ACQ_REL);
    return later ? MPIR_Grequest_free(generalized) : MPI_SUCCESS;
}

int methane_adi_complete_generalized(MPIR_Request* request) {
    const int mpi_errno = release_half(request);
    MPIR_Request_complete(request);
    return mpi_errno;
}

static int release(MPIR_Request* request) {
    int mpi_errno = MPI_SUCCESS;
    if (request->kind == MPIR_REQUEST_KIND__GREQUEST) {
        mpi_errno = release_half(request);
    } else if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        MPIR_Request_free(methane_adi_part(request)->sendrecv.send);
        MPIR_Request_free(methane_adi_part(request)->sendrecv.receive);
    } else if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL &&
               !methane_adi_is_operation(request)) {
        MPIR_Persist_coll_free_cb(request);
    } else if (MPIR_Request_is_persistent(request) && methane_adi_real_request(request) != NULL) {
        MPIR_Request_free(methane_adi_real_request(request));
    }
    MPIR_Request_free(request);
    return mpi_errno;
}

int methane_adi_free_request(MPIR_Request* request) {
    if (request->kind == MPIR_REQUEST_KIND__MPROBE) {
        return methane_adi_fail(MPI_ERR_REQUEST, "the handle is a message, and no request");
    }
    /* A program that frees all its requests may make no other call that moves them. A failure here
     * is not this request's, and the next poll meets it again. */
    (void)MPID_Progress_poke();
    if (!must_be_kept(request)) {
        return release(request);
    }
    count_kept(request, 1);
    methane_adi_push_request(&kept, request);
    return MPI_SUCCESS;
}

/* The callbacks may poll in their turn, and then find none of the requests that this call has. As
 * the standard says, the errors of a freed request are lost. */
bool methane_adi_advance_freed_requests(void) {
    bool ended = false;
    for (MPIR_Request* next = methane_adi_pop_requests(&kept); next != NULL;) {
        MPIR_Request* request = next;
        next = request->next;
        MPI_Status unused;
        const bool failed = MPIR_Request_has_poll_fn(request) &&
                            !MPIR_Request_is_complete(request) &&
                            MPIR_Grequest_poll(request, &unused) != MPI_SUCCESS;
        if (failed || MPIR_Request_is_complete(request)) {
            count_kept(request, -1);
            (void)release(request);
            ended = true;
        } else {
            methane_adi_push_request(&kept, request);
        }
    }
    return ended;
}

int methane_adi_wait_for_freed_requests(void) {
    MPID_Progress_state progress;
    MPID_Progress_start(&progress);
    int mpi_errno = MPI_SUCCESS;
    while (mpi_errno == MPI_SUCCESS && __atomic_load_n(&awaited, __ATOMIC_ACQUIRE) != 0) {
        mpi_errno = MPID_Progress_wait(&progress);
    }
    return mpi_errno;
}

/* Only its completion still refers to it. */
static bool is_freed(methane_request* send) {
    return MPIR_Object_get_ref(methane_adi_request_of(send)) == 1;
}

static bool is_freed_in_session(methane_request* send) {
    return is_freed(send) && !HANDLE_IS_BUILTIN(methane_adi_request_of(send)->comm->handle);
}

int methane_adi_wait_for_freed_sends(bool of_world) {
    METHANE_TRY(methane_adi_wait_for_freed_requests());
    return methane_adi_check(methane_finish_sends(of_world ? is_freed : is_freed_in_session));
}
