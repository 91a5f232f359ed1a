// Collectives that fail, and whose errors must name the cause.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "../support/forms.h"

static MPI_Comm returning_errors(MPI_Comm comm) {
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

static MPI_Comm copy_of_world(void) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return returning_errors(comm);
}

// The last rank sends too much.
static void truncated_message(void) {
    MPI_Comm comm = copy_of_world();
    int* counts = allocate(world_size(), sizeof(int));
    int* places = allocate(world_size(), sizeof(int));
    int* all = allocate(world_size(), sizeof(int));
    for (int rank = 0; rank < world_size(); rank++) {
        counts[rank] = 1;
        places[rank] = rank;
    }
    const int error = COLLECTIVE(Gatherv, gatherv, counts, world_rank() == world_size() - 1 ? 2 : 1,
                                 MPI_INT, all, counts, places, MPI_INT, 0, comm);
    CHECK(world_rank() == 0 ? error_says(error, "sent 8 bytes") : error == MPI_SUCCESS);
    free(all);
    free(places);
    free(counts);
    MPI_Comm_free(&comm);
}

// Rank 0 gives too much, and every later rank needs what rank 1 passes on.
static void failure_elsewhere(void) {
    MPI_Comm comm = copy_of_world();
    int values[2] = {0};
    const int error = COLLECTIVE(Scan, scan, MPI_IN_PLACE, values, world_rank() == 0 ? 2 : 1,
                                 MPI_INT, MPI_SUM, comm);
    CHECK(world_rank() == 0 ? error == MPI_SUCCESS
                            : error_says(error, world_rank() == 1 ? "rank 0 sent 8 bytes"
                                                                  : "has failed on another rank"));
    MPI_Comm_free(&comm);
}

// Every rank gets an error, even one whose own messages are right.
static void wrong_size_among_many(void) {
    MPI_Comm comm = copy_of_world();
    int values[2] = {0};
    const int error = COLLECTIVE(Allreduce, allreduce, MPI_IN_PLACE, values,
                                 world_rank() == 1 ? 1 : 2, MPI_INT, MPI_SUM, comm);
    CHECK(error_says(error, "bytes, but this rank expects") ||
          error_says(error, "has failed on another rank"));
    MPI_Comm_free(&comm);
}

// Only rank 1 can see the mistake. The later ranks wait for it, and must be told.
static void other_collective(void) {
    if (current_form == AS_PERSISTENT) {
        return;
    }
    MPI_Comm comm = copy_of_world();
    int value = 0;
    if (world_rank() == 0) {
        CHECK_EQUAL(COLLECTIVE(Exscan, exscan, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm),
                    MPI_SUCCESS);
    } else {
        const int error = COLLECTIVE(Scan, scan, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
        CHECK(error_says(error, world_rank() == 1
                                    ? "is in MPI_Scan of 4 bytes, but rank 0 is in MPI_Exscan"
                                    : "collectives have failed, because of rank 0"));
    }
    CHECK(error_says(COLLECTIVE(Barrier, barrier, comm), "collectives have failed"));
    MPI_Comm_free(&comm);
}

static void negative_counts(void) {
    MPI_Comm comm = copy_of_world();
    const int in = 0;
    int out = 0;
    const int errors[] = {
        COLLECTIVE(Allreduce, allreduce, &in, &out, -1, MPI_INT, MPI_SUM, comm),
        COLLECTIVE(Reduce, reduce, &in, &out, -1, MPI_INT, MPI_SUM, 0, comm),
        COLLECTIVE(Scan, scan, &in, &out, -1, MPI_INT, MPI_SUM, comm),
        COLLECTIVE(Exscan, exscan, &in, &out, -1, MPI_INT, MPI_SUM, comm),
        COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, &in, &out, -1, MPI_INT, MPI_SUM,
                   comm),
    };
    for (int call = 0; call < LENGTH(errors); call++) {
        describe("call %d in form %d", call, current_form);
        CHECK_EQUAL(error_class(errors[call]), MPI_ERR_COUNT);
    }
    MPI_Comm_free(&comm);
}

static void wrong_communicators(void) {
    MPI_Comm comm = copy_of_world();
    const int in = 0;
    int out = 0;
    CHECK_EQUAL(error_class(COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, &in, NULL, NULL,
                                       MPI_INT, &out, NULL, NULL, MPI_INT, comm)),
                MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&comm);
    comm = returning_errors(join_groups(1));
    CHECK_EQUAL(error_class(COLLECTIVE(Scan, scan, &in, &out, 1, MPI_INT, MPI_SUM, comm)),
                MPI_ERR_COMM);
    CHECK_EQUAL(error_class(COLLECTIVE(Exscan, exscan, &in, &out, 1, MPI_INT, MPI_SUM, comm)),
                MPI_ERR_COMM);
    MPI_Comm_free(&comm);
}

// Of two ranks, the second dies.
static void lose_member(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm comm = copy_of_world();
    if (world_rank() == 1) {
        hear(0);
        (void)raise(SIGKILL);
    }
    tell(1, 0);
    for (current_form = AS_BLOCKING; current_form <= AS_PERSISTENT; current_form++) {
        int value = 0;
        check_loss(COLLECTIVE(Bcast, bcast, &value, 1, MPI_INT, 1, comm), 1, NULL);
    }
    end_as_survivor();
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "loss") == 0) {
        lose_member();
    }
    const Scenario scenarios[] = {
        {"truncated", truncated_message}, {"elsewhere", failure_elsewhere},
        {"size", wrong_size_among_many},  {"other", other_collective},
        {"counts", negative_counts},      {"communicators", wrong_communicators},
    };
    return RUN_IN_EACH_FORM(argc, argv, scenarios);
}
