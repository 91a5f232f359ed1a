/* What becomes of requests, handles and statuses once adi/request/wait.c has found them complete.
 *
 * MPI_ERROR is written only in an empty status, and in a call that returns MPI_ERR_IN_STATUS. */
#include "adi/request/completion.h"

#include "adi/errors/error_stack.h"
#include "adi/request/error.h"
#include "adi/request/failure.h"
#include "adi/request/staging.h"
#include "adi/request/wait.h"

static int give_empty(MPI_Status* status) {
    if (status != MPI_STATUS_IGNORE) {
        *status = (MPI_Status){
            .MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG, .MPI_ERROR = MPI_SUCCESS};
    }
    return MPI_SUCCESS;
}

/* Gives the status and the error of a complete request, and leaves it as it is. */
static int inspect(MPIR_Request* request, MPI_Status* status) {
    int other_errno = MPI_SUCCESS;
    if (request->kind == MPIR_REQUEST_KIND__GREQUEST) {
        const int mpi_errno = MPIR_Grequest_query(request);
        MPIR_Request_extract_status(request, status);
        return mpi_errno;
    }
    if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        other_errno = methane_adi_part(request)->sendrecv.send->status.MPI_ERROR;
        request = methane_adi_part(request)->sendrecv.receive;
    }
    request = methane_adi_real_request(request);
    MPIR_Request_extract_status(request, status);
    return request->status.MPI_ERROR != MPI_SUCCESS ? request->status.MPI_ERROR : other_errno;
}

static __attribute__((noinline)) int finish_other(MPI_Request* handle, MPIR_Request* request,
                                                  MPI_Status* status) {
    if (request == NULL || methane_adi_state(request) == METHANE_INACTIVE) {
        return give_empty(status);
    }
    methane_adi_copy_sections_out(request);
    int mpi_errno = MPI_SUCCESS;
    if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        mpi_errno = inspect(request, status);
        MPIR_Request_free(methane_adi_part(request)->sendrecv.send);
        MPIR_Request_free(methane_adi_part(request)->sendrecv.receive);
    } else if (request->kind == METHANE_REQUEST_KIND_FLUSH) {
        mpi_errno = inspect(request, status);
    } else {
        mpi_errno = MPIR_Request_completion_processing(request, status);
    }
    methane_adi_blame_request(request, mpi_errno);
    if (!MPIR_Request_is_persistent(request) && !MPIR_Request_is_partitioned(request)) {
        MPIR_Request_free(request);
        *handle = MPI_REQUEST_NULL;
    }
    return mpi_errno;
}

/* Gives the status and the error of a request that is not pending, and frees or deactivates it. */
static inline int finish(MPI_Request* handle, MPIR_Request* request, MPI_Status* status) {
    if (unlikely(request == NULL || !METHANE_IS_MESSAGE(request) ||
                 request->status.MPI_ERROR != MPI_SUCCESS)) {
        return finish_other(handle, request, status);
    }
    MPIR_Request_extract_status(request, status);
    return MPIR_Request_completion_processing_fastpath(handle, request);
}

/* The same, but it leaves the request as it is. */
static int peek(MPIR_Request* request, MPI_Status* status) {
    if (methane_adi_state(request) == METHANE_INACTIVE) {
        return give_empty(status);
    }
    methane_adi_copy_sections_out(request);
    return methane_adi_blame_request(request, inspect(request, status));
}

/* Finishes the first `count` of `requests`, or else those of `handles` that `indices` lists. The
 * handles go to `finished`, without which it only peeks. */
