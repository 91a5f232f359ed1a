#include "calls.h"

#include <stdlib.h>
#include <string.h>

#define EITHER(Name, name, ...)                                                          \
    (call->form == AS_NONBLOCKING ? MPI_I##name(__VA_ARGS__, call->comm, &call->request) \
                                  : MPI_##Name(__VA_ARGS__, call->comm))
#define ANY(Name, name, ...)                                                         \
    (call->form == AS_PERSISTENT                                                     \
         ? MPI_##Name##_init(__VA_ARGS__, call->comm, MPI_INFO_NULL, &call->request) \
         : EITHER(Name, name, __VA_ARGS__))

static int begin_barrier(Call* call) {
    if (call->form == AS_PERSISTENT) {
        return MPI_Barrier_init(call->comm, MPI_INFO_NULL, &call->request);
    }
    return call->form == AS_NONBLOCKING ? MPI_Ibarrier(call->comm, &call->request)
                                        : MPI_Barrier(call->comm);
}

static int begin_with_all(Call* call, const int* in, int* out, int count, MPI_Datatype type) {
    const int* counts = call->counts;
    const int* places = call->places;
    switch (call->kind) {
        case CALL_ALLREDUCE:
            return ANY(Allreduce, allreduce, in, out, count, MPI_INT, MPI_SUM);
        case CALL_ALLGATHER:
            return ANY(Allgather, allgather, in, count, type, out, count, type);
        case CALL_ALLGATHERV:
            return ANY(Allgatherv, allgatherv, in, count, type, out, counts, places, type);
        case CALL_ALLTOALL:
            return ANY(Alltoall, alltoall, in, count, type, out, count, type);
        case CALL_ALLTOALLV:
            return ANY(Alltoallv, alltoallv, in, counts, places, type, out, counts, places, type);
        case CALL_REDUCE_SCATTER:
            return ANY(Reduce_scatter, reduce_scatter, in, out, counts, MPI_INT, MPI_SUM);
        case CALL_REDUCE_SCATTER_BLOCK:
            return ANY(Reduce_scatter_block, reduce_scatter_block, in, out, count, MPI_INT,
                       MPI_SUM);
        default:
            return begin_barrier(call);
    }
}

static int begin_with_some(Call* call, const int* in, int* out, int count, MPI_Datatype type) {
    const int root = call->root;
    switch (call->kind) {
        case CALL_BCAST:
            return ANY(Bcast, bcast, world_rank() == root ? call->in : out, count, type, root);
        case CALL_REDUCE:
            return ANY(Reduce, reduce, in, out, count, MPI_INT, MPI_SUM, root);
        case CALL_GATHER:
            return ANY(Gather, gather, in, count, type, out, count, type, root);
        case CALL_GATHERV:
            return ANY(Gatherv, gatherv, in, count, type, out, call->counts, call->places, type,
                       root);
        case CALL_SCATTER:
            return ANY(Scatter, scatter, in, count, type, out, count, type, root);
        case CALL_SCATTERV:
            return ANY(Scatterv, scatterv, in, call->counts, call->places, type, out, count, type,
                       root);
        case CALL_SCAN:
            return ANY(Scan, scan, in, out, count, MPI_INT, MPI_SUM);
        case CALL_EXSCAN:
            return ANY(Exscan, exscan, in, out, count, MPI_INT, MPI_SUM);
        default:
            return ANY(Neighbor_allgather, neighbor_allgather, in, count, type, out, count, type);
    }
}

static int begin_shift(Call* call, const int* in, int* out, int count, MPI_Datatype type) {
    int from = 0;
    int to = 0;
    MPI_Comm comm = call->comm;
    MPI_Cart_shift(comm, 0, 1, &from, &to);
    if (call->kind == CALL_SENDRECV) {
        return call->form == AS_NONBLOCKING ? MPI_Isendrecv(in, count, type, to, 0, out, count,
                                                            type, from, 0, comm, &call->request)
                                            : MPI_Sendrecv(in, count, type, to, 0, out, count, type,
                                                           from, 0, comm, MPI_STATUS_IGNORE);
    }
    memcpy(out, in, count * sizeof(int));
    return call->form == AS_NONBLOCKING
               ? MPI_Isendrecv_replace(out, count, type, to, 0, from, 0, comm, &call->request)
               : MPI_Sendrecv_replace(out, count, type, to, 0, from, 0, comm, MPI_STATUS_IGNORE);
}

static int copy_communicator(Call* call) {
    MPI_Comm copy = MPI_COMM_NULL;
    int error = call->kind == CALL_SPLIT       ? MPI_Comm_split(call->comm, 0, 0, &copy)
                : call->form == AS_NONBLOCKING ? MPI_Comm_idup(call->comm, &copy, &call->request)
                                               : MPI_Comm_dup(call->comm, &copy);
    error = error != MPI_SUCCESS ? error : MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    return error != MPI_SUCCESS ? error : MPI_Comm_free(&copy);
}

static int begin(Call* call) {
    if (call->kind == CALL_DUP || call->kind == CALL_SPLIT) {
        return copy_communicator(call);
    }
    return (call->kind < CALL_BCAST ? begin_with_all
            : call->kind < CALL_SENDRECV
                ? begin_with_some
                : begin_shift)(call, call->in, call->out, call->count, call->type);
}

static int ints_in(const Call* call) { return world_size() * call->count; }

int call_perform(Call* call, int factor) {
    for (int index = 0; index < ints_in(call); index++) {
        call->in[index] = factor * (world_rank() + 1 + index);
        call->out[index] = 0;
    }
    describe("kind %d, form %d, count %d, root %d, factor %d", call->kind, call->form, call->count,
             call->root, factor);
    int error = call->request == MPI_REQUEST_NULL ? begin(call) : MPI_SUCCESS;
    if (error == MPI_SUCCESS && call->form == AS_PERSISTENT && call->request != MPI_REQUEST_NULL) {
        error = MPI_Start(&call->request);
    }
    return error != MPI_SUCCESS ? error : MPI_Wait(&call->request, MPI_STATUS_IGNORE);
}

void call_check(const Call* call, int factor) {
    for (int index = 0; index < ints_in(call); index++) {
        CHECK_EQUAL(call->out[index], (long)factor * call->expected[index]);
    }
}

static MPI_Comm make_ring(void) {
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){world_size()}, (int[]){true}, false, &ring);
    double sum = 0;  // One of doubles forms the teams at once.
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, ring);
    return ring;
}

