// What a library costs while it moves no data: start-up time, memory, and CPU in a wait.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

static double worst_of_ranks(double mine) {
    double worst = 0;
    MPI_Allreduce(&mine, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return worst;
}

double startup_time(const Trial* trial) {
    MPI_Barrier(MPI_COMM_WORLD);
    return worst_of_ranks(1e3 * (read_clock(CLOCK_MONOTONIC) - trial->started));
}

double startup_memory(const Trial* trial) {
    (void)trial;
    MPI_Barrier(MPI_COMM_WORLD);
    FILE* status = fopen("/proc/self/status", "re");
    require(status != NULL, "cannot open /proc/self/status");
    static const char field[] = "VmRSS:";
    char line[256];
    double kibibytes = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            kibibytes = strtod(line + strlen(field), NULL);
        }
    }
    (void)fclose(status);
    require(kibibytes > 0, "/proc/self/status gives no resident size");
    return worst_of_ranks(kibibytes / 1024);
}

double idle_cpu(const Trial* trial) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double wall = read_clock(CLOCK_MONOTONIC);
    const double cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    if (trial->rank == 0) {
        int value = 0;
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        require(value == trial->size, "wrong data received");
    } else if (trial->rank == 1) {
        const struct timespec delay = {trial->size / 1000, trial->size % 1000 * 1000000L};
        nanosleep(&delay, NULL);
        MPI_Send(&trial->size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    const double used = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    return 100 * used / (read_clock(CLOCK_MONOTONIC) - wall);
}
