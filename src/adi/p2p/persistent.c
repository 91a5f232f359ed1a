/* Requests that are made once and started many times: persistent and partitioned ones. */
#include "adi/coll/run.h"
#include "adi/p2p/bsend.h"
#include "adi/request/error.h"
#include "adi/request/request.h"
#include "adi/request/staging.h"

/* Such a request is complete while it is inactive. */
static int new_inactive(MPIR_Request_kind_t kind, MPI_Datatype type, MPIR_Comm* comm,
                        MPIR_Request** request) {
    METHANE_TRY(methane_adi_new_request(kind, comm, request));
    MPIR_cc_set(&(*request)->cc, 0);
    MPIR_Status_set_empty(&(*request)->status);
    methane_adi_hold_type(type);
    methane_adi_part(*request)->held_type = type;
    return MPI_SUCCESS;
}

static int init_persistent(methane_adi_mode mode, const void* data, MPI_Aint count,
                           MPI_Datatype type, int rank, int tag, MPIR_Comm* comm, int offset,
                           MPIR_Request** request) {
    const MPIR_Request_kind_t kind = mode == METHANE_RECEIVE ? MPIR_REQUEST_KIND__PREQUEST_RECV
                                                             : MPIR_REQUEST_KIND__PREQUEST_SEND;
    METHANE_TRY(new_inactive(kind, count == 0 ? MPI_BYTE : type, comm, request));
    (*request)->u.persist.real_request = NULL;
    methane_adi_part(*request)->persistent =
        (methane_adi_persistent){mode, (void*)data, count, rank, tag, offset};
    return MPI_SUCCESS;
}

int MPID_Send_init(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm* comm, int offset, MPIR_Request** request) {
    return init_persistent(METHANE_SEND, data, count, type, rank, tag, comm, offset, request);
}

int MPID_Ssend_init(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                    MPIR_Comm* comm, int offset, MPIR_Request** request) {
    return init_persistent(METHANE_SSEND, data, count, type, rank, tag, comm, offset, request);
}

int MPID_Bsend_init(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                    MPIR_Comm* comm, int offset, MPIR_Request** request) {
    return init_persistent(METHANE_BSEND, data, count, type, rank, tag, comm, offset, request);
}

int MPID_Recv_init(void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm* comm, int offset, MPIR_Request** request) {
    return init_persistent(METHANE_RECEIVE, data, count, type, rank, tag, comm, offset, request);
}

