#include "adi/coll/run.h"

#include "adi/request/request.h"

static bool has_same_sizes_on_all_ranks(methane_collective_kind kind) {
    switch (kind) {
        case METHANE_BARRIER:
        case METHANE_BCAST:
        case METHANE_REDUCE:
        case METHANE_ALLREDUCE:
        case METHANE_ALLGATHER:
        case METHANE_ALLTOALL:
        case METHANE_REDUCE_SCATTER:
        case METHANE_REDUCE_SCATTER_BLOCK:
        case METHANE_SCAN:
        case METHANE_EXSCAN:
            return true;
        default:
            return false;
    }
}

int methane_adi_refuse_plan(methane_plan* plan) {
    const bool same_sizes = has_same_sizes_on_all_ranks(plan->call.kind);
    const int error_class = MPIR_ERR_GET_CLASS(plan->mpi_errno);
    if (error_class == MPI_ERR_NO_MEM || (error_class == MPI_ERR_COUNT && !same_sizes)) {
        methane_abandon_collectives(plan->comm->dev);
    }
    return plan->mpi_errno;
}

static void complete(void* owner, methane_error error) {
    MPIR_Request* request = owner;
    if (methane_adi_part(request)->collective.host_op != MPI_OP_NULL) {
        methane_add_host_work(-1);
    }
    request->status.MPI_ERROR = methane_adi_check(error);
    MPL_atomic_release_store_int(&request->cc, 0);
}

static void start(MPIR_Request* request) {
    const methane_adi_collective* collective = &methane_adi_part(request)->collective;
    if (collective->host_op != MPI_OP_NULL) {
        methane_add_host_work(1);
    }
    MPIR_cc_set(&request->cc, 1);
    methane_collective_start(collective->operation);
}

/* While it is active it is its own real request, and completing that drops a reference. */
int methane_adi_restart_collective(MPIR_Request* request) {
    if (!methane_adi_is_operation(request)) {
        return MPIR_Persist_coll_start(request);
    }
    methane_adi_add_reference(&request->ref_count, 1);
    request->u.persist_coll.real_request = request;
    start(request);
    return MPI_SUCCESS;
}

static int make_request(methane_plan* plan, bool persistent, MPIR_Request** made) {
    MPIR_Request* request = NULL;
    METHANE_TRY(methane_adi_new_collective_request(
        persistent ? MPIR_REQUEST_KIND__PREQUEST_COLL : MPIR_REQUEST_KIND__COLL, plan->comm,
        &request));
    methane_adi_request* part = methane_adi_part(request);
    const methane_error error = methane_collective_create(
        plan->comm->dev, &plan->call, persistent, complete, request, &part->collective.operation);
    if (error != METHANE_OK) {
        const int mpi_errno = methane_adi_check(error);
        MPIR_Request_free(request);
        return mpi_errno;
    }
    const methane_operator* reduction = &plan->call.reduction;
    if (reduction->by_host != NULL) {
        MPIR_Op_add_ref_if_not_builtin(reduction->host_op);
        methane_adi_hold_type(reduction->host_type);
        part->collective.host_op = reduction->host_op;
        part->held_type = reduction->host_type;
    }
    *made = request;
    return MPI_SUCCESS;
}

int methane_adi_request_for_plan(methane_plan* plan, bool persistent, MPIR_Request** request) {
    /* Without a request nothing has begun, so the program may try again. */
    const int mpi_errno = plan->mpi_errno == MPI_SUCCESS ? make_request(plan, persistent, request)
                                                         : methane_adi_refuse_plan(plan);
    methane_plan_end(plan);
    if (mpi_errno == MPI_SUCCESS && !persistent) {
        start(*request);
    }
    return mpi_errno;
}
