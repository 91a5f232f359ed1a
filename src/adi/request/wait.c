/* Testing and waiting until requests are complete. adi/request/completion.c then gives their
 * statuses. */
#include "adi/request/wait.h"

#include <time.h>

#include "adi/errors/caller.h"
#include "adi/request/error.h"
#include "adi/request/failure.h"

_Thread_local bool methane_adi_outlasts_failures;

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

static MPIR_Request* member_of(const methane_request_set* set, int index) {
    return set->search == NULL ? ((MPIR_Request**)set->requests)[index]
                               : methane_adi_request_at(((MPI_Request*)set->requests)[index]);
}

static methane_awaited describe(const methane_request_set* set, int index) {
    MPIR_Request* request = member_of(set, index);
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

static methane_request_set all_of(MPIR_Request* requests[], int count) {
    return (methane_request_set){.requests = requests, .state_of = state_of, .count = count};
}

static bool needs_polling(MPIR_Request* request) {
    return request != NULL && MPIR_Request_has_poll_fn(request) &&
           !MPIR_Request_is_complete(request);
}

/* A generalized request with a poll function moves only when that is called. Its wait function is
 * never used, since nothing else would move meanwhile. */
static int call_poll_functions(const methane_request_set* set) {
    int mpi_errno = MPI_SUCCESS;
    for (int index = 0; index < set->count && mpi_errno == MPI_SUCCESS; ++index) {
        if (needs_polling(member_of(set, index))) {
            MPI_Status unused;
            mpi_errno = MPIR_Grequest_poll(member_of(set, index), &unused);
        }
    }
    return mpi_errno;
}

static int test_set(methane_request_set* set, bool maybe_polled, int* done) {
    bool satisfied = false;
    int mpi_errno = maybe_polled ? call_poll_functions(set) : MPI_SUCCESS;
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
        const int mpi_errno = test_set(set, true, &done);
        if (done || mpi_errno != MPI_SUCCESS) {
            return mpi_errno;
        }
        if (set->review != NULL) {
            set->review(set);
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

static int wait_for_all(methane_request_set* set, bool maybe_generalized) {
    MPIR_Request** requests = set->requests;
    for (int index = 0; maybe_generalized && index < set->count; ++index) {
        if (needs_polling(requests[index])) {
            return wait_by_testing(set);
        }
    }
    return methane_adi_check(methane_wait(set, describe));
}

int MPID_Test(MPIR_Request* request, int* done, MPI_Status* status) {
    methane_request_set set = all_of(&request, 1);
    return test_set(&set, true, done);
}

int MPID_Testall(int count, MPIR_Request* requests[], int* done, MPI_Status statuses[],
                 int traits) {
    methane_request_set set = all_of(requests, count);
    return test_set(&set, (traits & MPIR_REQUESTS_PROPERTY__SEND_RECV_ONLY) == 0, done);
}

/* The other requests may depend on the one that has failed. */
static void end_at_a_failure(methane_request_set* set) {
    if (!methane_adi_outlasts_failures && methane_adi_any_has_failed(set->count, set->requests)) {
        set->found = set->count;
    }
}

static __attribute__((noinline)) int wait_for_other(MPIR_Request* request) {
    int mpi_errno = MPI_SUCCESS;
    while (mpi_errno == MPI_SUCCESS && methane_adi_state(request) == METHANE_PENDING) {
        methane_request_set set = all_of(&request, 1);
        set.review = end_at_a_failure;
        mpi_errno = wait_for_all(&set, true);
        mpi_errno =
            mpi_errno != MPI_SUCCESS ? mpi_errno : methane_adi_pending_error(request, MPI_SUCCESS);
    }
    return mpi_errno;
}

static inline methane_error wait_for_message(MPIR_Request* request) {
    const methane_awaited awaited = describe_message(request);
    return methane_wait_for_zero((const int*)request->cc_ptr, &awaited);
}

int methane_adi_await(MPIR_Request* request) {
    if (unlikely(!METHANE_IS_MESSAGE(request))) {
        return wait_for_other(request);
    }
    const methane_error error = wait_for_message(request);
    return likely(error == METHANE_OK)
               ? MPI_SUCCESS
               : methane_adi_blame_request(request, methane_adi_translate(error));
}

/* MPICH's own callers, such as MPI_Sendrecv, cannot leave a receive pending. */
int MPID_Wait(MPIR_Request* request, MPI_Status* status) {
    if (unlikely(!METHANE_IS_MESSAGE(request))) {
        methane_request_set set = all_of(&request, 1);
        return wait_for_all(&set, true);
    }
    while (!MPIR_Request_is_complete(request)) {
        const methane_error error = wait_for_message(request);
        if (likely(error != METHANE_SENDER_LOST)) {
            return methane_adi_check(error);
        }
        methane_fail_for_lost_sender(request->comm->dev, &methane_adi_part(request)->core);
    }
    return MPI_SUCCESS;
}

static inline int wait_for_array(int count, MPIR_Request* requests[], int traits,
                                 void (*review)(methane_request_set* set)) {
    methane_request_set set = all_of(requests, count);
    set.review = review;
    /* Short sends are born complete. */
    while (set.found < count && state_of(requests, set.found) != METHANE_PENDING) {
        ++set.found;
    }
    return wait_for_all(&set, (traits & MPIR_REQUESTS_PROPERTY__SEND_RECV_ONLY) == 0);
}

int MPID_Waitall(int count, MPIR_Request* requests[], MPI_Status statuses[], int traits) {
    return wait_for_array(count, requests, traits, NULL);
}

int methane_adi_await_all(int count, MPIR_Request* requests[], int traits) {
    return wait_for_array(count, requests, traits, end_at_a_failure);
}

int methane_adi_test_for_some(methane_adi_search* search) {
    int done = 0;
    const int mpi_errno = test_set(&search->set, search->any_polled, &done);
    search->set.review(&search->set);
    return search->any_active ? mpi_errno : MPI_SUCCESS;
}

int methane_adi_wait_for_some(methane_adi_search* search, const char* call) {
    methane_adi_frameless_call = call;
    const int mpi_errno = search->any_polled
                              ? wait_by_testing(&search->set)
                              : methane_adi_check(methane_wait(&search->set, describe));
    methane_adi_frameless_call = NULL;
    return mpi_errno;
}

/* The bindings do not come to these four, but MPICH must be able to link. */

int MPID_Testany(int count, MPIR_Request* requests[], int* index, int* done, MPI_Status* status) {
    return MPIR_Testany_impl(count, requests, index, done, status);
}

int MPID_Testsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]) {
    return MPIR_Testsome_impl(count, requests, completed, indices, statuses);
}

int MPID_Waitany(int count, MPIR_Request* requests[], int* index, MPI_Status* status) {
    return MPIR_Waitany_impl(count, requests, index, status);
}

int MPID_Waitsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]) {
    return MPIR_Waitsome_impl(count, requests, completed, indices, statuses);
}
