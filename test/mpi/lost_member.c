// The rank that the argument names dies while errors return. Then each collective, of each size and
// in each form, gives every other rank the right result or an error. None hangs.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

enum { MOST_RANKS = 8, LONG_COUNT = 20000, INTS = MOST_RANKS * LONG_COUNT };

typedef enum {
    // Each rank needs all the others.
    BARRIER,
    ALLREDUCE,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    DUP,
    SPLIT,
    // Only some need the victim.
    BCAST,
    REDUCE,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    SCAN,
    EXSCAN,
    NEIGHBOR_ALLGATHER,
    SHIFT,
    SHIFT_IN_PLACE,
    KINDS
} Kind;

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, BETWEEN_GROUPS, FORMS } Form;

typedef struct {
    Kind kind;
    Form form;
    int count;
    MPI_Comm comm;
    int* expected;
} Call;

static int in[INTS];
static int out[INTS];
static int counts[MOST_RANKS];
static int places[MOST_RANKS];

#define EITHER(Name, name, ...) \
    (call->form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, request) : MPI_##Name(__VA_ARGS__))
#define ANY(Name, name, ...)                                                           \
    (call->form == PERSISTENT ? MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request) \
                              : EITHER(Name, name, __VA_ARGS__))

static int begin_with_all(const Call* call, int count, MPI_Comm comm, MPI_Request* request) {
    static MPI_Comm copy;
    switch (call->kind) {
        case BARRIER:
            return ANY(Barrier, barrier, comm);
        case ALLREDUCE:
            return ANY(Allreduce, allreduce, in, out, count, MPI_INT, MPI_SUM, comm);
        case ALLGATHER:
            return ANY(Allgather, allgather, in, count, MPI_INT, out, count, MPI_INT, comm);
        case ALLGATHERV:
            return ANY(Allgatherv, allgatherv, in, count, MPI_INT, out, counts, places, MPI_INT,
                       comm);
        case ALLTOALL:
            return ANY(Alltoall, alltoall, in, count, MPI_INT, out, count, MPI_INT, comm);
        case ALLTOALLV:
            return ANY(Alltoallv, alltoallv, in, counts, places, MPI_INT, out, counts, places,
                       MPI_INT, comm);
        case REDUCE_SCATTER:
            return ANY(Reduce_scatter, reduce_scatter, in, out, counts, MPI_INT, MPI_SUM, comm);
        case REDUCE_SCATTER_BLOCK:
            return ANY(Reduce_scatter_block, reduce_scatter_block, in, out, count, MPI_INT, MPI_SUM,
                       comm);
        case DUP:
            return call->form == NONBLOCKING ? MPI_Comm_idup(comm, &copy, request)
                                             : MPI_Comm_dup(comm, &copy);
        default:
            return MPI_Comm_split(comm, 0, 0, &copy);
    }
}

static int begin_with_some(const Call* call, int count, MPI_Comm comm, MPI_Request* request) {
    switch (call->kind) {
        case BCAST:
            return ANY(Bcast, bcast, world_rank() == 0 ? in : out, count, MPI_INT, 0, comm);
        case REDUCE:
            return ANY(Reduce, reduce, in, out, count, MPI_INT, MPI_SUM, 0, comm);
        case GATHER:
            return ANY(Gather, gather, in, count, MPI_INT, out, count, MPI_INT, 0, comm);
        case GATHERV:
            return ANY(Gatherv, gatherv, in, count, MPI_INT, out, counts, places, MPI_INT, 0, comm);
        case SCATTER:
            return ANY(Scatter, scatter, in, count, MPI_INT, out, count, MPI_INT, 0, comm);
        case SCATTERV:
            return ANY(Scatterv, scatterv, in, counts, places, MPI_INT, out, count, MPI_INT, 0,
                       comm);
        case SCAN:
            return ANY(Scan, scan, in, out, count, MPI_INT, MPI_SUM, comm);
        case EXSCAN:
            return ANY(Exscan, exscan, in, out, count, MPI_INT, MPI_SUM, comm);
        default:
            return ANY(Neighbor_allgather, neighbor_allgather, in, count, MPI_INT, out, count,
                       MPI_INT, comm);
    }
}

