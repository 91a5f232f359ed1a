/* Testing and waiting until requests are complete. adi/request/completion.c then gives their
 * statuses. */
#include <time.h>

#include "adi/errors/caller.h"
#include "adi/request/request.h"

static inline methane_request_state state_of(void* requests, int index) {
    return methane_adi_state(((MPIR_Request**)requests)[index]);
}

static inline methane_awaited describe_message(MPIR_Request* request) {
    /* MPICH's own complete requests have no communicator, and no part of the device's. */
    if (request->comm == NULL) {
        return (methane_awaited){0};
    }
    return (methane_awaited){&methane_adi_part(request)->core, request->comm->dev,
                             request->kind == MPIR_REQUEST_KIND__SEND, false};
}

static methane_awaited describe(void* requests, int index) {
    MPIR_Request* request = ((MPIR_Request**)requests)[index];
    if (request == NULL || (request = methane_adi_real_request(request)) == NULL) {
        return (methane_awaited){0};
    }
    if (METHANE_IS_MESSAGE(request)) {
        return describe_message(request);
    }
    if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        const methane_adi_sendrecv halves = methane_adi_part(request)->sendrecv;
        methane_awaited awaited = describe_message(
            MPIR_Request_is_complete(halves.receive) ? halves.send : halves.receive);
        awaited.compound = true;
        return awaited;
    }
    return (methane_awaited){.compound = MPIR_Request_is_partitioned(request) ||
                                         methane_adi_is_operation(request) ||
                                         request->kind == METHANE_REQUEST_KIND_FLUSH};
}

static methane_request_set set_of(MPIR_Request* requests[], int count, methane_quorum quorum,
                                  int* chosen) {
    return (methane_request_set){requests, state_of, count, quorum, chosen, 0};
}

static bool needs_polling(MPIR_Request* request) {
    return request != NULL && MPIR_Request_has_poll_fn(request) &&
           !MPIR_Request_is_complete(request);
}

/* A generalized request with a poll function moves only when that is called. Its wait function is
 * never used, since nothing else would move meanwhile. */
static int call_poll_functions(const methane_request_set* set) {
    MPIR_Request** requests = set->requests;
    int mpi_errno = MPI_SUCCESS;
    for (int index = 0; index < set->count && mpi_errno == MPI_SUCCESS; ++index) {
        if (needs_polling(requests[index])) {
            MPI_Status unused;
            mpi_errno = MPIR_Grequest_poll(requests[index], &unused);
        }
    }
    return mpi_errno;
}

static int test_set(methane_request_set* set, int* done) {
    bool satisfied = false;
    int mpi_errno = call_poll_functions(set);
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_check(methane_test(set, &satisfied));
    }
    *done = satisfied;
    return mpi_errno;
}

/* Nothing rings when a poll function has work, so this naps once all has been quiet for a while. */
static int wait_by_testing(methane_request_set* set) {
    enum { TESTS_BEFORE_NAPPING = 2000, MAX_NAP_NS = 1000000 };
    uint64_t completions = methane_completions();
    for (long quiet = 0;; ++quiet) {
        int done = 0;
        const int mpi_errno = test_set(set, &done);
        if (done || mpi_errno != MPI_SUCCESS) {
            return mpi_errno;
        }
        if (methane_last_test_moved() || completions != methane_completions()) {
            completions = methane_completions();
            quiet = 0;
        } else if (quiet > TESTS_BEFORE_NAPPING) {
            const long nap = (quiet - TESTS_BEFORE_NAPPING) * 10000;
            nanosleep(&(struct timespec){0, MPL_MIN(nap, MAX_NAP_NS)}, NULL);
        }
    }
}

static int wait_set(methane_request_set* set, bool maybe_generalized) {
    MPIR_Request** requests = set->requests;
    for (int index = 0; maybe_generalized && index < set->count; ++index) {
        if (needs_polling(requests[index])) {
            return wait_by_testing(set);
        }
    }
    return methane_adi_check(methane_wait(set, describe));
}

int MPID_Test(MPIR_Request* request, int* done, MPI_Status* status) {
    methane_request_set set = set_of(&request, 1, METHANE_ALL, NULL);
    return test_set(&set, done);
}

int MPID_Testall(int count, MPIR_Request* requests[], int* done, MPI_Status statuses[],
                 int traits) {
    methane_request_set set = set_of(requests, count, METHANE_ALL, NULL);
    return test_set(&set, done);
}

int MPID_Testany(int count, MPIR_Request* requests[], int* index, int* done, MPI_Status* status) {
    *index = MPI_UNDEFINED;
    methane_request_set set = set_of(requests, count, METHANE_ANY_ONE, index);
    return test_set(&set, done);
}

int MPID_Testsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]) {
    methane_request_set set = set_of(requests, count, METHANE_SOME, indices);
    int done = 0;
    const int mpi_errno = test_set(&set, &done);
    *completed = done && set.found == 0 ? MPI_UNDEFINED : set.found;
    return mpi_errno;
}

int MPID_Wait(MPIR_Request* request, MPI_Status* status) {
    if (unlikely(!METHANE_IS_MESSAGE(request))) {
        methane_request_set set = set_of(&request, 1, METHANE_ALL, NULL);
        return wait_set(&set, true);
    }
    if (MPIR_Request_is_complete(request)) {
        return MPI_SUCCESS;
    }
    const methane_awaited awaited = describe_message(request);
    return methane_adi_check(methane_wait_for_zero((const int*)request->cc_ptr, &awaited));
}

int MPID_Waitall(int count, MPIR_Request* requests[], MPI_Status statuses[], int traits) {
    methane_request_set set = set_of(requests, count, METHANE_ALL, NULL);
    /* Short sends are born complete. */
    while (set.found < count && state_of(requests, set.found) != METHANE_PENDING) {
        ++set.found;
    }
    return wait_set(&set, (traits & MPIR_REQUESTS_PROPERTY__SEND_RECV_ONLY) == 0);
}

static int wait_for_some(methane_request_set* set, const char* call) {
    methane_adi_frameless_call = call;
    const int mpi_errno = wait_set(set, true);
    methane_adi_frameless_call = NULL;
    return mpi_errno;
}

int MPID_Waitany(int count, MPIR_Request* requests[], int* index, MPI_Status* status) {
    *index = MPI_UNDEFINED;
    methane_request_set set = set_of(requests, count, METHANE_ANY_ONE, index);
    return wait_for_some(&set, "MPI_Waitany");
}

int MPID_Waitsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]) {
    methane_request_set set = set_of(requests, count, METHANE_SOME, indices);
    const int mpi_errno = wait_for_some(&set, "MPI_Waitsome");
    *completed = set.found == 0 ? MPI_UNDEFINED : set.found;
    return mpi_errno;
}
