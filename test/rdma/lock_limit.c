// Transfers that would pin more than `ulimit -l` allows, which must be finite.
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../mpi/support/window.h"

enum { BLOCK = 16 * MIB, GETS = 4, MESSAGES = 64 };

static long limit;

// A process that may exceed its limit would pass with nothing tested.
static long enforced_limit(void) {
    struct rlimit bytes;
    CHECK_EQUAL(getrlimit(RLIMIT_MEMLOCK, &bytes), 0);
    CHECK(bytes.rlim_cur <= 64 * MIB);
    CHECK(mmap(NULL, bytes.rlim_cur + MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1,
               0) == MAP_FAILED);
    return (long)bytes.rlim_cur;
}

static void long_message(void) {
    if (world_rank() == 0) {
        send_message(limit + MIB, 1, 1, MPI_COMM_WORLD);
    } else {
        receive_message(limit + MIB, 0, 1, MPI_COMM_WORLD);
    }
}

static void many_messages(void) {
    const int peer = 1 - world_rank();
    Buffer in[MESSAGES];
    Buffer out[MESSAGES];
    MPI_Request requests[2 * MESSAGES];
    MPI_Status statuses[2 * MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        in[i] = buffer_empty(MIB, CONTIGUOUS);
        out[i] = buffer_filled(MIB, CONTIGUOUS, peer * MESSAGES + i);
        MPI_Irecv_c(CONTENTS(in[i]), peer, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend_c(CONTENTS(out[i]), peer, peer * MESSAGES + i, MPI_COMM_WORLD,
                    &requests[MESSAGES + i]);
    }
    MPI_Waitall(LENGTH(requests), requests, statuses);
    for (int i = 0; i < MESSAGES; i++) {
        check_received(&in[i], &statuses[i], MIB, peer, world_rank() * MESSAGES + i);
        buffer_free(&in[i]);
        buffer_free(&out[i]);
    }
}

// Rank 0 puts a block at the end of rank 1's window, and gets it back into several buffers at once.
static void put_and_get(long window_size, int gets) {
    const long place = window_size - BLOCK;
    Window window = window_open(ON_MALLOC, world_rank() == 1 ? window_size : 0);
    Buffer block = buffer_filled(BLOCK, CONTIGUOUS, gets);
    if (world_rank() == 0) {
        Buffer copies[GETS];
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
        MPI_Put_c(CONTENTS(block), 1, place, BLOCK, MPI_BYTE, window.win);
        MPI_Win_flush(1, window.win);
        for (int i = 0; i < gets; i++) {
            copies[i] = buffer_empty(BLOCK, CONTIGUOUS);
            MPI_Get_c(CONTENTS(copies[i]), 1, place, BLOCK, MPI_BYTE, window.win);
        }
        MPI_Win_unlock(1, window.win);
        for (int i = 0; i < gets; i++) {
            buffer_check(&copies[i], BLOCK, gets);
            buffer_free(&copies[i]);
        }
    }
    window_settle(&window);
    CHECK(world_rank() == 0 || memcmp((char*)window.memory + place, block.data, BLOCK) == 0);
    buffer_free(&block);
    window_close(&window);
}

static void long_origins(void) { put_and_get(BLOCK, GETS); }

static void long_window(void) { put_and_get(limit + BLOCK, 1); }

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"long-message", long_message},
        {"many-messages", many_messages},
        {"long-origins", long_origins},
        {"long-window", long_window},
    };
    limit = enforced_limit();
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
