// The barrier and the broadcast, on any number of ranks.
#include "bench.h"

static void wait_for_all(void* state, long count) {
    (void)state;
    for (long step = 0; step < count; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// The ranks share a machine, and so a clock.
static void check_that_barrier_waits(const Trial* trial, int latecomer) {
    if (trial->rank == latecomer) {
        sleep_for(2);
    }
    double entered = read_clock(CLOCK_MONOTONIC);
    MPI_Barrier(MPI_COMM_WORLD);
    const double left = read_clock(CLOCK_MONOTONIC);
    MPI_Bcast(&entered, 1, MPI_DOUBLE, latecomer, MPI_COMM_WORLD);
    require(left >= entered, "a barrier was left before all had entered it");
}

double barrier(const Trial* trial) {
    const double time = time_steps(trial, wait_for_all, NULL);
    check_that_barrier_waits(trial, 0);
    check_that_barrier_waits(trial, trial->ranks - 1);
    return time;
}

typedef struct {
    const Trial* trial;
    Mailbox box;
    int root;
} Broadcast;

static void broadcast_in_turn(void* state, long count) {
    Broadcast* turn = state;
    const Mailbox box = turn->box;
    for (long step = 0; step < count; step++) {
        unsigned char* bytes = turn->root == turn->trial->rank ? box.outgoing : box.incoming;
        box.outgoing[0] = (unsigned char)step;
        MPI_Bcast(bytes, box.size, MPI_BYTE, turn->root, MPI_COMM_WORLD);
        require(bytes[0] == (unsigned char)step, "stale broadcast received");
        turn->root = next_root(turn->root, turn->trial);
    }
}

double broadcast(const Trial* trial) {
    Broadcast turn = {trial, mailbox_open(trial->rank, trial->size, 0), 0};
    const double time = time_steps(trial, broadcast_in_turn, &turn);
    const int last = (turn.root + trial->ranks - 1) % trial->ranks;
    mailbox_close(&turn.box, last != trial->rank ? last : (last + trial->ranks - 1) % trial->ranks);
    return time;
}
