// What a rank registers and pins, as the kernel counts it. It needs CAP_PERFMON.
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../mpi/support/threads.h"
#include "../mpi/support/window.h"

enum { LONG_MESSAGE = 32 * KIB, SENDS = 1000, THREADS = 4 };

// The number that follows the label, in the first line that starts with it.
static long number_in(const char* path, const char* label) {
    char line[256] = "";
    FILE* file = fopen(path, "re");
    CHECK(file != NULL);
    do {
        CHECK(fgets(line, sizeof line, file) != NULL);
    } while (strncmp(line, label, strlen(label)) != 0);
    (void)fclose(file);
    return strtol(line + strlen(label), NULL, 10);
}

static int probe = -1;

// Every driver pins a region with this function. Threads that start later are counted too.
static void count_registrations(void) {
    struct perf_event_attr event = {
        .type = number_in("/sys/bus/event_source/devices/kprobe/type", ""),
        .size = sizeof event,
        .kprobe_func = (uintptr_t) "ib_umem_get",
        .inherit = 1,
    };
    probe = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    CHECK(probe >= 0);
}

static long registrations(void) {
    uint64_t count = 0;
    CHECK_EQUAL(read(probe, &count, sizeof count), sizeof count);
    return (long)count;
}

static void pass_on(const Buffer* buffer, int times) {
    for (int i = 0; i < times; i++) {
        if (world_rank() == 0) {
            buffer_fill(buffer, i);
            MPI_Send_c(CONTENTS(*buffer), 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv_c(CONTENTS(*buffer), 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            buffer_check(buffer, buffer->size, i);
        }
    }
}

// Both buffers stay allocated, so the second is new to the cache of registrations.
static void one_buffer(void) {
    Buffer first = buffer_empty(LONG_MESSAGE, CONTIGUOUS);
    Buffer buffer = buffer_empty(LONG_MESSAGE, CONTIGUOUS);
    pass_on(&first, 10);  // The library registers its own pools when it first needs them.
    const long before = registrations();
    const long long_sends = read_counter("methane_net_rendezvous_messages");
    pass_on(&buffer, SENDS);
    const long made = registrations() - before;
    CHECK_BELOW(made, 3);
    // Copies would need none.
    CHECK(made > 0);
    CHECK_EQUAL(read_counter("methane_net_streamed_messages"), 0);
    CHECK_EQUAL(read_counter("methane_net_rendezvous_messages") - long_sends,
                world_rank() == 0 ? SENDS : 0);
    buffer_free(&first);
    buffer_free(&buffer);
}

static void check_pinned(void) {
    const double pinned_mib = (double)number_in("/proc/self/status", "VmPin:") / KIB;
    CHECK(pinned_mib > 0);
    CHECK_BELOW(pinned_mib, 64);
}

static void exchange(int index, MPI_Comm comm) {
    for (long size = 1; size <= MIB; size *= 32) {
        for (int sender = 0; sender < 2; sender++) {
            if (world_rank() == sender) {
                send_message(size, 1 - sender, index, comm);
            } else {
                receive_message(size, sender, index, comm);
            }
        }
    }
    check_pinned();
}

static void pinned(void) {
    Window window = window_open(ALLOCATED, MIB);
    const long value = 1 + world_rank();
    MPI_Win_fence(0, window.win);
    put_cell(&window, right_rank(), 0, &value);
    MPI_Win_fence(0, window.win);
    CHECK_EQUAL(window.cells[0], 1 + left_rank());
    in_threads(THREADS, exchange);
    check_pinned();
    window_close(&window);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"one-buffer", one_buffer},
        {"pinned", pinned},
    };
    if (argc == 1 || strcmp(argv[1], "one-buffer") == 0) {
        count_registrations();
    }
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
