// One-sided workloads. Rank 0 works on rank 1, which waits in the timing loop's collective, unless
// a workload says otherwise.
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { TARGET = 1, PAGE = 4096, SCATTER = 24 };

typedef enum { ALLOCATED, ON_MALLOC } Kind;

// A window of longs. All ranks count the steps, so the target knows what it must hold in the end.
typedef struct {
    const Trial* trial;
    Kind kind;
    MPI_Win win;
    long* cells;
    long* values;  // What an origin sends. Only the first changes from step to step.
    int count;     // Of the values.
    long steps;
} Window;

static Window window_open(const Trial* trial, Kind kind, int count, long cells) {
    // Whole pages, since some libraries misplace the puts to windows of odd sizes.
    const MPI_Aint size = (cells * (long)sizeof(long) / PAGE + 1) * PAGE;
    Window window = {trial, kind, MPI_WIN_NULL, NULL, allocate(count * sizeof(long)), count, 0};
    if (kind == ALLOCATED) {
        MPI_Win_allocate(size, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window.cells,
                         &window.win);
        memset(window.cells, 0, size);
    } else {
        window.cells = allocate(size);
        MPI_Win_create(window.cells, size, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                       &window.win);
    }
    for (int i = 0; i < count; i++) {
        window.values[i] = i;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void window_close(Window* window) {
    MPI_Win_free(&window->win);
    if (window->kind == ON_MALLOC) {
        free(window->cells);
    }
    free(window->values);
}

// Collective, after passive epochs. Returns whether this is the target, which may then load.
static bool settle(const Window* window) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window->trial->rank, 0, window->win);
    MPI_Win_unlock(window->trial->rank, window->win);
    return window->trial->rank == TARGET;
}

static void check_values(const Window* window, const long* cells, long stride) {
    for (int i = 0; i < window->count; i++) {
        require(cells[i * stride] == (i == 0 ? window->steps : i), "wrong data in the window");
    }
}

static double time_in_lock_all(Window* window, Steps* steps) {
    MPI_Win_lock_all(0, window->win);
    const double time = time_steps(window->trial, steps, window);
    MPI_Win_unlock_all(window->win);
    return time;
}

// Counts the steps. Returns the first that this rank has to take, which is none but on rank 0.
static long begin_steps(Window* window, long count) {
    window->steps += count;
    return window->steps + 1 - (window->trial->rank == 0 ? count : 0);
}

static void put_values(const Window* window, long step, int rank, MPI_Aint cell) {
    window->values[0] = step;
    MPI_Put(window->values, window->count, MPI_LONG, rank, cell, window->count, MPI_LONG,
            window->win);
}

static void put_and_flush(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        put_values(window, step, TARGET, 0);
        MPI_Win_flush(TARGET, window->win);
    }
}

static void lock_put_unlock(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window->win);
        put_values(window, step, TARGET, 0);
        MPI_Win_unlock(TARGET, window->win);
    }
}

static void scatter_and_flush(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        window->values[0] = step;
        for (long i = 0; i < window->count; i++) {
            MPI_Put(&window->values[i], 1, MPI_LONG, TARGET, i * SCATTER, 1, MPI_LONG, window->win);
        }
        MPI_Win_flush(TARGET, window->win);
    }
}

static void fetch_add_and_flush(void* state, long count) {
    Window* window = state;
    const long one = 1;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        long fetched = -1;
        MPI_Fetch_and_op(&one, &fetched, MPI_LONG, TARGET, 0, MPI_SUM, window->win);
        MPI_Win_flush(TARGET, window->win);
        require(fetched == step - 1, "wrong value fetched");
    }
}

// For steps that leave the values at the target, `stride` cells apart.
static double measure(const Trial* trial, Kind kind, Steps* steps, int count, long stride) {
    Window window = window_open(trial, kind, count, count * stride);
    const double time = steps == lock_put_unlock ? time_steps(trial, steps, &window)
                                                 : time_in_lock_all(&window, steps);
    if (settle(&window)) {
        check_values(&window, window.cells, stride);
    }
    window_close(&window);
    return time;
}

