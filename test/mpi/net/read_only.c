// Rank 0 sends, puts and exposes a const array, whose pages a NIC cannot register for writing.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../support/window.h"

#define TIMES_4(text) text text text text
#define TIMES_64(text) TIMES_4(TIMES_4(TIMES_4(text)))

// The period is prime, so that a piece misplaced by a power of two differs from the right one.
static const _Alignas(8) char constant[] =
    TIMES_64(TIMES_64(TIMES_4("abcdefghijklmnopqrstuvwxyz0123456789_")));

enum { LONGEST = 512 * KIB };
_Static_assert(sizeof constant >= LONGEST, "each size must fit");
static const int sizes[] = {8, 4 * KIB, 16 * KIB, 64 * KIB, LONGEST};

static void check_and_clear(char* copy, int size) {
    CHECK_EQUAL(memcmp(copy, constant, size), 0);
    CHECK_EQUAL(copy[size], 0);
    memset(copy, 0, size);
}

typedef enum { SEND, ISEND, SSEND, PERSISTENT, BCAST, WAYS } Way;

static void send_by(Way way, int size) {
    MPI_Request request = MPI_REQUEST_NULL;
    switch (way) {
        case SEND:
            MPI_Send(constant, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            break;
        case ISEND:
            MPI_Isend(constant, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            break;
        case SSEND:
            MPI_Ssend(constant, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            break;
        case PERSISTENT:
            MPI_Send_init(constant, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Request_free(&request);
            break;
        default:
            MPI_Bcast((void*)constant, size, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
}

static void sends(void) {
    char* copy = allocate(LONGEST + 1, 1);
    for (Way way = 0; way < WAYS; way++) {
        for (int i = 0; i < LENGTH(sizes); i++) {
            describe("%d bytes in way %d", sizes[i], way);
            if (world_rank() == 0) {
                send_by(way, sizes[i]);
                continue;
            }
            if (way == BCAST) {
                MPI_Bcast(copy, sizes[i], MPI_BYTE, 0, MPI_COMM_WORLD);
            } else {
                MPI_Recv(copy, LONGEST, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
            check_and_clear(copy, sizes[i]);
        }
    }
    free(copy);
}

typedef enum { PUT, ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP, UPDATES } Update;

// On a window of zeros, each leaves a copy of the array's start.
static void update_by(Update update, int size, MPI_Win win) {
    static const uint64_t zero = 0;
    const int words = size / (int)sizeof zero;
    uint64_t old = update >= FETCH_AND_OP;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    switch (update) {
        case PUT:
            MPI_Put(constant, size, MPI_BYTE, 1, 0, size, MPI_BYTE, win);
            break;
        case ACCUMULATE:
            MPI_Accumulate(constant, words, MPI_UINT64_T, 1, 0, words, MPI_UINT64_T, MPI_SUM, win);
            break;
        case FETCH_AND_OP:
            MPI_Fetch_and_op(constant, &old, MPI_UINT64_T, 1, 0, MPI_SUM, win);
            break;
        default:
            MPI_Compare_and_swap(constant, &zero, &old, MPI_UINT64_T, 1, 0, win);
    }
    MPI_Win_unlock(1, win);
    CHECK_EQUAL(old, 0);
}

static void updates(void) {
    // A NIC's atomics take one element at a time.
    static const int longest[UPDATES] = {LONGEST, 16 * KIB, 8, 8};
    Window window = window_open(ON_MALLOC, LONGEST + 8);
    for (Update update = 0; update < UPDATES; update++) {
        for (int i = 0; i < LENGTH(sizes) && sizes[i] <= longest[update]; i++) {
            describe("%d bytes in update %d", sizes[i], update);
            if (world_rank() == 0) {
                update_by(update, sizes[i], window.win);
            }
            window_settle(&window);
            if (world_rank() == 1) {
                check_and_clear(window.memory, sizes[i]);
            }
            window_settle(&window);
        }
    }
    window_close(&window);
}

static void exposed(void) {
    char* copy = allocate(LONGEST + 1, 1);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create((void*)constant, world_rank() == 0 ? LONGEST : 0, 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &win);
    for (int i = 0; i < LENGTH(sizes) && world_rank() == 1; i++) {
        describe("a get of %d bytes", sizes[i]);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(copy, sizes[i], MPI_BYTE, 0, 0, sizes[i], MPI_BYTE, win);
        MPI_Win_unlock(0, win);
        check_and_clear(copy, sizes[i]);
    }
    MPI_Win_free(&win);
    free(copy);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"sends", sends},
        {"updates", updates},
        {"exposed", exposed},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
