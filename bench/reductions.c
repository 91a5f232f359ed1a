// The collectives that combine numbers, on any number of ranks. The first sum counts the steps and
// is checked in each. The others are checked after the last.
#include <limits.h>
#include <stdlib.h>

#include "bench.h"

typedef struct {
    const Trial* trial;
    Numbers terms;  // With `blocks` times as many as their count says.
    Numbers sums;
    int blocks;   // One, or one for each rank.
    int summed;   // How many ranks, from the first, contribute to this one's sums.
    int* counts;  // Of each rank's block.
    int root;
    bool has_sums;
} Reduction;

static void fill_terms(const Reduction* sum) {
    for (int i = 0; i < sum->blocks * sum->terms.count; i++) {
        set_number(&sum->terms, i, (long)i * (sum->trial->rank + 1));
    }
}

static Reduction reduction_open(const Trial* trial, int blocks) {
    const size_t room = longs_in(trial->size) * sizeof(long);
    const Reduction sum = {.trial = trial,
                           .terms = numbers_at(allocate(blocks * room), trial->size),
                           .sums = numbers_at(allocate(room), trial->size),
                           .blocks = blocks,
                           .summed = trial->ranks,
                           .counts = allocate(trial->ranks * sizeof(int)),
                           .has_sums = true};
    require(sum.terms.count <= INT_MAX / blocks, "the terms are too many for an int");
    for (int rank = 0; rank < trial->ranks; rank++) {
        sum.counts[rank] = sum.sums.count;
    }
    fill_terms(&sum);
    return sum;
}

static void reduction_close(const Reduction* sum) {
    const long first = (long)(sum->trial->rank % sum->blocks) * sum->sums.count;
    for (int i = 1; sum->has_sums && i < sum->sums.count; i++) {
        check_sum(&sum->sums, i, (first + i) * sum->summed * (sum->summed + 1) / 2);
    }
    free(sum->terms.at);
    free(sum->sums.at);
    free(sum->counts);
}

static double time_reduction(Reduction sum, Steps* steps) {
    const double time = time_steps(sum.trial, steps, &sum);
    reduction_close(&sum);
    return time;
}

#define SUM_OF(sum) (sum).terms.at, (sum).sums.at, (sum).sums.count, (sum).sums.type, MPI_SUM

static void reduce_in_turn(void* state, long count) {
    Reduction* turn = state;
    const Reduction sum = *turn;
    for (long step = 0; step < count; step++) {
        set_number(&sum.terms, 0, step);
        MPI_Reduce(SUM_OF(sum), turn->root, MPI_COMM_WORLD);
        if (turn->root == sum.trial->rank) {
            check_sum(&sum.sums, 0, step * sum.summed);
            turn->has_sums = true;
        }
        turn->root = next_root(turn->root, sum.trial);
    }
}

double reduce(const Trial* trial) {
    Reduction sum = reduction_open(trial, 1);
    sum.has_sums = false;
    return time_reduction(sum, reduce_in_turn);
}

static inline void repeat(const Reduction* state, long count, void (*call)(const Reduction*)) {
    const Reduction sum = *state;
    for (long step = 0; step < count; step++) {
        for (int block = 0; block < sum.blocks; block++) {
            set_number(&sum.terms, block * sum.terms.count, step);
        }
        call(&sum);
        if (sum.has_sums) {
            check_sum(&sum.sums, 0, step * sum.summed);
        }
    }
}

