/* Receives and probes. A receive that blocks needs none of MPICH's requests. */
#include "adi/request/request.h"

int MPID_Recv(void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag, MPIR_Comm* comm,
              int offset, MPI_Status* status, MPIR_Request** request) {
    *request = NULL;
    const methane_address from = methane_adi_address(comm, rank, tag, offset);
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (unlikely(buffer.size > INT64_MAX)) {
        return methane_adi_refuse_buffer(&buffer);
    }
    methane_outcome outcome;
    /* Other threads may free what the call is using. */
    const bool packed = buffer.packer != NULL;
    const bool hold_comm = MPIR_IS_THREADED;
    if (unlikely(packed)) {
        methane_adi_hold_type(type);
    }
    if (hold_comm) {
        MPIR_Comm_add_ref(comm);
    }
    methane_receive(&from, &buffer, &outcome);
    if (hold_comm) {
        MPIR_Comm_release(comm);
    }
    if (unlikely(packed)) {
        methane_adi_release_type(type);
    }
    if (status != MPI_STATUS_IGNORE) {
        methane_adi_fill_status(status, &outcome, buffer.size);
        /* MPICH's collectives read the field that a program's own status must keep. */
        if (offset == MPIR_CONTEXT_INTRA_COLL) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
    }
    return likely(outcome.error == METHANE_OK) ? MPI_SUCCESS
                                               : methane_adi_outcome_error(&outcome, buffer.size);
}

static inline methane_request* prepare(MPIR_Request* request, const methane_buffer* buffer,
                                       MPI_Datatype type) {
    methane_adi_hold_buffer(request, buffer, type);
    methane_adi_part(request)->room = buffer->size;
    return &methane_adi_part(request)->core;
}

__attribute__((flatten)) int MPID_Irecv(void* data, MPI_Aint count, MPI_Datatype type, int rank,
                                        int tag, MPIR_Comm* comm, int offset,
                                        MPIR_Request** request) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (unlikely(buffer.size > INT64_MAX)) {
        *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RECV);
        return methane_adi_refuse_buffer(&buffer);
    }
    const int mpi_errno = methane_adi_new_request(MPIR_REQUEST_KIND__RECV, comm, request);
    if (likely(mpi_errno == MPI_SUCCESS)) {
        const methane_address from = methane_adi_address(comm, rank, tag, offset);
        methane_request* core = prepare(*request, &buffer, type);
        methane_start_receive(&from, &buffer, core, methane_adi_complete);
    }
    return mpi_errno;
}

static int probe(methane_address from, bool block, methane_message** claimed, int* found,
                 MPI_Status* status) {
    methane_outcome outcome;
    *found = methane_probe(&from, block, claimed, &outcome);
    if (*found && status != MPI_STATUS_IGNORE) {
        methane_adi_fill_status(status, &outcome, outcome.size);
    }
    return likely(outcome.error == METHANE_OK) ? MPI_SUCCESS
                                               : methane_adi_outcome_error(&outcome, 0);
}

int MPID_Probe(int rank, int tag, MPIR_Comm* comm, int offset, MPI_Status* status) {
    int found = 0;
    MPIR_Comm_add_ref(comm);
    const int mpi_errno =
        probe(methane_adi_address(comm, rank, tag, offset), true, NULL, &found, status);
    MPIR_Comm_release(comm);
    return mpi_errno;
}

int MPID_Iprobe(int rank, int tag, MPIR_Comm* comm, int offset, int* found, MPI_Status* status) {
    return probe(methane_adi_address(comm, rank, tag, offset), false, NULL, found, status);
}

/* The request comes first, so that no message is claimed without one to hold it. */
static int matched_probe(methane_address from, MPIR_Comm* comm, bool block, int* found,
                         MPIR_Request** message, MPI_Status* status) {
    *found = 0;
    MPIR_Request* request = NULL;
    METHANE_TRY(methane_adi_new_request(MPIR_REQUEST_KIND__RECV, comm, &request));
    const int mpi_errno = probe(from, block, &methane_adi_part(request)->claimed, found, status);
    MPL_atomic_relaxed_store_int(&request->ref_count, 1);
    if (*found) {
        request->kind = MPIR_REQUEST_KIND__MPROBE;
        *message = request;
    } else {
        MPIR_Request_free(request);
    }
    return mpi_errno;
}

int MPID_Mprobe(int rank, int tag, MPIR_Comm* comm, int offset, MPIR_Request** message,
                MPI_Status* status) {
    int found = 0;
    return matched_probe(methane_adi_address(comm, rank, tag, offset), comm, true, &found, message,
                         status);
}

int MPID_Improbe(int rank, int tag, MPIR_Comm* comm, int offset, int* found, MPIR_Request** message,
                 MPI_Status* status) {
    return matched_probe(methane_adi_address(comm, rank, tag, offset), comm, false, found, message,
                         status);
}

int MPID_Imrecv(void* data, MPI_Aint count, MPI_Datatype type, MPIR_Request* message,
                MPIR_Request** request) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (unlikely(buffer.size > INT64_MAX)) {
        return methane_adi_refuse_buffer(&buffer);
    }
    methane_message* claimed = methane_adi_part(message)->claimed;
    message->kind = MPIR_REQUEST_KIND__RECV;
    MPIR_Request_add_ref(message);
    *request = message;
    methane_request* core = prepare(message, &buffer, type);
    methane_start_claimed_receive(message->comm->dev, claimed, &buffer, core, methane_adi_complete);
    return MPI_SUCCESS;
}

int MPID_Mrecv(void* data, MPI_Aint count, MPI_Datatype type, MPIR_Request* message,
               MPI_Status* status, MPIR_Request** request) {
    return MPID_Imrecv(data, count, type, message, request);
}