static void get_and_read(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        window->values[0] = 0;
        MPI_Get(window->values, window->count, MPI_LONG, TARGET, 0, window->count, MPI_LONG,
                window->win);
        MPI_Win_flush(TARGET, window->win);
        read_fresh(window->values, window->count, 1);
    }
}

double private_get(const Trial* trial) {
    Window window = window_open(trial, ON_MALLOC, longs_in(trial->size), longs_in(trial->size));
    write_fresh(window.cells, window.count, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double time = time_in_lock_all(&window, get_and_read);
    window_close(&window);
    return time;
}

// A patch is the first half of each of the window's rows. Its datatype serves for one call, as in
// Global Arrays.
static MPI_Datatype patch_type(int side) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(2, (int[]){side, 2 * side}, (int[]){side, side}, (int[]){0, 0},
                             MPI_ORDER_C, MPI_LONG, &type);
    MPI_Type_commit(&type);
    return type;
}

static long* patch_cell(const Window* window, long index) {
    return &window->cells[index + index / window->trial->size * window->trial->size];
}

static void get_patch(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        MPI_Datatype type = patch_type(window->trial->size);
        window->values[0] = 0;
        MPI_Get(window->values, window->count, MPI_LONG, TARGET, 0, 1, type, window->win);
        MPI_Type_free(&type);
        MPI_Win_flush(TARGET, window->win);
        read_fresh(window->values, window->count, 1);
    }
}

static void add_to_patch(void* state, long count) {
    Window* window = state;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        MPI_Datatype type = patch_type(window->trial->size);
        MPI_Accumulate(window->values, window->count, MPI_LONG, TARGET, 0, 1, type, MPI_SUM,
                       window->win);
        MPI_Type_free(&type);
        MPI_Win_flush(TARGET, window->win);
    }
}

static double time_patches(const Trial* trial, Steps* steps) {
    const int count = trial->size * trial->size;
    Window window = window_open(trial, ALLOCATED, count, 2L * count);
    for (long i = 0; i < count; i++) {
        *patch_cell(&window, i) = i + 1;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const double time = time_in_lock_all(&window, steps);
    const long sums = settle(&window) && steps == add_to_patch ? window.steps : 0;
    for (long i = 0; i < count; i++) {
        require(*patch_cell(&window, i) == i + 1 + sums * i, "wrong data in the window");
    }
    window_close(&window);
    return time;
}

double patch_get(const Trial* trial) { return time_patches(trial, get_patch); }
double patch_accumulate(const Trial* trial) { return time_patches(trial, add_to_patch); }

static void put_bytes_and_flush(void* state, long count) {
    Window* window = state;
    const int size = window->trial->size;
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        window->values[0] = step;
        MPI_Put(window->values, size, MPI_BYTE, TARGET, 0, size, MPI_BYTE, window->win);
        MPI_Win_flush(TARGET, window->win);
    }
}

// Less than a long goes as bytes.
static double measure_put(const Trial* trial, Kind kind) {
    if (trial->size >= (int)sizeof(long)) {
        return measure(trial, kind, put_and_flush, longs_in(trial->size), 1);
    }
    Window window = window_open(trial, kind, 1, 1);
    const double time = time_in_lock_all(&window, put_bytes_and_flush);
    long expected = 0;
    memcpy(&expected, &window.steps, trial->size);
    require(!settle(&window) || window.cells[0] == expected, "wrong data in the window");
    window_close(&window);
    return time;
}

double put(const Trial* trial) { return measure_put(trial, ALLOCATED); }

double private_put(const Trial* trial) { return measure_put(trial, ON_MALLOC); }

double locked_put(const Trial* trial) {
    return measure(trial, ALLOCATED, lock_put_unlock, longs_in(trial->size), 1);
}