static int begin_shift(const Call* call, int count, MPI_Comm comm, MPI_Request* request) {
    int from = 0;
    int to = 0;
    MPI_Cart_shift(comm, 0, 1, &from, &to);
    if (call->kind == SHIFT) {
        return call->form == NONBLOCKING ? MPI_Isendrecv(in, count, MPI_INT, to, 0, out, count,
                                                         MPI_INT, from, 0, comm, request)
                                         : MPI_Sendrecv(in, count, MPI_INT, to, 0, out, count,
                                                        MPI_INT, from, 0, comm, MPI_STATUS_IGNORE);
    }
    memcpy(out, in, count * sizeof(int));
    return call->form == NONBLOCKING
               ? MPI_Isendrecv_replace(out, count, MPI_INT, to, 0, from, 0, comm, request)
               : MPI_Sendrecv_replace(out, count, MPI_INT, to, 0, from, 0, comm, MPI_STATUS_IGNORE);
}

// The data grows with `factor`, so that nothing left from an earlier call passes for a result.
static int perform(const Call* call, int factor) {
    for (int rank = 0; rank < world_size(); rank++) {
        counts[rank] = call->count;
        places[rank] = rank * call->count;
    }
    for (int index = 0; index < world_size() * call->count; index++) {
        in[index] = factor * (world_rank() + 1 + index);
        out[index] = 0;
    }
    describe("kind %d, form %d, count %d", call->kind, call->form, call->count);
    MPI_Request request = MPI_REQUEST_NULL;
    int error = call->kind < BCAST   ? begin_with_all(call, call->count, call->comm, &request)
                : call->kind < SHIFT ? begin_with_some(call, call->count, call->comm, &request)
                                     : begin_shift(call, call->count, call->comm, &request);
    if (error == MPI_SUCCESS && call->form == PERSISTENT && request != MPI_REQUEST_NULL) {
        error = MPI_Start(&request);
    }
    error = error != MPI_SUCCESS ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (error == MPI_SUCCESS && request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
    }
    return error;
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

static Call rehearse(Kind kind, Form form, int count) {
    const size_t ints = (size_t)world_size() * count;
    const Call call = {kind, form, count, form == BETWEEN_GROUPS ? join_halves() : make_ring(),
                       allocate(ints, sizeof(int))};
    perform(&call, 1);
    memcpy(call.expected, out, ints * sizeof(int));
    MPI_Comm_set_errhandler(call.comm, MPI_ERRORS_RETURN);
    return call;
}

static void check_without_victim(const Call* call) {
    const int error = perform(call, 3);
    if (error != MPI_SUCCESS || (call->kind < BCAST && call->form != BETWEEN_GROUPS)) {
        CHECK_EQUAL(error_class(error), MPIX_ERR_PROC_FAILED);
        return;
    }
    for (int index = 0; index < world_size() * call->count; index++) {
        CHECK_EQUAL(out[index], 3 * call->expected[index]);
    }
}

int main(int argc, char** argv) {
    CHECK_EQUAL(argc, 2);
    start(MPI_THREAD_SINGLE);
    CHECK(world_size() <= MOST_RANKS && world_size() % 2 == 0);
    static Call calls[KINDS * FORMS * 2];
    int count = 0;
    for (Kind kind = 0; kind < KINDS; kind++) {
        for (Form form = 0; form < (kind < DUP ? FORMS : BETWEEN_GROUPS); form++) {
            calls[count++] = rehearse(kind, form, 1);
            calls[count++] = rehearse(kind, form, LONG_COUNT);
        }
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == strtol(argv[1], NULL, 10)) {
        sleep_seconds(0.3);
        (void)raise(SIGKILL);
    }
    for (int index = 0; index < count; index++) {
        check_without_victim(&calls[index]);
    }
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    say("survived");
    return 0;
}
