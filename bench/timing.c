// The timing loop. It is bounded by time, because a step takes 100 ns in one library and 40 ms in
// another.
#include <stdlib.h>

#include "bench.h"

// A median needs a few batches, and they may take up to MAX_OVERRUN times the trial's seconds.
enum { BATCHES = 16, MIN_BATCHES = 3, MAX_BATCHES = 4 * BATCHES, MAX_OVERRUN = 5 };

double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sleep_for(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

CpuMeter cpu_meter_start(void) {
    return (CpuMeter){read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_PROCESS_CPUTIME_ID)};
}

double cpu_meter_read(const CpuMeter* meter) {
    const CpuMeter now = cpu_meter_start();
    return 100 * (now.cpu - meter->cpu) / (now.wall - meter->wall);
}

static int compare_doubles(const void* left, const void* right) {
    const double difference = *(const double*)left - *(const double*)right;
    return (difference > 0) - (difference < 0);
}

double median_of(double* samples, int count) {
    qsort(samples, count, sizeof samples[0], compare_doubles);
    return samples[count / 2];
}

// Pays for first contact. On a machine of few cores, Linux may also leave ranks that are not bound
// on one of them for the first 60 ms.
static void warm_up(const Trial* trial, Steps* steps, void* state) {
    static bool settled;
    const double end = read_clock(CLOCK_MONOTONIC) + (settled ? 0 : 0.06);
    for (int over = false; !over;) {
        steps(state, 1);
        const int own = read_clock(CLOCK_MONOTONIC) >= end;
        MPI_Allreduce(&own, &over, 1, MPI_INT, MPI_LAND, trial->timed);
    }
    settled = true;
}

double time_steps(const Trial* trial, Steps* steps, void* state) {
    warm_up(trial, steps, state);

    const double start = read_clock(CLOCK_MONOTONIC);
    double samples[MAX_BATCHES];
    int taken = 0;
    long count = 1;
    while (taken < MAX_BATCHES) {
        const double before = read_clock(CLOCK_MONOTONIC);
        steps(state, count);
        const double after = read_clock(CLOCK_MONOTONIC);

        // Every rank decides from the same two numbers, so they all stop together.
        const double mine[2] = {after - before, after - start};
        double slowest[2];
        MPI_Allreduce(mine, slowest, 2, MPI_DOUBLE, MPI_MAX, trial->timed);
        if (slowest[0] < trial->seconds / (2 * BATCHES)) {
            count *= 2;  // Too short to trust: this was warm-up.
            taken = 0;
            continue;
        }
        samples[taken++] = slowest[0] / (double)count;
        if (slowest[1] >= trial->seconds * (taken < MIN_BATCHES ? MAX_OVERRUN : 1)) {
            break;
        }
    }
    return 1e6 * median_of(samples, taken);
}

double time_around_sleep(const Trial* trial, Overlap operation, void* state) {
    enum { ASLEEP_MS = 30, MIN_STEPS = 3, MAX_STEPS = 100 };
    double inside[1 + MAX_STEPS];
    int step = 0;
    for (; step <= MAX_STEPS && (step <= MIN_STEPS || step * ASLEEP_MS < 1e3 * trial->seconds);
         step++) {
        operation.prepare(state);
        MPI_Barrier(MPI_COMM_WORLD);
        double own = -read_clock(CLOCK_MONOTONIC);
        operation.start(state);
        own += read_clock(CLOCK_MONOTONIC);
        sleep_for(ASLEEP_MS);
        own -= read_clock(CLOCK_MONOTONIC);
        operation.finish(state);
        own += read_clock(CLOCK_MONOTONIC);
        operation.check(state);
        MPI_Allreduce(&own, &inside[step], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    return 1e6 * median_of(inside + 1, step - 1);
}
