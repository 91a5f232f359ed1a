#include "adi/request/failure.h"

#include "adi/request/error.h"

/* The receive that a request stands for, if it is pending. */
static MPIR_Request* pending_receive(MPIR_Request* request) {
    if (request != NULL && request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        request = methane_adi_part(request)->sendrecv.receive;
    }
    request = request != NULL ? methane_adi_real_request(request) : NULL;
    const bool receives = request != NULL && request->kind == MPIR_REQUEST_KIND__RECV;
    return receives && !MPIR_Request_is_complete(request) ? request : NULL;
}

static uint32_t lost_sender(MPIR_Request* request) {
    MPIR_Request* receive = methane_has_lost_any() ? pending_receive(request) : NULL;
    return receive == NULL
               ? UINT32_MAX
               : methane_lost_sender(receive->comm->dev, &methane_adi_part(receive)->core);
}

bool methane_adi_has_lost_sender(MPIR_Request* request) {
    return lost_sender(request) != UINT32_MAX;
}

int methane_adi_pending_error(MPIR_Request* request, int otherwise) {
    const uint32_t peer = lost_sender(request);
    if (likely(peer == UINT32_MAX)) {
        return otherwise;
    }
    const methane_outcome outcome = {.error = METHANE_SENDER_LOST, .lost_peer = peer};
    return methane_adi_blame_request(request, methane_adi_outcome_error(&outcome, 0));
}

/* A generalized request is asked for its error only when it is finished. */
static bool has_error(MPIR_Request* request) {
    if (request->kind == METHANE_REQUEST_KIND_SENDRECV) {
        const methane_adi_sendrecv halves = methane_adi_part(request)->sendrecv;
        return halves.send->status.MPI_ERROR != MPI_SUCCESS ||
               halves.receive->status.MPI_ERROR != MPI_SUCCESS;
    }
    return request->kind != MPIR_REQUEST_KIND__GREQUEST &&
           methane_adi_real_request(request)->status.MPI_ERROR != MPI_SUCCESS;
}

bool methane_adi_any_has_failed(int count, MPIR_Request* requests[]) {
    if (likely(!methane_adi_any_error() && !methane_has_lost_any())) {
        return false;
    }
    for (int index = 0; index < count; ++index) {
        if (methane_adi_state(requests[index]) == METHANE_COMPLETE
                ? has_error(requests[index])
                : methane_adi_has_lost_sender(requests[index])) {
            return true;
        }
    }
    return false;
}
