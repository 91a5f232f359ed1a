#include "adi/p2p/sendrecv.h"

#include "adi/p2p/send.h"

enum { OFFSET = MPIR_CONTEXT_INTRA_PT2PT };

/* Takes `send` over. If that is done already, as a short one is, the receive alone will do. */
static int add_receive(MPIR_Request* send, void* data, MPI_Aint count, MPI_Datatype type,
                       int source, int tag, MPIR_Comm* comm, MPIR_Request** request) {
    const bool sent = MPIR_Request_is_complete(send) && send->status.MPI_ERROR == MPI_SUCCESS;
    MPIR_Request* whole = NULL;
    MPIR_Request* receive = MPIR_Request_create_null_recv();
    int mpi_errno =
        sent ? MPI_SUCCESS : methane_adi_new_request(METHANE_REQUEST_KIND_SENDRECV, comm, &whole);
    if (mpi_errno == MPI_SUCCESS && source != MPI_PROC_NULL) {
        mpi_errno = MPID_Irecv(data, count, type, source, tag, comm, OFFSET, &receive);
    }
    if (mpi_errno == MPI_SUCCESS && !sent) {
        methane_adi_part(whole)->sendrecv = (methane_adi_sendrecv){send, receive};
        whole->cc_ptr = receive->cc_ptr;
        *request = whole;
        return MPI_SUCCESS;
    }
    if (whole != NULL) {
        MPIR_Request_free(whole);
    }
    MPIR_Request_free(send);
    *request = receive;
    return mpi_errno;
}

int methane_adi_isendrecv(const void* send_data, MPI_Aint send_count, MPI_Datatype send_type,
                          int destination, int send_tag, void* data, MPI_Aint count,
                          MPI_Datatype type, int source, int tag, MPIR_Comm* comm,
                          MPIR_Request** request) {
    MPIR_Request* send = MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    METHANE_TRY(destination == MPI_PROC_NULL
                    ? MPI_SUCCESS
                    : MPID_Isend(send_data, send_count, send_type, destination, send_tag, comm,
                                 OFFSET, &send));
    return add_receive(send, data, count, type, source, tag, comm, request);
}

static void free_copy(methane_request* core, const methane_outcome* outcome) {
    MPL_free(methane_adi_take_copy(core));
    methane_adi_complete(core, outcome);
}

/* Leaves `*send` alone if the message can go at once. */
static int send_aside(const methane_buffer* buffer, int destination, int tag, MPIR_Comm* comm,
                      MPIR_Request** send) {
    if (buffer->size > INT64_MAX) {
        return methane_adi_refuse_buffer(buffer);
    }
    if (methane_adi_try_send(buffer, destination, tag, comm, OFFSET)) {
        return MPI_SUCCESS;
    }
    void* copy = MPL_malloc(MPL_MAX(buffer->size, 1), MPL_MEM_BUFFER);
    if (copy == NULL) {
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    methane_adi_pack_all(buffer, copy);
    const int mpi_errno =
        methane_adi_send_copy(copy, buffer->size, destination, tag, comm, free_copy, send);
    if (mpi_errno != MPI_SUCCESS) {
        MPL_free(copy);
    }
    return mpi_errno;
}

int methane_adi_isendrecv_replace(void* data, MPI_Aint count, MPI_Datatype type, int destination,
                                  int send_tag, int source, int tag, MPIR_Comm* comm,
                                  MPIR_Request** request) {
    if (destination == MPI_PROC_NULL || source == MPI_PROC_NULL) {
        return methane_adi_isendrecv(data, count, type, destination, send_tag, data, count, type,
                                     source, tag, comm, request);
    }
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    MPIR_Request* send = MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    METHANE_TRY(send_aside(&buffer, destination, send_tag, comm, &send));
    return add_receive(send, data, count, type, source, tag, comm, request);
}
