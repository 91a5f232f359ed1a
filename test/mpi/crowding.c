// With more ranks than cores, small allreduces take microseconds and not scheduler time slices.
#include "support/check.h"

enum { ALLREDUCES = 10000 };

int main(void) {
    start(MPI_THREAD_SINGLE);
    const double before = cpu_seconds();
    for (long i = 0; i < ALLREDUCES; i++) {
        long sum = -1;
        MPI_Allreduce(&i, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        CHECK_EQUAL(sum, i * world_size());
    }
    // In CPU time, which other jobs on the machine do not stretch. Spinning costs 5 ms or more.
    CHECK_BELOW((cpu_seconds() - before) / ALLREDUCES, 400e-6);
    return finish();
}
