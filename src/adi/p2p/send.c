/* Sends. One that leaves at once, or that blocks, needs none of MPICH's requests. */
#include "adi/p2p/send.h"

static inline bool sent_at_once(const void* data, MPI_Aint count, MPI_Datatype type, int rank,
                                int tag, const MPIR_Comm* comm, int offset) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    return methane_adi_try_send(&buffer, rank, tag, comm, offset);
}

static __attribute__((noinline)) int send_and_wait(const void* data, MPI_Aint count,
                                                   MPI_Datatype type, methane_address to,
                                                   bool synchronous) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (unlikely(buffer.size > INT64_MAX)) {
        return methane_adi_refuse_buffer(&buffer);
    }
    methane_outcome outcome;
    methane_adi_hold_type(buffer.packer != NULL ? type : MPI_DATATYPE_NULL);
    methane_send(&to, &buffer, synchronous, &outcome);
    methane_adi_release_type(buffer.packer != NULL ? type : MPI_DATATYPE_NULL);
    return outcome.error == METHANE_OK ? MPI_SUCCESS : methane_adi_outcome_error(&outcome, 0);
}

static __attribute__((noinline)) int start_send(const void* data, MPI_Aint count, MPI_Datatype type,
                                                methane_address to, bool synchronous,
                                                MPIR_Comm* comm, MPIR_Request** request) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (unlikely(buffer.size > INT64_MAX)) {
        return methane_adi_refuse_buffer(&buffer);
    }
    METHANE_TRY(methane_adi_new_request(MPIR_REQUEST_KIND__SEND, comm, request));
    methane_adi_hold_buffer(*request, &buffer, type);
    methane_start_send(&to, &buffer, synchronous, &methane_adi_part(*request)->core,
                       methane_adi_complete);
    return MPI_SUCCESS;
}

int MPID_Send(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
              MPIR_Comm* comm, int offset, MPIR_Request** request) {
    *request = NULL;
    if (likely(sent_at_once(data, count, type, rank, tag, comm, offset))) {
        return MPI_SUCCESS;
    }
    return send_and_wait(data, count, type, methane_adi_address(comm, rank, tag, offset), false);
}

int MPID_Ssend(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
               MPIR_Comm* comm, int offset, MPIR_Request** request) {
    *request = NULL;
    return send_and_wait(data, count, type, methane_adi_address(comm, rank, tag, offset), true);
}

int MPID_Isend(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
               MPIR_Comm* comm, int offset, MPIR_Request** request) {
    if (likely(sent_at_once(data, count, type, rank, tag, comm, offset))) {
        *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
        return MPI_SUCCESS;
    }
    return start_send(data, count, type, methane_adi_address(comm, rank, tag, offset), false, comm,
                      request);
}

int MPID_Issend(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                MPIR_Comm* comm, int offset, MPIR_Request** request) {
    return start_send(data, count, type, methane_adi_address(comm, rank, tag, offset), true, comm,
                      request);
}

void methane_adi_pack_all(const methane_buffer* from, void* copy) {
    if (from->packer != NULL) {
        from->packer->pack(from, 0, copy, from->size);
    } else if (from->size != 0) {
        memcpy(copy, from->base, from->size);
    }
}

int methane_adi_send_copy(void* copy, uint64_t size, int rank, int tag, MPIR_Comm* comm,
                          methane_completion* completion, MPIR_Request** request) {
    METHANE_TRY(methane_adi_new_request(MPIR_REQUEST_KIND__SEND, comm, request));
    const methane_address to = methane_adi_address(comm, rank, tag, MPIR_CONTEXT_INTRA_PT2PT);
    const methane_buffer buffer = {.base = copy, .size = size};
    methane_adi_request* part = methane_adi_part(*request);
    part->copy = copy;
    methane_start_send(&to, &buffer, false, &part->core, completion);
    return MPI_SUCCESS;
}

void* methane_adi_take_copy(methane_request* core) {
    methane_adi_request* part = methane_adi_part(methane_adi_request_of(core));
    void* copy = part->copy;
    part->room = 0;
    return copy;
}

/* A collective that has failed tells its other ranks in the tag's top bits. */
static int flagged(int tag, MPIR_Errflag_t failure) {
    if (failure == MPIR_ERR_PROC_FAILED) {
        MPIR_TAG_SET_PROC_FAILURE_BIT(tag);
    } else if (failure != MPIR_ERR_NONE) {
        MPIR_TAG_SET_ERROR_BIT(tag);
    }
    return tag;
}

int MPID_Send_coll(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm* comm, int offset, MPIR_Request** request,
                   const MPIR_Errflag_t* failure) {
    return MPID_Send(data, count, type, rank, flagged(tag, *failure), comm, offset, request);
}

int MPID_Isend_coll(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                    MPIR_Comm* comm, int offset, MPIR_Request** request,
                    const MPIR_Errflag_t* failure) {
    return MPID_Isend(data, count, type, rank, flagged(tag, *failure), comm, offset, request);
}
