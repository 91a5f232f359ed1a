// Ranks that wait a second for rank 0 use next to no CPU. Spinning would use all of it.
#include "support/check.h"

static const double delay = 1;
static const double cpu_allowed = 0.1;

static void in_recv(void) { hear(0); }

static void in_probe(void) {
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void in_waitany(void) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[1]);
    int index = -1;
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, 1);
}

static void in_ssend(void) { MPI_Ssend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD); }

static void in_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static void in_finalize(void) { finish(); }

// Ranks 1 to 4 each wait in a call of their own, all during the same second.
static void in_point_to_point(void) {
    static void (*const waits[])(void) = {in_recv, in_probe, in_waitany, in_ssend};
    CHECK_EQUAL(world_size(), 1 + LENGTH(waits));
    if (world_rank() > 0) {
        waits[world_rank() - 1]();
        return;
    }
    tell(1, 0);
    MPI_Send(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_BYTE, 3, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, 4, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void check_idle(const char* name, void (*call)(void)) {
    describe("%s", name);
    MPI_Barrier(MPI_COMM_WORLD);
    const double before = cpu_seconds();
    sleep_seconds(world_rank() == 0 ? delay : 0);
    call();
    CHECK_BELOW(cpu_seconds() - before, cpu_allowed);
}

// With any argument, under MPI_THREAD_MULTIPLE.
int main(int argc, char** argv) {
    (void)argv;
    start(argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    check_idle("point to point", in_point_to_point);
    check_idle("barrier", in_barrier);
    check_idle("finalize", in_finalize);
    return 0;
}
