// What a library costs while it moves no data: start-up time, memory, and CPU in a wait.
#include <malloc.h>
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

// Reads a line such as "VmRSS: 6144 kB".
static double read_mebibytes(const char* path, const char* field) {
    FILE* file = fopen(path, "re");
    require(file != NULL, "cannot open a file in /proc/self");
    char line[256];
    double kibibytes = -1;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            kibibytes = strtod(line + strlen(field), NULL);
        }
    }
    (void)fclose(file);
    require(kibibytes >= 0, "/proc/self does not give the memory in use");
    return kibibytes / 1024;
}

double startup_memory(const Trial* trial) {
    (void)trial;
    MPI_Barrier(MPI_COMM_WORLD);
    return worst_of_ranks(read_mebibytes("/proc/self/status", "VmRSS:"));
}

// All that is not a file's pages, with each shared page divided among the ranks that map it. That
// is more than the device holds, by MPICH's and the C library's own data.
double memory_after_alltoall(const Trial* trial) {
    static const char totals[] = "/proc/self/smaps_rollup";
    exchange_with_all(trial);
    MPI_Barrier(MPI_COMM_WORLD);
    malloc_trim(0);  // The benchmark's own buffers.
    return worst_of_ranks(read_mebibytes(totals, "Pss_Anon:") +
                          read_mebibytes(totals, "Pss_Shmem:"));
}

double idle_cpu(const Trial* trial) {
    MPI_Barrier(MPI_COMM_WORLD);
    const CpuMeter meter = cpu_meter_start();
    if (trial->rank == 0) {
        int value = 0;
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        require(value == trial->size, "wrong data received");
    } else if (trial->rank == 1) {
        sleep_for(trial->size);
        MPI_Send(&trial->size, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    return cpu_meter_read(&meter);
}
