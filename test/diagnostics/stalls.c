// Programs that deadlock, each in its own way. test_stalls.py reads their reports and ends them.
#include <stdio.h>

#include "../mpi/support/check.h"

static char bytes[MIB];

static void receive(int source, int tag, MPI_Comm comm) {
    MPI_Recv(bytes, 1, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

// A report lists only the near misses that have come by then.
static void await_arrival(int source, int tag) {
    MPI_Probe(source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void tag(void) {
    if (world_rank() == 0) {
        await_arrival(1, 7);
        receive(1, 8, MPI_COMM_WORLD);
    } else {
        MPI_Send(bytes, 1, MPI_BYTE, 0, 7, MPI_COMM_WORLD);
    }
}

static void communicator(void) {
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &reversed);
    MPI_Comm_set_name(reversed, "solver");
    if (world_rank() == 0) {
        await_arrival(1, 5);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(bytes, 1, MPI_BYTE, 0, 5, reversed, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(bytes, MIB, MPI_BYTE, 0, 5, MPI_COMM_WORLD);
    }
}

static void source(void) {
    if (world_rank() == 0) {
        await_arrival(2, 3);
        MPI_Probe(1, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (world_rank() == 1) {
        MPI_Sendrecv(bytes, 1, MPI_BYTE, 2, 4, bytes + 1, 1, MPI_BYTE, MPI_ANY_SOURCE, 6,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        await_arrival(1, 4);
        MPI_Ssend(bytes, 1, MPI_BYTE, 0, 3, MPI_COMM_WORLD);
    }
}

// The first receive is pending too, but is not what the call waits for.
static void many(void) {
    MPI_Request requests[11];
    MPI_Status statuses[LENGTH(requests)];
    for (int i = 0; i < LENGTH(requests); i++) {
        MPI_Irecv(bytes + i, 1, MPI_BYTE, 0, i, MPI_COMM_WORLD, &requests[i]);
    }
    int indices[LENGTH(requests)];
    if (world_rank() == 0) {
        MPI_Waitall(LENGTH(requests) - 1, requests + 1, statuses);
    } else if (world_rank() == 1) {
        MPI_Waitany(2, requests + 1, indices, statuses);
    } else {
        MPI_Waitsome(2, requests + 1, &(int){0}, indices, statuses);
    }
}

static void miss_a_collective_after(int others) {
    for (int i = 0; i < others; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (world_rank() == 0) {
        MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else {
        MPI_Finalize();
    }
}

static void first_collective(void) { miss_a_collective_after(0); }
static void later_collective(void) { miss_a_collective_after(100); }

static void nonblocking_collective(void) {
    if (world_rank() == 0) {
        long sum = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

// Rank 1 begins neither of the two searches for a context id.
static void context_id(void) {
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_name(parent, "solver");
    if (world_rank() == 0) {
        MPI_Comm copies[2];
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[0], &request);
        MPI_Comm_dup(parent, &copies[1]);
    }
}

static MPI_Win make_window(void) {
    long* base = NULL;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_allocate(sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_set_name(win, "table");
    return win;
}

// Rank 2 never unlocks rank 0, and rank 1 wants the lock.
static void keep_lock(int kind) {
    MPI_Win win = make_window();
    if (world_rank() == 2) {
        MPI_Win_lock(kind, 0, 0, win);
        MPI_Put(bytes, 1, MPI_LONG, 0, 0, 1, MPI_LONG, win);
        MPI_Win_flush(0, win);
        tell(1, 0);
    } else if (world_rank() == 1) {
        hear(2);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Win_unlock(0, win);
    }
}

static void exclusive_lock(void) { keep_lock(MPI_LOCK_EXCLUSIVE); }
static void shared_lock(void) { keep_lock(MPI_LOCK_SHARED); }

static void active_target(void) {
    MPI_Win win = make_window();
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group last = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){2}, &last);
    if (world_rank() == 0) {
        MPI_Win_start(last, 0, win);
        MPI_Win_complete(win);
    } else if (world_rank() == 1) {
        MPI_Win_post(last, 0, win);
        MPI_Win_wait(win);
    } else {
        MPI_Win_fence(0, win);
    }
}

// No deadlock: rank 0 is only busy until it gets some input.
static void slow(void) {
    if (world_rank() == 0) {
        CHECK_EQUAL(getchar(), '\n');
        tell(1, 0);
    } else {
        hear(0);
    }
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"tag", tag},
                                         {"communicator", communicator},
                                         {"source", source},
                                         {"many", many},
                                         {"first-collective", first_collective},
                                         {"later-collective", later_collective},
                                         {"nonblocking-collective", nonblocking_collective},
                                         {"context-id", context_id},
                                         {"exclusive-lock", exclusive_lock},
                                         {"shared-lock", shared_lock},
                                         {"active-target", active_target},
                                         {"slow", slow}};
    return RUN_SCENARIOS(argc, argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, scenarios);
}
