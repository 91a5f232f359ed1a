// Ranks that disagree on a collective, or lose a member in one, get an error, not a hang.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "../support/check.h"

// A communicator has formed its team by then.
enum { CALLS_BEFORE_TEAM = 8 };

static bool with_team = true;

static MPI_Comm new_comm(void) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int call = 0; with_team && call < CALLS_BEFORE_TEAM; call++) {
        CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    }
    return comm;
}

// The communicator is of no use afterwards, and says so.
static void check_disagreement(MPI_Comm comm, int error, const char* words) {
    CHECK(error_says(error, words));
    CHECK(error_says(MPI_Barrier(comm), "collectives have failed"));
    MPI_Comm_free(&comm);
}

static void calls(void) {
    MPI_Comm comm = new_comm();
    int value = 0;
    const int error = world_rank() == 0
                          ? MPI_Barrier(comm)
                          : MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
    check_disagreement(comm, error, "is in MPI_Barrier");
}

static void counts(void) {
    MPI_Comm comm = new_comm();
    int values[3] = {0, 0, 77};
    const int error = MPI_Allreduce(MPI_IN_PLACE, values, 1 + world_rank(), MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(values[2], 77);
    if (with_team) {
        check_disagreement(comm, error, "MPI_Allreduce of 8 bytes");
    } else {
        CHECK(error_says(error, world_rank() == 0 ? "rank 1 sent 8 bytes" : "rank 0 sent 4 bytes"));
        CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
        MPI_Comm_free(&comm);
    }
}

static void operations(void) {
    MPI_Comm comm = new_comm();
    int value = 0;
    const int error =
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, world_rank() ? MPI_MIN : MPI_MAX, comm);
    check_disagreement(comm, error, "another operation");
}

// MPI forbids it, but programs do it, and other libraries give the right sums.
static void partly_in_place(void) {
    enum { COUNT = 100000 };
    MPI_Comm comm = new_comm();
    int* terms = allocate(COUNT, sizeof *terms);
    int* sums = allocate(COUNT, sizeof *sums);
    for (int index = 0; index < COUNT; index++) {
        terms[index] = sums[index] = index + world_rank();
    }
    const void* in = world_rank() == 0 ? MPI_IN_PLACE : terms;
    CHECK_EQUAL(MPI_Allreduce(in, sums, COUNT, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    for (int index = 0; index < COUNT; index++) {
        CHECK_EQUAL(sums[index], 2 * index + 1);
    }
    free(terms);
    free(sums);
    MPI_Comm_free(&comm);
}

// The same for receive counts that are only the room that there is.
static void room_to_spare(void) {
    MPI_Comm comm = new_comm();
    const int own = 5 + world_rank();
    const int spare = 100 + world_rank();
    int all[4] = {spare, spare, spare, spare};
    CHECK_EQUAL(MPI_Allgatherv(&own, 1, MPI_INT, all, (int[]){2, 2}, (int[]){0, 2}, MPI_INT, comm),
                MPI_SUCCESS);
    CHECK(all[0] == 5 && all[2] == 6);
    CHECK(all[1] == (with_team ? 100 : spare) && all[3] == (with_team ? 101 : spare));
    if (with_team) {
        const int error = MPI_Allgather(&own, 1, MPI_INT, all, 2, MPI_INT, comm);
        CHECK(error_says(error, "sends 4 bytes to each rank, but expects 8"));
    }
    MPI_Comm_free(&comm);
}

// Each rank takes its own block for the long one.
static void other_blocks(void) {
    MPI_Comm comm = new_comm();
    int all[5] = {0, 0, 0, 0, 77};
    const int sizes[2] = {2 - world_rank(), 1 + world_rank()};
    const int error =
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, all, sizes, (int[]){0, 2}, MPI_INT, comm);
    CHECK(error_says(error, with_team ? "with other counts" : "sent 8 bytes") && all[4] == 77);
    MPI_Comm_free(&comm);
}

// Only the receiver can tell, and the communicator lives on.
static void bcast_sizes(void) {
    MPI_Comm comm = new_comm();
    for (int room = 1; room <= 3; room += 2) {
        int values[3] = {world_rank() == 0 ? 5 : 0, world_rank() == 0 ? 6 : 0, 0};
        const int error = MPI_Bcast(values, world_rank() == 0 ? 2 : room, MPI_INT, 0, comm);
        if (world_rank() == 1) {
            CHECK_EQUAL(error_class(error), room == 1 ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER);
            CHECK(error_says(error, "sent 8 bytes") && values[1] == (room == 1 ? 0 : 6));
        }
        CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    }
    MPI_Comm_free(&comm);
}

// Each rank in turn has too little room, and the other too much. A team leaves long blocks to the
// algorithm.
static void scatter_sizes(void) {
    enum { LONG = 5000 };
    static int blocks[2 * LONG];
    static int own[LONG + 1];
    MPI_Comm comm = new_comm();
    for (int index = 0; index < 2 * LONG; index++) {
        blocks[index] = index;
    }
    for (int turn = 0; turn < 4; turn++) {
        const int count = turn < 2 ? 2 : LONG;
        const bool cramped = world_rank() == turn % 2;
        memset(own, -1, sizeof own);
        const int error = MPI_Scatter(blocks, count, MPI_INT, own, cramped ? count - 1 : count + 1,
                                      MPI_INT, 0, comm);
        CHECK_EQUAL(error_class(error), cramped ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK(own[0] == world_rank() * count && own[cramped ? count - 1 : count] == -1);
        CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    }
    MPI_Comm_free(&comm);
}

// The root of a pair would write into the other's buffer.
static void long_bcast_sizes(void) {
    enum { SENT = 1 << 18, ROOM = 2 * SENT };
    static char bytes[ROOM];
    MPI_Comm comm = new_comm();
    for (int turn = 0; turn < 4; turn++) {
        const int root = turn % 2;
        const int room = turn < 2 ? 1000 : ROOM;
        const bool sending = world_rank() == root;
        memset(bytes, sending, ROOM);
        const int error = MPI_Bcast(bytes, sending ? SENT : room, MPI_BYTE, root, comm);
        CHECK(sending ? error == MPI_SUCCESS : error_says(error, "sent 262144 bytes"));
        for (int index = 0; index < ROOM && !sending; index++) {
            CHECK_EQUAL(bytes[index], index < room && index < SENT);
        }
    }
    MPI_Comm_free(&comm);
}

// A rank that waits a second uses next to no CPU.
static void idle(void) {
    MPI_Comm comm = new_comm();
    const double before = cpu_seconds();
    sleep_seconds(world_rank() == 0 ? 1 : 0);
    CHECK_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    CHECK_BELOW(cpu_seconds() - before, 0.1);
    MPI_Comm_free(&comm);
}

static _Noreturn void death(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm comm = new_comm();
    if (world_rank() == 1) {
        (void)raise(SIGKILL);
    }
    check_loss(MPI_Barrier(comm), 1, NULL);
    end_as_survivor();
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"calls", calls},
                                         {"counts", counts},
                                         {"operations", operations},
                                         {"bcast-sizes", bcast_sizes},
                                         {"long-bcast-sizes", long_bcast_sizes},
                                         {"partly-in-place", partly_in_place},
                                         {"scatter-sizes", scatter_sizes},
                                         {"room-to-spare", room_to_spare},
                                         {"other-blocks", other_blocks},
                                         {"idle", idle}};
    if (argc > 1 && strcmp(argv[argc - 1], "without-team") == 0) {
        with_team = false;
        argc--;
    }
    if (argc > 1 && strcmp(argv[1], "death") == 0) {
        death();
    }
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
