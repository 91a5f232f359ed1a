// Each collective in each of its forms, behind one interface.
#ifndef METHANE_TEST_MPI_SUPPORT_CALLS_H_
#define METHANE_TEST_MPI_SUPPORT_CALLS_H_

#include "check.h"

typedef enum {
    // Each rank needs all the others.
    CALL_BARRIER,
    CALL_ALLREDUCE,
    CALL_ALLGATHER,
    CALL_ALLGATHERV,
    CALL_ALLTOALL,
    CALL_ALLTOALLV,
    CALL_REDUCE_SCATTER,
    CALL_REDUCE_SCATTER_BLOCK,
    CALL_DUP,
    CALL_SPLIT,
    // A rank may need only some.
    CALL_BCAST,
    CALL_REDUCE,
    CALL_GATHER,
    CALL_GATHERV,
    CALL_SCATTER,
    CALL_SCATTERV,
    CALL_SCAN,
    CALL_EXSCAN,
    CALL_NEIGHBOR_ALLGATHER,
    CALL_SENDRECV,
    CALL_SENDRECV_REPLACE,
    CALL_KINDS
} CallKind;

// A kind that lacks a form is blocking instead. The last is for the kinds before CALL_DUP, and an
// even number of ranks.
typedef enum { AS_BLOCKING, AS_NONBLOCKING, AS_PERSISTENT, AS_BETWEEN_GROUPS } CallForm;

typedef struct {
    CallKind kind;
    CallForm form;
    int count;
    int root;
    // Set by call_open.
    MPI_Comm comm;
    MPI_Datatype type;  // A derived one, of one int.
    MPI_Request request;
    int* counts;
    int* places;
    int* in;
    int* out;
    int* expected;  // What the blocking form gives with a factor of 1.
} Call;

// Makes the call's own communicator, on which errors return.
void call_open(Call* call);
// The data is a multiple of `factor`, so that nothing left from another run passes for a result.
int call_perform(Call* call, int factor);
void call_check(const Call* call, int factor);
void call_close(Call* call);

#endif  // METHANE_TEST_MPI_SUPPORT_CALLS_H_