static MPI_Comm join_halves(void) {
    const bool upper = world_rank() >= world_size() / 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, upper, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, upper ? 0 : world_size() / 2, 0, &both);
    MPI_Comm_free(&half);
    return both;
}

void call_open(Call* call) {
    call->comm = call->form == AS_BETWEEN_GROUPS ? join_halves() : make_ring();
    MPI_Type_contiguous(1, MPI_INT, &call->type);
    MPI_Type_commit(&call->type);
    call->request = MPI_REQUEST_NULL;
    call->counts = allocate(world_size(), sizeof(int));
    call->places = allocate(world_size(), sizeof(int));
    for (int rank = 0; rank < world_size(); rank++) {
        call->counts[rank] = call->count;
        call->places[rank] = rank * call->count;
    }
    call->in = allocate(ints_in(call), sizeof(int));
    call->out = allocate(ints_in(call), sizeof(int));
    call->expected = allocate(ints_in(call), sizeof(int));

    Call blocking = *call;
    blocking.form = AS_BLOCKING;
    blocking.out = call->expected;
    call_perform(&blocking, 1);
    MPI_Comm_set_errhandler(call->comm, MPI_ERRORS_RETURN);
}

void call_close(Call* call) {
    if (call->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&call->request);
    }
    MPI_Type_free(&call->type);
    MPI_Comm_free(&call->comm);
    free(call->counts);
    free(call->places);
    free(call->in);
    free(call->out);
    free(call->expected);
}