double scattered_puts(const Trial* trial) {
    return measure(trial, ALLOCATED, scatter_and_flush, trial->size, SCATTER) / trial->size;
}

double private_scattered_puts(const Trial* trial) {
    return measure(trial, ON_MALLOC, scatter_and_flush, trial->size, SCATTER) / trial->size;
}

double fetch_and_add(const Trial* trial) {
    return measure(trial, ALLOCATED, fetch_add_and_flush, 1, 1);
}

double private_fetch_and_add(const Trial* trial) {
    return measure(trial, ON_MALLOC, fetch_add_and_flush, 1, 1);
}

static void accumulate_and_flush(void* state, long count) {
    Window* window = state;
    const Numbers terms = numbers_at(window->values, window->trial->size);
    for (long step = begin_steps(window, count); step <= window->steps; step++) {
        MPI_Accumulate(terms.at, terms.count, terms.type, TARGET, 0, terms.count, terms.type,
                       MPI_SUM, window->win);
        MPI_Win_flush(TARGET, window->win);
    }
}

// The cells and the values hold numbers here, not longs.
double accumulate(const Trial* trial) {
    Window window = window_open(trial, ALLOCATED, longs_in(trial->size), longs_in(trial->size));
    const Numbers terms = numbers_at(window.values, trial->size);
    for (int i = 0; i < terms.count; i++) {
        set_number(&terms, i, i + 1);
    }
    const double time = time_in_lock_all(&window, accumulate_and_flush);
    if (settle(&window)) {
        const Numbers sums = numbers_at(window.cells, trial->size);
        for (int i = 0; i < sums.count; i++) {
            check_sum(&sums, i, window.steps * (i + 1));
        }
    }
    window_close(&window);
    return time;
}

// Steps take turns between two places, so that one can be checked while the next is written.
static void put_and_fence(void* state, long count) {
    Window* window = state;
    const int right = (window->trial->rank + 1) % window->trial->ranks;
    while (count-- > 0) {
        const long step = ++window->steps;
        const long cell = step % 2 * window->count;
        put_values(window, step, right, cell);
        MPI_Win_fence(0, window->win);
        require(window->cells[cell] == step, "stale data in the window");
    }
}

double fenced_put(const Trial* trial) {
    const int count = longs_in(trial->size);
    Window window = window_open(trial, ALLOCATED, count, 2L * count);
    MPI_Win_fence(0, window.win);
    const double time = time_steps(trial, put_and_fence, &window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    check_values(&window, window.cells + window.steps % 2 * count, 1);
    window_close(&window);
    return time;
}

static void compute(double seconds) {
    const double end = read_clock(CLOCK_MONOTONIC) + seconds;
    while (read_clock(CLOCK_MONOTONIC) < end) {
    }
}

static double time_locked_fetch_and_add(Window* window) {
    const double start = read_clock(CLOCK_MONOTONIC);
    if (window->trial->rank == 0) {
        const long one = 1;
        long fetched = -1;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window->win);
        MPI_Fetch_and_op(&one, &fetched, MPI_LONG, TARGET, 0, MPI_SUM, window->win);
        MPI_Win_unlock(TARGET, window->win);
        require(fetched == window->steps, "wrong value fetched");
    }
    window->steps++;
    return 1e6 * (read_clock(CLOCK_MONOTONIC) - start);
}

// The origin gives the target a head start, to be sure that it has left the barrier.
double busy_target(const Trial* trial) {
    static const double head_start = 0.02;
    Window window = window_open(trial, ON_MALLOC, 1, 1);
    time_locked_fetch_and_add(&window);  // Pays for first contact.
    MPI_Barrier(MPI_COMM_WORLD);
    compute(head_start + (trial->rank == TARGET ? 1e-3 * trial->size : 0));
    const double time = time_locked_fetch_and_add(&window);
    if (settle(&window)) {
        check_values(&window, window.cells, 1);
    }
    window_close(&window);
    return time;
}
