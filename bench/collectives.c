// Collective workloads, on any number of ranks.
#include <stdlib.h>

#include "bench.h"

// All terms are whole numbers, so a sum is exact in any order.
typedef struct {
    double* terms;
    double* sums;
    int elements;
    int ranks;
} Reduction;

static void reduce(void* state, long count) {
    const Reduction sum = *(Reduction*)state;
    for (long step = 0; step < count; step++) {
        sum.terms[0] = (double)step;
        MPI_Allreduce(sum.terms, sum.sums, sum.elements, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        require(sum.sums[0] == (double)step * sum.ranks, "wrong sum");
    }
}

double allreduce(const Trial* trial) {
    const int elements = (trial->size - 1) / (int)sizeof(double) + 1;
    Reduction sum = {allocate(elements * sizeof(double)), allocate(elements * sizeof(double)),
                     elements, trial->ranks};
    for (int i = 0; i < elements; i++) {
        sum.terms[i] = (double)i * (trial->rank + 1);
    }
    const double time = time_steps(trial, reduce, &sum);
    for (int i = 1; i < elements; i++) {
        require(sum.sums[i] == (double)i * trial->ranks * (trial->ranks + 1) / 2, "wrong sum");
    }
    free(sum.terms);
    free(sum.sums);
    return time;
}
