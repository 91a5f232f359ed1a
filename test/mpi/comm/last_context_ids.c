// Of the MPI_Comm_idup calls that want the last context ids, the first ones get them, however the
// ranks are timed. Programs count on that when they free what they have got.
#include "../support/check.h"

enum { MAX_COMMUNICATORS = 32768, LEFT = 2, WANTED = 7, TURNS = 40 };

static void ask_for_too_many(int turn) {
    MPI_Comm copies[WANTED];
    MPI_Request requests[WANTED];
    for (int index = 0; index < WANTED; index++) {
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[index], &requests[index]);
        // The ranks drift apart, and some searches get ahead of others.
        for (int polls = (turn + index * world_rank()) % 5; polls > 0; polls--) {
            has_message(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD);
            sleep_seconds(20e-6);
        }
    }
    for (int index = 0; index < WANTED; index++) {
        CHECK_EQUAL(MPI_Wait(&requests[index], MPI_STATUS_IGNORE) == MPI_SUCCESS, index < LEFT);
    }
    for (int index = 0; index < LEFT; index++) {
        MPI_Comm_free(&copies[index]);
    }
}

int main(void) {
    static MPI_Comm hoard[MAX_COMMUNICATORS];
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int held = 0;
    while (MPI_Comm_dup(MPI_COMM_SELF, &hoard[held]) == MPI_SUCCESS) {
        held++;
    }
    for (int index = 0; index < LEFT; index++) {
        MPI_Comm_free(&hoard[--held]);
    }
    for (int turn = 0; turn < TURNS; turn++) {
        ask_for_too_many(turn);
    }
    while (held > 0) {
        MPI_Comm_free(&hoard[--held]);
    }
    return finish();
}
