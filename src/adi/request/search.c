#include "adi/request/search.h"

#include <wchar.h>

#include "adi/request/failure.h"

static methane_request_state state_of_handle(void* handles, int index) {
    return methane_adi_state(methane_adi_request_at(((const MPI_Request*)handles)[index]));
}

/* Passes what nearly all are: null, or pending sends and receives from few of MPICH's blocks. */
static inline int next_of_interest(const MPI_Request handles[], int index, int count,
                                   bool* any_active) {
    MPI_Request block = MPI_REQUEST_NULL; /* The handle of the first of `requests`. */
    MPIR_Request* requests = NULL;
    for (; index < count; ++index) {
        const MPI_Request handle = handles[index];
        if (unlikely(requests == NULL || (handle & ~REQUEST_OBJECT_MASK) != block)) {
            if (handle == MPI_REQUEST_NULL) {
                continue;
            }
            if (HANDLE_GET_KIND(handle) != HANDLE_KIND_INDIRECT ||
                HANDLE_GET_MPI_KIND(handle) != MPIR_REQUEST) {
                break;
            }
            block = handle & ~REQUEST_OBJECT_MASK;
            requests = methane_adi_request_at(block);
            *any_active |= METHANE_IS_MESSAGE(&requests[handle & REQUEST_OBJECT_MASK]);
        }
        MPIR_Request* request = &requests[handle & REQUEST_OBJECT_MASK];
        if (!METHANE_IS_MESSAGE(request) || MPIR_cc_is_complete(&request->cc)) {
            break;
        }
    }
    return index;
}

static int pass_over(methane_adi_search* search) {
    methane_request_set* set = &search->set;
    const MPI_Request* handles = set->requests;
    for (int index = 0; set->found < search->wanted; ++index) {
        index = next_of_interest(handles, index, set->count, &search->any_active);
        if (index == set->count) {
            break;
        }
        if (unlikely(HANDLE_GET_KIND(handles[index]) == HANDLE_KIND_INVALID ||
                     HANDLE_GET_MPI_KIND(handles[index]) != MPIR_REQUEST)) {
            return methane_adi_fail(MPI_ERR_REQUEST, "handle %d is no request", index);
        }
        MPIR_Request* request = methane_adi_request_at(handles[index]);
        if (unlikely(request == NULL || request->kind == MPIR_REQUEST_KIND__MPROBE)) {
            return methane_adi_refuse_message_handle(index);
        }
        const methane_request_state state = methane_adi_state(request);
        search->any_active |= state != METHANE_INACTIVE;
        search->any_polled |= state == METHANE_PENDING && MPIR_Request_has_poll_fn(request);
        if (state == METHANE_COMPLETE) {
            search->chosen[set->found++] = index;
        }
    }
    return MPI_SUCCESS;
}

/* To compare handles is many times quicker than to look at their requests. */
static void search_again(methane_request_set* set) {
    _Static_assert(sizeof(wchar_t) == sizeof(MPI_Request), "wmemchr finds a handle");
    methane_adi_search* search = (methane_adi_search*)set;
    const wchar_t* handles = set->requests;
    const bool one_will_do = search->wanted == 1 || set->completions == search->began_at + 1;
    const wchar_t* latest =
        one_will_do ? wmemchr(handles, methane_adi_last_completed, set->count) : NULL;
    if (latest != NULL &&
        state_of_handle(set->requests, (int)(latest - handles)) == METHANE_COMPLETE) {
        search->chosen[set->found++] = (int)(latest - handles);
    } else {
        (void)pass_over(search); /* The first pass has checked the handles. */
    }
}

static void choose_those_with_lost_senders(methane_request_set* set) {
    methane_adi_search* search = (methane_adi_search*)set;
    const MPI_Request* handles = set->requests;
    const int count = set->found == 0 && methane_has_lost_any() ? set->count : 0;
    for (int index = 0; index < count && set->found < search->wanted; ++index) {
        if (methane_adi_has_lost_sender(methane_adi_request_at(handles[index]))) {
            search->chosen[set->found++] = index;
        }
    }
}

int methane_adi_begin_search(methane_adi_search* search, int count, const MPI_Request handles[],
                             int wanted, int chosen[]) {
    const uint64_t completions = methane_completions();
    *search = (methane_adi_search){.set = {(void*)handles, state_of_handle, count, 0, search_again,
                                           completions, choose_those_with_lost_senders},
                                   .chosen = chosen,
                                   .wanted = wanted,
                                   .began_at = completions};
    return pass_over(search);
}