// Defines the steps `name` of a reduction `sum` without a root.
#define DEFINE_STEPS(name, ...)                                    \
    static void name##_once(const Reduction* sum) { __VA_ARGS__; } \
    static void name(void* state, long count) { repeat(state, count, name##_once); }

DEFINE_STEPS(allreduce_steps, MPI_Allreduce(SUM_OF(*sum), MPI_COMM_WORLD))
DEFINE_STEPS(scan_steps, MPI_Scan(SUM_OF(*sum), MPI_COMM_WORLD))
DEFINE_STEPS(exscan_steps, MPI_Exscan(SUM_OF(*sum), MPI_COMM_WORLD))
DEFINE_STEPS(reduce_scatter_block_steps, MPI_Reduce_scatter_block(SUM_OF(*sum), MPI_COMM_WORLD))
DEFINE_STEPS(reduce_scatter_steps, MPI_Reduce_scatter(sum->terms.at, sum->sums.at, sum->counts,
                                                      sum->sums.type, MPI_SUM, MPI_COMM_WORLD))

static void start_and_wait(const Reduction* sum) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(SUM_OF(*sum), MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void iallreduce_steps(void* state, long count) { repeat(state, count, start_and_wait); }

double allreduce(const Trial* trial) {
    return time_reduction(reduction_open(trial, 1), allreduce_steps);
}

double iallreduce(const Trial* trial) {
    return time_reduction(reduction_open(trial, 1), iallreduce_steps);
}

double reduce_scatter(const Trial* trial) {
    return time_reduction(reduction_open(trial, trial->ranks), reduce_scatter_steps);
}

double reduce_scatter_block(const Trial* trial) {
    return time_reduction(reduction_open(trial, trial->ranks), reduce_scatter_block_steps);
}

// Programs scan counts to find offsets, so the terms are longs.
static double time_scan(const Trial* trial, int summed, Steps* steps) {
    Reduction sum = reduction_open(trial, 1);
    if (sum.terms.type == MPI_DOUBLE) {
        sum.terms.type = sum.sums.type = MPI_LONG;
        fill_terms(&sum);
    }
    sum.summed = summed;
    sum.has_sums = summed > 0;
    return time_reduction(sum, steps);
}

double scan(const Trial* trial) { return time_scan(trial, trial->rank + 1, scan_steps); }

double exscan(const Trial* trial) { return time_scan(trial, trial->rank, exscan_steps); }

// The median over the steps, of the slowest rank's time. The first step is not counted.
typedef struct {
    Reduction sum;
    long step;
    MPI_Request request;
} PendingSum;

static void change_terms(void* state) {
    PendingSum* pending = state;
    set_number(&pending->sum.terms, 0, ++pending->step);
}

static void start_sum(void* state) {
    PendingSum* pending = state;
    MPI_Iallreduce(SUM_OF(pending->sum), MPI_COMM_WORLD, &pending->request);
}

static void finish_sum(void* state) { MPI_Wait(&((PendingSum*)state)->request, MPI_STATUS_IGNORE); }

static void check_first_sum(void* state) {
    const PendingSum* pending = state;
    check_sum(&pending->sum.sums, 0, pending->step * pending->sum.summed);
}

double iallreduce_asleep(const Trial* trial) {
    PendingSum pending = {reduction_open(trial, 1), 0, MPI_REQUEST_NULL};
    const double time = time_around_sleep(
        trial, (Overlap){change_terms, start_sum, finish_sum, check_first_sum}, &pending);
    reduction_close(&pending.sum);
    return time;
}

typedef struct {
    double value;
    int rank;
} Pair;

typedef struct {
    const Trial* trial;
    Pair* own;
    Pair* largest;
    int count;
} Search;

// In the first pair, the ranks take turns to have the largest value.
static void find_largest(void* state, long count) {
    const Search search = *(Search*)state;
    int winner = 0;
    for (long step = 0; step < count; step++) {
        search.own[0].value = (double)(step + (search.trial->rank == winner));
        MPI_Allreduce(search.own, search.largest, search.count, MPI_DOUBLE_INT, MPI_MAXLOC,
                      MPI_COMM_WORLD);
        require(search.largest[0].value == (double)(step + 1) && search.largest[0].rank == winner,
                "wrong maximum");
        winner = next_root(winner, search.trial);
    }
}

double allreduce_maxloc(const Trial* trial) {
    const int count = longs_in(trial->size);
    Search search = {trial, allocate(count * sizeof(Pair)), allocate(count * sizeof(Pair)), count};
    for (int i = 0; i < count; i++) {
        search.own[i] = (Pair){i + (i % trial->ranks == trial->rank), trial->rank};
    }
    const double time = time_steps(trial, find_largest, &search);
    for (int i = 1; i < count; i++) {
        require(search.largest[i].value == i + 1 && search.largest[i].rank == i % trial->ranks,
                "wrong maximum");
    }
    free(search.own);
    free(search.largest);
    return time;
}
