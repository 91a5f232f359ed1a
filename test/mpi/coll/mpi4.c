// Calls that are new in MPI 4.0, where MPICH's own layer needs patches.
#include <limits.h>

#include "../support/calls.h"
#include "../support/window.h"

static void run_again(Call call) {
    call_open(&call);
    for (int factor = 1; factor <= 3; factor++) {
        CHECK_EQUAL(call_perform(&call, factor), MPI_SUCCESS);
        call_check(&call, factor);
    }
    call_close(&call);
}

// The counts choose different algorithms.
static void restarts(void) {
    for (CallKind kind = 0; kind < CALL_KINDS; kind++) {
        const int counts[] = {1, 4000, kind == CALL_BCAST ? 150000 : 20000};
        for (int index = 0; index < 2 * LENGTH(counts); index++) {
            Call call = {.kind = kind, .count = counts[index / 2], .root = index % 2};
            for (call.form = AS_NONBLOCKING; call.form <= AS_PERSISTENT; call.form++) {
                run_again(call);
            }
        }
    }
}

static void look_then_test(MPI_Request request, MPI_Status* status) {
    for (int done = 0; !done;) {
        MPI_Request_get_status(request, &done, status);
    }
    int done = 0;
    MPI_Status again;
    MPI_Testall(1, &request, &done, &again);
    CHECK(done);
}

static void testing(void) {
    const int next = right_rank();
    const int previous = left_rank();
    const int sent = world_rank();
    int received = -1;
    MPI_Request requests[3];
    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(&sent, 1, 1, MPI_INT, next, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Precv_init(&received, 1, 1, MPI_INT, previous, 5, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests[2]);
    MPI_Startall(LENGTH(requests), requests);
    MPI_Pready(0, requests[1]);
    MPI_Status status = {.MPI_TAG = -7};
    for (int index = 0; index < LENGTH(requests); index++) {
        look_then_test(requests[index], &status);
        MPI_Request_free(&requests[index]);
    }
    CHECK_EQUAL(status.MPI_TAG, 5);
    CHECK_EQUAL(received, previous);

    MPI_Isendrecv(&sent, 1, MPI_INT, next, 6, &received, 1, MPI_INT, previous, MPI_ANY_TAG,
                  MPI_COMM_WORLD, &requests[0]);
    look_then_test(requests[0], &status);
    CHECK_EQUAL(status.MPI_TAG, 6);
}

// Along a line, and then with no neighbour at all.
static void null_neighbours(void) {
    for (int alone = 0; alone <= 1; alone++) {
        const int to = alone || world_rank() == world_size() - 1 ? MPI_PROC_NULL : world_rank() + 1;
        const int from = alone || world_rank() == 0 ? MPI_PROC_NULL : world_rank() - 1;
        int value = world_rank();
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status = {.MPI_SOURCE = INT_MAX};
        MPI_Isendrecv_replace(&value, 1, MPI_INT, to, 0, from, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, &status);
        CHECK_EQUAL(status.MPI_SOURCE, from);
        CHECK_EQUAL(value, from == MPI_PROC_NULL ? world_rank() : from);
    }
}

static void errors(void) {
    const int sent[2] = {0};
    int received = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Isendrecv(sent, 2, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    CHECK_EQUAL(error_class(MPI_Wait(&request, MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
    CHECK_EQUAL(error_class(MPI_Bsend_c(sent, (1L << 32) + 1, MPI_BYTE, 0, 0, MPI_COMM_SELF)),
                MPI_ERR_BUFFER);
}

// Until MPICH has no context left.
static void too_many_from_groups(void) {
    static MPI_Comm made[32768];
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_SELF, &group);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int count = 0;
    while (MPI_Comm_create_from_group(group, "one", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                      &made[count]) == MPI_SUCCESS) {
        CHECK(made[count] != MPI_COMM_NULL && ++count < LENGTH(made));
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK(count > 20000);
    while (count > 0) {
        MPI_Comm_free(&made[--count]);
    }
    MPI_Group_free(&group);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"restarts", restarts},
        {"testing", testing},
        {"null-neighbours", null_neighbours},
        {"errors", errors},
        {"too-many", too_many_from_groups},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