static int begin_transfer(const methane_adi_persistent* plan, MPI_Datatype type, MPIR_Comm* comm,
                          MPIR_Request** real) {
    *real = plan->mode == METHANE_RECEIVE ? MPIR_Request_create_null_recv()
                                          : MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    if (plan->rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    switch (plan->mode) {
        case METHANE_RECEIVE:
            return MPID_Irecv(plan->data, plan->count, type, plan->rank, plan->tag, comm,
                              plan->offset, real);
        case METHANE_BSEND:
            return methane_adi_bsend(plan->data, plan->count, type, plan->rank, plan->tag, comm);
        default:
            return (plan->mode == METHANE_SSEND ? MPID_Issend : MPID_Isend)(
                plan->data, plan->count, type, plan->rank, plan->tag, comm, plan->offset, real);
    }
}

static int start_persistent(MPIR_Request* request) {
    const methane_adi_request* part = methane_adi_part(request);
    MPIR_Request* real = NULL;
    METHANE_TRY(begin_transfer(&part->persistent, part->held_type, request->comm, &real));
    request->u.persist.real_request = real;
    request->cc_ptr = &real->cc;
    return MPI_SUCCESS;
}

static void round_done(void* request, const methane_outcome* outcome) {
    methane_adi_settle(request, outcome);
}

static int init_partitioned(bool sending, const void* data, int partitions, MPI_Aint count,
                            MPI_Datatype type, int rank, int tag, MPIR_Comm* comm,
                            MPIR_Request** request) {
    const MPIR_Request_kind_t kind =
        sending ? MPIR_REQUEST_KIND__PART_SEND : MPIR_REQUEST_KIND__PART_RECV;
    METHANE_TRY(new_inactive(kind, count == 0 ? MPI_BYTE : type, comm, request));
    (*request)->u.part.partitions = partitions;
    MPIR_Part_request_inactivate(*request);
    methane_adi_request* part = methane_adi_part(*request);
    part->partitioned = NULL;
    if (rank == MPI_PROC_NULL) {
        MPIR_Status_set_procnull(&(*request)->status);
        return MPI_SUCCESS;
    }
    const methane_address address = methane_adi_address(comm, rank, tag, 0);
    methane_buffer buffer;
    methane_adi_describe(data, (MPI_Aint)methane_adi_total_size(partitions, count), type, &buffer);
    part->room = sending ? 0 : buffer.size;
    const int mpi_errno = buffer.size > INT64_MAX ? methane_adi_refuse_buffer(&buffer)
                                                  : methane_adi_check(methane_partitioned_create(
                                                        &address, sending, &buffer, partitions,
                                                        round_done, *request, &part->partitioned));
    if (mpi_errno != MPI_SUCCESS) {
        MPIR_Request_free(*request);
    }
    return mpi_errno;
}

int MPID_Psend_init(const void* data, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                    int tag, MPIR_Comm* comm, MPIR_Info* info, MPIR_Request** request) {
    return init_partitioned(true, data, partitions, count, type, rank, tag, comm, request);
}

int MPID_Precv_init(void* data, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                    int tag, MPIR_Comm* comm, MPIR_Info* info, MPIR_Request** request) {
    return init_partitioned(false, data, partitions, count, type, rank, tag, comm, request);
}

static void start_partitioned(MPIR_Request* request) {
    MPIR_Part_request_activate(request);
    methane_partitioned* partitioned = methane_adi_part(request)->partitioned;
    if (partitioned != NULL) {
        MPIR_cc_set(&request->cc, 1);
        methane_partitioned_start(partitioned);
    }
}

int MPID_Startall(int count, MPIR_Request* requests[]) {
    int mpi_errno = MPI_SUCCESS;
    for (int index = 0; index < count && mpi_errno == MPI_SUCCESS; ++index) {
        MPIR_Request* request = requests[index];
        if (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL) {
            methane_adi_copy_sections_in(request);
            mpi_errno = methane_adi_restart_collective(request);
        } else if (MPIR_Request_is_partitioned(request)) {
            start_partitioned(request);
        } else {
            mpi_errno = start_persistent(request);
        }
        methane_adi_blame_request(request, mpi_errno);
    }
    return mpi_errno;
}

static int check_partition(const MPIR_Request* request, int partition) {
    if (partition < 0 || partition >= request->u.part.partitions) {
        return methane_adi_fail(MPI_ERR_ARG, "partition %d is not among the request's %d",
                                partition, request->u.part.partitions);
    }
    return MPI_SUCCESS;
}

static int mark_ready(MPIR_Request* request, int partition) {
    if (request->kind != MPIR_REQUEST_KIND__PART_SEND || !MPIR_Part_request_is_active(request)) {
        return methane_adi_fail(MPI_ERR_REQUEST, "the request is no started partitioned send");
    }
    METHANE_TRY(check_partition(request, partition));
    methane_partitioned* partitioned = methane_adi_part(request)->partitioned;
    if (partitioned != NULL && !methane_partitioned_ready(partitioned, partition)) {
        return methane_adi_fail(MPI_ERR_ARG, "partition %d is marked ready twice", partition);
    }
    return MPI_SUCCESS;
}

int MPID_Pready_range(int low, int high, MPIR_Request* request) {
    int mpi_errno = MPI_SUCCESS;
    for (int partition = low; partition <= high && mpi_errno == MPI_SUCCESS; ++partition) {
        mpi_errno = mark_ready(request, partition);
    }
    return methane_adi_blame_request(request, mpi_errno);
}

int MPID_Pready_list(int count, const int partitions[], MPIR_Request* request) {
    int mpi_errno = MPI_SUCCESS;
    for (int index = 0; index < count && mpi_errno == MPI_SUCCESS; ++index) {
        mpi_errno = mark_ready(request, partitions[index]);
    }
    return methane_adi_blame_request(request, mpi_errno);
}

int MPID_Parrived(MPIR_Request* request, int partition, int* arrived) {
    int mpi_errno =
        request->kind == MPIR_REQUEST_KIND__PART_RECV
            ? check_partition(request, partition)
            : methane_adi_fail(MPI_ERR_REQUEST, "the request is no partitioned receive");
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPID_Progress_poke();
        *arrived = MPIR_Request_is_complete(request) ||
                   methane_partitioned_arrived(methane_adi_part(request)->partitioned, partition);
    }
    return methane_adi_blame_request(request, mpi_errno);
}
