// Threads, communicators and windows on ranks that cannot all have an endpoint for each.
#include <stdatomic.h>

#include "../support/threads.h"
#include "../support/traffic.h"
#include "../support/window.h"

enum { COMMS = 4 };

// Only the communicator tells these apart. They are received in the opposite order.
static void long_messages(void) {
    MPI_Comm comms[COMMS];
    Buffer buffers[COMMS];
    MPI_Request requests[COMMS];
    MPI_Status statuses[COMMS];
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        buffers[i] = buffer_filled(MIB, CONTIGUOUS, i);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COMMS; i++) {
            MPI_Isend_c(CONTENTS(buffers[i]), right_rank(), i, comms[i], &requests[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = COMMS - 1; i >= 0; i--) {
            receive_message(MIB, left_rank(), i, comms[i]);
        }
        MPI_Waitall(COMMS, requests, statuses);
    }
    for (int i = 0; i < COMMS; i++) {
        buffer_free(&buffers[i]);
        MPI_Comm_free(&comms[i]);
    }
}

static void send_or_count(int index, MPI_Comm comm) {
    enum { TURNS = 20 };
    if (index % 2 == 0) {
        random_traffic(comm, index, 1);
        return;
    }
    Window window;
    const long one = 1;
    CHECK_EQUAL(window_try(&window, comm, ALLOCATED, sizeof one, MPI_INFO_NULL), MPI_SUCCESS);
    window.cells[0] = 0;
    MPI_Win_fence(0, window.win);
    for (int turn = 0; turn < TURNS; turn++) {
        add_to_cell(&window, turn % 2 == 0 ? left_rank() : right_rank(), 0, &one);
        MPI_Win_fence(0, window.win);
    }
    CHECK_EQUAL(window.cells[0], TURNS);
    window_close(&window);
}

static void threads(void) { in_threads(COMMS + 1, send_or_count); }

// If the target woke only for its periodic rounds, this would outlast the job's time limit.
static void target_outside_mpi(void) {
    enum { TURNS = 150 };
    Window window = window_open(ALLOCATED, sizeof(long));
    const long one = 1;
    for (int target = 0; target < world_size(); target++) {
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
        if (target == world_rank()) {
            while (atomic_load((atomic_long*)window.cells) < TURNS * (world_size() - 1L)) {
                sleep_seconds(0.005);
            }
        }
        for (int turn = 0; turn < TURNS && target != world_rank(); turn++) {
            add_to_cell(&window, target, 0, &one);
            MPI_Win_flush(target, window.win);
        }
        MPI_Win_unlock_all(window.win);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CHECK_EQUAL(window.cells[0], TURNS * (world_size() - 1));
    window_close(&window);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"long", long_messages}, {"threads", threads}, {"outside", target_outside_mpi}};
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
