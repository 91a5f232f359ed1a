// Communicators that are made at the same time, by threads or by MPI_Comm_idup.
// Usage: comm_races [SCENARIO], on an even number of ranks.
#include <stdlib.h>

#include "../support/threads.h"

enum { THREADS = 3, ROUNDS = 20, MAX_COMMUNICATORS = 32768 };

// Communicators that share an id would mix their marks. Frees the communicator.
static void check_private(MPI_Comm comm, int mark) {
    int inter = 0;
    int peers = 0;
    int sum = 0;
    MPI_Comm_test_inter(comm, &inter);
    inter ? MPI_Comm_remote_size(comm, &peers) : MPI_Comm_size(comm, &peers);
    MPI_Allreduce(&mark, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, (long)mark * peers);
    MPI_Comm_free(&comm);
}

// Between the even and the odd ranks, in an order that depends on the thread.
static MPI_Comm join_halves(int index, MPI_Comm comm, MPI_Comm bridge) {
    const int leader = index % 2 == 0 ? 0 : world_size() - 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_split(comm, world_rank() % 2, index == 2 ? world_rank() % 3 : 0, &half);
    MPI_Group halves = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(half, &halves);
    MPI_Comm_group(comm, &world);
    int own_leader = 0;
    MPI_Group_translate_ranks(world, 1, (int[]){leader + world_rank() % 2}, halves, &own_leader);
    MPI_Intercomm_create(half, own_leader, bridge, leader + 1 - world_rank() % 2, index, &inter);
    MPI_Group_free(&halves);
    MPI_Group_free(&world);
    MPI_Comm_free(&half);
    return inter;
}

static void merge_in_thread(int index, MPI_Comm comm) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm inter = join_halves(index, comm, comm);
        MPI_Comm merged = MPI_COMM_NULL;
        MPI_Intercomm_merge(inter, (world_rank() + index) % 2, &merged);
        check_private(merged, index);
        check_private(inter, index);
    }
}

static void merges(void) { in_threads(THREADS, merge_in_thread); }

// Only their tags keep the threads apart.
static void bridge_in_thread(int index, MPI_Comm comm) {
    for (int round = 0; round < ROUNDS; round++) {
        check_private(join_halves(index, comm, MPI_COMM_WORLD), index);
    }
}

static void one_bridge(void) { in_threads(THREADS, bridge_in_thread); }

static void duplicate_in_thread(int index, MPI_Comm comm) {
    MPI_Comm inter = join_halves(index, comm, comm);
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm copies[5];
        MPI_Request requests[3];
        MPI_Comm_idup(comm, &copies[0], &requests[0]);
        MPI_Comm_idup(inter, &copies[1], &requests[1]);
        MPI_Comm_idup(comm, &copies[2], &requests[2]);
        MPI_Comm_dup(inter, &copies[3]);
        MPI_Comm_create_group(MPI_COMM_WORLD, world, index, &copies[4]);
        for (int i = 0; i < LENGTH(requests); i++) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        }
        for (int i = 0; i < LENGTH(copies); i++) {
            check_private(copies[i], index * LENGTH(copies) + i);
        }
    }
    MPI_Group_free(&world);
    MPI_Comm_free(&inter);
}

static void duplicates(void) { in_threads(THREADS, duplicate_in_thread); }

// Each thread waits for its duplicates in the progress engine, where another may finish them.
static void idup_in_thread(int index, MPI_Comm comm) {
    for (int round = 0; round < 5 * ROUNDS; round++) {
        MPI_Comm copies[4];
        MPI_Request requests[LENGTH(copies)];
        MPI_Status statuses[LENGTH(copies)];
        for (int i = 0; i < LENGTH(copies); i++) {
            MPI_Comm_idup(comm, &copies[i], &requests[i]);
        }
        MPI_Waitall(LENGTH(copies), requests, statuses);
        for (int i = 0; i < LENGTH(copies); i++) {
            check_private(copies[i], index * LENGTH(copies) + i);
        }
    }
}

static void only_idup(void) { in_threads(THREADS, idup_in_thread); }

// The odd ranks begin with the last parent, so that their first choices all collide.
static void duplicate_crosswise(const MPI_Comm* parents, int count) {
    MPI_Comm* copies = allocate(count, sizeof(MPI_Comm));
    MPI_Request* requests = allocate(count, sizeof(MPI_Request));
    for (int step = 0; step < count; step++) {
        const int i = world_rank() % 2 == 0 ? step : count - 1 - step;
        MPI_Comm_idup(parents[i], &copies[i], &requests[i]);
    }
    for (int i = 0; i < count; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < count; i++) {
        check_private(copies[i], i);
    }
    free(copies);
    free(requests);
}

// With plenty of ids, and then with exactly as many as are needed.
static void crosswise(void) {
    enum { PARENTS = 12 };
    static MPI_Comm held[MAX_COMMUNICATORS];
    int count = 0;
    while (count < PARENTS) {
        MPI_Comm_dup(MPI_COMM_WORLD, &held[count++]);
    }
    duplicate_crosswise(held, PARENTS);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (MPI_Comm_dup(MPI_COMM_SELF, &held[count]) == MPI_SUCCESS) {
        count++;
    }
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < PARENTS; i++) {
        MPI_Comm_free(&held[--count]);
    }
    duplicate_crosswise(held, PARENTS);
    while (count > 0) {
        MPI_Comm_free(&held[--count]);
    }
}

// A duplicate that one rank has not yet begun must not hold up another communicator.
static void overtaking(void) {
    enum { PAST_THE_FIRST_IDS = 70 };
    MPI_Comm held[PAST_THE_FIRST_IDS];
    for (int i = 0; i < LENGTH(held); i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &held[i]);
    }
    MPI_Comm early = MPI_COMM_NULL;
    MPI_Comm late = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank() != 0) {
        MPI_Comm_idup(held[0], &early, &request);
    }
    MPI_Comm_dup(held[1], &late);
    if (world_rank() == 0) {
        MPI_Comm_idup(held[0], &early, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_private(early, 1);
    check_private(late, 2);
    for (int i = 0; i < LENGTH(held); i++) {
        MPI_Comm_free(&held[i]);
    }
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"merges", merges},         {"one-bridge", one_bridge},
                                         {"duplicates", duplicates}, {"only-idup", only_idup},
                                         {"crosswise", crosswise},   {"overtaking", overtaking}};
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
