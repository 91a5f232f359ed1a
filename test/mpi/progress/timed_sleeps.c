// On a provider without a descriptor, rank 1 never asks for a sleep of over a tenth of the pause so
// far, and its sleeps do not keep interrupting other ranks. A slow machine only lengthens the
// pauses.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../support/window.h"

static const double min_sleep = 10e-6;
static const double max_sleep = 4e-3;

static _Thread_local double waiting_since;
static _Atomic(volatile double*) put_at;  // In the window.
static atomic_int wait_sleeps;
static atomic_int thread_sleeps;
static atomic_int fences;

static void check_sleep(const struct timespec* timeout, double pause) {
    const double length = (double)timeout->tv_sec + 1e-9 * (double)timeout->tv_nsec;
    const double allowed = pause / 10 > min_sleep ? pause / 10 : min_sleep;
    CHECK_BELOW(length, 1e-9 + (allowed < max_sleep ? allowed : max_sleep));
}

static bool in_progress_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "methane") == 0;
}

// The library gets these two in the place of the C library's.
int ppoll(struct pollfd* fds, nfds_t nfds, const struct timespec* timeout, const sigset_t* ss) {
    const volatile double* since = put_at;
    if (waiting_since != 0) {
        check_sleep(timeout, wall_seconds() - waiting_since);
        ++wait_sleeps;
    } else if (since != NULL && *since != 0 && in_progress_thread()) {
        check_sleep(timeout, wall_seconds() - *since);
        CHECK_BELOW(prctl(PR_GET_TIMERSLACK), 1e9 * min_sleep / 2);
        ++thread_sleeps;
    }
    return ((__typeof__(ppoll)*)dlsym(RTLD_NEXT, "ppoll"))(fds, nfds, timeout, ss);
}

// It reads more arguments than most callers pass.
__attribute__((no_sanitize_address)) long syscall(long sysno, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, sysno);
    for (int i = 0; i < LENGTH(words); ++i) {
        words[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    fences += sysno == SYS_membarrier && (int)words[0] == MEMBARRIER_CMD_GLOBAL_EXPEDITED;
    return ((__typeof__(syscall)*)dlsym(RTLD_NEXT, "syscall"))(sysno, words[0], words[1], words[2],
                                                               words[3], words[4], words[5]);
}

// The waiting thread and the progress thread may each need a fence for their first sleep.
static void wait_for_a_message(void) {
    describe("a wait");
    if (world_rank() == 0) {
        hear(1);
        sleep_seconds(0.5);
        tell(1, 0);
        return;
    }
    tell(0, 0);
    const int before = fences;
    const int slack = prctl(PR_GET_TIMERSLACK);
    waiting_since = wall_seconds();
    hear(0);
    CHECK_BELOW(fences - before, 3);
    waiting_since = 0;
    CHECK_EQUAL(prctl(PR_GET_TIMERSLACK), slack);
}

static void compute_beside_a_put(const Window* window) {
    if (world_rank() == 0) {
        hear(1);
        sleep_seconds(0.1);  // The target's thread has its longest sleeps by then.
        MPI_Win_lock(MPI_LOCK_SHARED, 1, MPI_MODE_NOCHECK, window->win);
        const double now = wall_seconds();
        MPI_Put(&now, 1, MPI_DOUBLE, CELL_AT(window, 1, 0), 1, MPI_DOUBLE, window->win);
        MPI_Win_unlock(1, window->win);
        return;
    }
    const int before = fences;
    put_at = window->memory;
    tell(0, 0);
    while (thread_sleeps < 120) {
        sleep_seconds(0.01);
    }
    put_at = NULL;
    CHECK_BELOW(fences - before, 3);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    Window window = window_open(ALLOCATED, sizeof(double));
    // A rank that has been held up may find its message there already.
    for (int enough = 0; !enough;) {
        wait_for_a_message();
        enough = wait_sleeps >= 20;
        MPI_Bcast(&enough, 1, MPI_INT, 1, MPI_COMM_WORLD);
    }
    compute_beside_a_put(&window);
    window_close(&window);
    return finish();
}
