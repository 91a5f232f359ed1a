// What windows cost in memory, descriptors and CPU. The first argument divides the counts, and the
// second may name one scenario.
#include <stdlib.h>

#include "../support/usage.h"
#include "../support/window.h"

static int divisor;

enum { SOURCE_CELLS = 1021 };

static void get_in_one_epoch(const Window* window) {
    const long gets = 2000000 / divisor;
    long* results = allocate(gets, sizeof(long));
    for (long i = 0; i < gets; i++) {
        results[i] = -1;  // Resident before the measurement.
    }
    for (int i = 0; i < SOURCE_CELLS; i++) {
        window->cells[i] = hash(world_rank(), i);
    }
    const double before = peak_resident_mib();
    MPI_Win_fence(0, window->win);
    for (long i = 0; i < gets; i++) {
        get_cell(window, right_rank(), 7 * i % SOURCE_CELLS, &results[i]);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    CHECK_MEMORY_BELOW(peak_resident_mib() - before, 64);
    for (long i = 0; i < gets; i++) {
        CHECK_EQUAL(results[i], hash(right_rank(), 7 * i % SOURCE_CELLS));
    }
    free(results);
}

// The two kinds take the same path across nodes.
static void long_epoch(void) {
    if (node_size() > 1) {
        ON_TWO_KINDS(get_in_one_epoch, SOURCE_CELLS * sizeof(long));
        return;
    }
    Window window = window_open(ALLOCATED, SOURCE_CELLS * sizeof(long));
    get_in_one_epoch(&window);
    window_close(&window);
}

static Kind kind_in_turn(int turn) { return kind_exists(turn % KINDS) ? turn % KINDS : ALLOCATED; }

static void use_and_close(Window* window, long value) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    put_cell(window, right_rank(), 0, &value);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    CHECK_EQUAL(window->cells[0], value);
    window_close(window);
}

// In a short run, communicators take most of the context ids first: they are quicker to make.
static void create_until_refused(void) {
    enum { ATTEMPTS = 40000 };
    const int taken = divisor == 1 ? 0 : 30000;
    MPI_Comm* communicators = allocate(taken + 1, sizeof(MPI_Comm));
    for (int i = 0; i < taken; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &communicators[i]);
    }
    Window* windows = allocate(ATTEMPTS, sizeof(Window));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int made = 0;
    while (made < ATTEMPTS &&
           agreed_class(window_try(&windows[made], MPI_COMM_WORLD, kind_in_turn(made), 64,
                                   MPI_INFO_NULL)) == MPI_SUCCESS) {
        made++;
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    describe("%d windows", made);
    CHECK(taken + made >= 32000 && made < ATTEMPTS);
    for (int i = 0; i < made; i++) {
        use_and_close(&windows[i], i + 1);
    }
    for (int i = 0; i < taken; i++) {
        MPI_Comm_free(&communicators[i]);
    }
    free(communicators);
    free(windows);
}

static void many_windows(void) {
    create_until_refused();
    const Usage before = usage();
    for (int cycle = 0; cycle < 20000 / divisor; cycle++) {
        Window window;
        window_try(&window, MPI_COMM_WORLD, kind_in_turn(cycle), 8 * KIB, MPI_INFO_NULL);
        use_and_close(&window, cycle + 1);
    }
    const Usage after = usage();
    CHECK_BELOW(after.descriptors - before.descriptors, 4);
    CHECK_BELOW(after.mappings - before.mappings, 32);
    CHECK_MEMORY_BELOW(after.resident_mib - before.resident_mib, 4);
}

// Rank 0 is late, and those who wait for it use next to no CPU. Spinning would use all of it.
static const double delay = 0.3;
static const double cpu_allowed = 0.06;

static double begin_wait(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double before = cpu_seconds();
    sleep_seconds(world_rank() == 0 ? delay : 0);
    return before;
}

static void wait_for_lock(const Window* window) {
    if (world_rank() == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    }
    const double before = begin_wait();
    if (world_rank() == 0) {
        window->cells[0] = 1;
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        CHECK_EQUAL(read_cell(window, 0, 0), 1);
    }
    MPI_Win_unlock(0, window->win);
    CHECK_BELOW(cpu_seconds() - before, cpu_allowed);
}

static void wait_in_fence(const char* blocking) {
    describe("fence, blocking_fence=%s", blocking);
    MPI_Info info = info_with("blocking_fence", blocking);
    Window window;
    window_try(&window, MPI_COMM_WORLD, ALLOCATED, sizeof(long), info);
    MPI_Info_free(&info);
    const long value = 7;
    MPI_Win_fence(0, window.win);
    const double before = begin_wait();
    put_cell(&window, right_rank(), 0, &value);
    MPI_Win_fence(0, window.win);
    CHECK_BELOW(cpu_seconds() - before, cpu_allowed);
    CHECK_EQUAL(window.cells[0], value);
    window_close(&window);
}

static void idle(void) {
    ON_TWO_KINDS(wait_for_lock, sizeof(long));
    wait_in_fence("false");
    wait_in_fence("true");
}

int main(int argc, char** argv) {
    // The long epoch comes first, since it measures by the peak of memory.
    static const Scenario scenarios[] = {
        {"long-epoch", long_epoch},
        {"idle", idle},
        {"many-windows", many_windows},
    };
    CHECK(argc > 1);
    divisor = (int)strtol(argv[1], NULL, 10);
    return RUN_SCENARIOS(argc - 1, argv + 1, MPI_THREAD_SINGLE, scenarios);
}