static inline int finish_several(int count, MPIR_Request* requests[], const int indices[],
                                 const MPI_Request handles[], MPI_Request finished[],
                                 MPI_Status statuses[]) {
    const bool ignored = statuses == MPI_STATUSES_IGNORE;
    /* A search has chosen a pending one for its lost sender, which may be acknowledged by now. */
    const int if_pending = requests != NULL ? MPI_ERR_PENDING : MPIX_ERR_PROC_FAILED_PENDING;
    int errors_given = 0;
    bool failed = false;
    for (int place = 0; place < count; ++place) {
        const int index = requests != NULL ? place : indices[place];
        MPI_Status* status = ignored ? MPI_STATUS_IGNORE : &statuses[place];
        MPIR_Request* request =
            requests != NULL ? requests[index] : methane_adi_request_at(handles[index]);
        const int mpi_errno = methane_adi_state(request) == METHANE_PENDING
                                  ? methane_adi_pending_error(request, if_pending)
                              : likely(finished != NULL) ? finish(&finished[index], request, status)
                                                         : peek(request, status);
        failed |= mpi_errno != MPI_SUCCESS;
        for (; unlikely(failed) && !ignored && errors_given <= place; ++errors_given) {
            statuses[errors_given].MPI_ERROR =
                errors_given == place ? methane_adi_code_for_program(mpi_errno) : MPI_SUCCESS;
        }
    }
    return failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

int methane_adi_get_status(MPIR_Request* request, int* done, MPI_Status* status) {
    METHANE_TRY(MPID_Test(request, done, status));
    return *done ? peek(request, status) : methane_adi_pending_error(request, MPI_SUCCESS);
}

bool methane_adi_is_complete(MPI_Request handle) {
    return methane_adi_state(methane_adi_request_at(handle)) != METHANE_PENDING;
}

int methane_adi_test(MPI_Request* handle, MPIR_Request* request, int* done, MPI_Status* status) {
    *done = true;
    METHANE_TRY(request == NULL ? MPI_SUCCESS : MPID_Test(request, done, status));
    return *done ? finish(handle, request, status)
                 : methane_adi_pending_error(request, MPI_SUCCESS);
}

int methane_adi_wait(MPI_Request* handle, MPIR_Request* request, MPI_Status* status) {
    METHANE_TRY(methane_adi_state(request) == METHANE_PENDING ? methane_adi_await(request)
                                                              : MPI_SUCCESS);
    return finish(handle, request, status);
}

/* `waiting` names a call that waits. One that `peeks` leaves the handles as they are. */
static int complete_any(const char* waiting, int count, MPI_Request handles[], bool peeks,
                        int* index, int* done, MPI_Status* status) {
    methane_adi_search search;
    *index = MPI_UNDEFINED;
    METHANE_TRY(methane_adi_begin_search(&search, count, handles, 1, index));
    /* A program that completes a long array one request at a time mostly finds one ready, and is
     * spared the poll. One that only peeks would find the same one for ever. */
    if (waiting == NULL && (search.set.found == 0 || peeks)) {
        METHANE_TRY(methane_adi_test_for_some(&search));
    } else if (search.any_active && search.set.found == 0) {
        METHANE_TRY(methane_adi_wait_for_some(&search, waiting));
    }
    *done = !search.any_active || search.set.found != 0;
    if (search.set.found == 0) {
        return *done ? give_empty(status) : MPI_SUCCESS;
    }
    MPIR_Request* request = methane_adi_request_at(handles[*index]);
    if (unlikely(methane_adi_state(request) == METHANE_PENDING)) {
        *done = false;
        return methane_adi_pending_error(request, MPIX_ERR_PROC_FAILED_PENDING);
    }
    return peeks ? peek(request, status) : finish(&handles[*index], request, status);
}

static int complete_some(const char* waiting, int count, const MPI_Request handles[],
                         MPI_Request finished[], int* completed, int indices[],
                         MPI_Status statuses[]) {
    methane_adi_search search;
    *completed = 0;
    METHANE_TRY(methane_adi_begin_search(&search, count, handles, count, indices));
    if (waiting == NULL) {
        METHANE_TRY(methane_adi_test_for_some(&search));
    } else if (search.any_active) {
        METHANE_TRY(methane_adi_wait_for_some(&search, waiting));
    }
    *completed = search.any_active ? search.set.found : MPI_UNDEFINED;
    return finish_several(search.set.found, NULL, indices, handles, finished, statuses);
}

int methane_adi_testany(int count, MPI_Request handles[], int* index, int* done,
                        MPI_Status* status) {
    return complete_any(NULL, count, handles, false, index, done, status);
}

int methane_adi_waitany(int count, MPI_Request handles[], int* index, MPI_Status* status) {
    int done = 0;
    return complete_any("MPI_Waitany", count, handles, false, index, &done, status);
}

int methane_adi_get_status_any(int count, const MPI_Request handles[], int* index, int* done,
                               MPI_Status* status) {
    return complete_any(NULL, count, (MPI_Request*)handles, true, index, done, status);
}

int methane_adi_testsome(int count, MPI_Request handles[], int* completed, int indices[],
                         MPI_Status statuses[]) {
    return complete_some(NULL, count, handles, handles, completed, indices, statuses);
}

int methane_adi_waitsome(int count, MPI_Request handles[], int* completed, int indices[],
                         MPI_Status statuses[]) {
    return complete_some("MPI_Waitsome", count, handles, handles, completed, indices, statuses);
}

int methane_adi_get_status_some(int count, const MPI_Request handles[], int* completed,
                                int indices[], MPI_Status statuses[]) {
    return complete_some(NULL, count, handles, NULL, completed, indices, statuses);
}

/* The requests of a call that needs all. */
typedef struct {
    MPIR_Request** requests;
    int traits; /* As MPID_Waitall takes them. */
    MPIR_Request* few[2 * MPIR_REQUEST_PTR_ARRAY_SIZE];
} request_array;

/* Whatever this returns, close_array must follow. */
static inline int open_array(request_array* array, int count, const MPI_Request handles[]) {
    const size_t size = count * sizeof(MPIR_Request*);
    array->traits = MPIR_REQUESTS_PROPERTY__SEND_RECV_ONLY;
    array->requests = size <= sizeof array->few ? array->few : MPL_malloc(size, MPL_MEM_OBJECT);
    if (array->requests == NULL) {
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    for (int index = 0; index < count; ++index) {
        MPIR_Request* request = methane_adi_request_at(handles[index]);
        array->requests[index] = request;
        if (likely(request != NULL && METHANE_IS_MESSAGE(request)) ||
            handles[index] == MPI_REQUEST_NULL) {
            continue;
        }
        if (request == NULL || request->kind == MPIR_REQUEST_KIND__MPROBE) {
            return methane_adi_refuse_message_handle(index);
        }
        array->traits = 0;
    }
    return MPI_SUCCESS;
}

static inline void close_array(request_array* array) {
    if (array->requests != array->few) {
        MPL_free(array->requests);
    }
}

/* A failure is reported at once, since the other requests may depend on the one that has failed. */
static inline int test_all(int count, const MPI_Request handles[], MPI_Request finished[],
                           int* done, MPI_Status statuses[]) {
    request_array array;
    int mpi_errno = open_array(&array, count, handles);
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPID_Testall(count, array.requests, done, statuses, array.traits);
    }
    if (mpi_errno == MPI_SUCCESS && (*done || methane_adi_any_has_failed(count, array.requests))) {
        mpi_errno = finish_several(count, array.requests, NULL, NULL, finished, statuses);
    }
    close_array(&array);
    return mpi_errno;
}

int methane_adi_testall(int count, MPI_Request handles[], int* done, MPI_Status statuses[]) {
    return test_all(count, handles, handles, done, statuses);
}

int methane_adi_get_status_all(int count, const MPI_Request handles[], int* done,
                               MPI_Status statuses[]) {
    return test_all(count, handles, NULL, done, statuses);
}

int methane_adi_waitall(int count, MPI_Request handles[], MPI_Status statuses[]) {
    request_array array;
    int mpi_errno = open_array(&array, count, handles);
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_await_all(count, array.requests, array.traits);
    }
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = finish_several(count, array.requests, NULL, NULL, handles, statuses);
    }
    close_array(&array);
    return mpi_errno;
}
