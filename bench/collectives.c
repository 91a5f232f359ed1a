// Collective workloads, on any number of ranks. The root moves on with each step, as in the Intel
// MPI Benchmarks: a fixed one could run ahead, and the figure would be that of a stream.
#include <stdlib.h>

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

static int next_root(int root, const Trial* trial) {
    return root + 1 == trial->ranks ? 0 : root + 1;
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

typedef struct {
    const Trial* trial;
    Numbers terms;
    Numbers sums;
    int root;
    bool has_sums;
} Reduction;

static void reduce_in_turn(void* state, long count) {
    Reduction* turn = state;
    const Reduction sum = *turn;
    for (long step = 0; step < count; step++) {
        set_number(&sum.terms, 0, step);
        MPI_Reduce(sum.terms.at, sum.sums.at, sum.terms.count, sum.terms.type, MPI_SUM, turn->root,
                   MPI_COMM_WORLD);
        if (turn->root == sum.trial->rank) {
            check_sum(&sum.sums, 0, step * sum.trial->ranks);
            turn->has_sums = true;
        }
        turn->root = next_root(turn->root, sum.trial);
    }
}

static void reduce_to_all(void* state, long count) {
    const Reduction sum = *(Reduction*)state;
    for (long step = 0; step < count; step++) {
        set_number(&sum.terms, 0, step);
        MPI_Allreduce(sum.terms.at, sum.sums.at, sum.terms.count, sum.terms.type, MPI_SUM,
                      MPI_COMM_WORLD);
        check_sum(&sum.sums, 0, step * sum.trial->ranks);
    }
    ((Reduction*)state)->has_sums = true;
}

static double time_reduction(const Trial* trial, Steps* steps) {
    const size_t room = longs_in(trial->size) * sizeof(long);
    Reduction sum = {trial, numbers_at(allocate(room), trial->size),
                     numbers_at(allocate(room), trial->size), 0, false};
    for (int i = 0; i < sum.terms.count; i++) {
        set_number(&sum.terms, i, (long)i * (trial->rank + 1));
    }
    const double time = time_steps(trial, steps, &sum);
    for (int i = 1; sum.has_sums && i < sum.sums.count; i++) {
        check_sum(&sum.sums, i, (long)i * trial->ranks * (trial->ranks + 1) / 2);
    }
    free(sum.terms.at);
    free(sum.sums.at);
    return time;
}

double reduce(const Trial* trial) { return time_reduction(trial, reduce_in_turn); }

double allreduce(const Trial* trial) { return time_reduction(trial, reduce_to_all); }

// Each rank receives a block from each. A block's tag is its place in the sender's buffer.
typedef struct {
    const Trial* trial;
    unsigned char* outgoing;
    unsigned char* incoming;
    int blocks;  // Outgoing ones: one for all ranks, or one for each.
} Exchange;

static Exchange exchange_open(const Trial* trial, int blocks) {
    const size_t size = trial->size;
    const Exchange exchange = {trial, allocate(blocks * size), allocate(trial->ranks * size),
                               blocks};
    for (int block = 0; block < blocks; block++) {
        fill_bytes(exchange.outgoing + block * size, trial->size, trial->rank, block);
    }
    return exchange;
}

static void exchange_close(const Exchange* exchange) {
    const Trial* trial = exchange->trial;
    for (int sender = 0; sender < trial->ranks; sender++) {
        check_bytes(exchange->incoming + (size_t)sender * trial->size, trial->size, sender,
                    trial->rank % exchange->blocks);
    }
    free(exchange->outgoing);
    free(exchange->incoming);
}

static void exchange_blocks(void* state, long count) {
    const Exchange exchange = *(Exchange*)state;
    const int size = exchange.trial->size;
    for (long step = 0; step < count; step++) {
        for (long block = 0; block < exchange.blocks; block++) {
            exchange.outgoing[block * size] = (unsigned char)(step + exchange.trial->rank);
        }
        (exchange.blocks == 1 ? MPI_Allgather : MPI_Alltoall)(
            exchange.outgoing, size, MPI_BYTE, exchange.incoming, size, MPI_BYTE, MPI_COMM_WORLD);
        for (long sender = 0; sender < exchange.trial->ranks; sender++) {
            require(exchange.incoming[sender * size] == (unsigned char)(step + sender),
                    "stale block received");
        }
    }
}

static double time_exchange(const Trial* trial, int blocks) {
    Exchange exchange = exchange_open(trial, blocks);
    const double time = time_steps(trial, exchange_blocks, &exchange);
    exchange_close(&exchange);
    return time;
}

double allgather(const Trial* trial) { return time_exchange(trial, 1); }

double alltoall(const Trial* trial) { return time_exchange(trial, trial->ranks); }

void exchange_with_all(const Trial* trial) {
    Exchange exchange = exchange_open(trial, trial->ranks);
    exchange_blocks(&exchange, 1);
    exchange_close(&exchange);
}
