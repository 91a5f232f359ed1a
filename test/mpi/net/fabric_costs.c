// Traffic whose registrations, reads, injections and pinned memory the libfabric shim counts.
#include <sys/mman.h>

#include "../support/threads.h"
#include "../support/window.h"

enum { ROUNDS = 1000, IN_FLIGHT = 64, THREADS = 4 };

static void long_sends(long size, int rounds) {
    Buffer buffer = buffer_empty(size, CONTIGUOUS);
    for (int round = 0; round < rounds; round++) {
        if (world_rank() == 0) {
            buffer_fill(&buffer, round);
            MPI_Send_c(CONTENTS(buffer), 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv_c(CONTENTS(buffer), 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            buffer_check(&buffer, buffer.size, round);
        }
    }
    buffer_free(&buffer);
}

static void exchange(long size, int tag, MPI_Comm comm) {
    for (int sender = 0; sender < 2; sender++) {
        if (world_rank() == sender) {
            send_message(size, 1 - sender, tag, comm);
        } else {
            receive_message(size, sender, tag, comm);
        }
    }
}

// None of these waits in a batch, although their sender never polls between them.
static void short_sends(void) {
    exchange(8, 0, MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round += 4) {
        for (int tag = round; tag < round + 4; tag++) {
            if (world_rank() == 0) {
                send_message(8, 1, tag, MPI_COMM_WORLD);
            } else {
                receive_message(8, 0, tag, MPI_COMM_WORLD);
            }
        }
        exchange(8, 0, MPI_COMM_WORLD);
    }
}

static void one_buffer(void) {
    long_sends(64 * KIB, ROUNDS);
    short_sends();
}

static void very_long(void) { long_sends(MIB + 1, 300); }

static void read_only(void) {
    const long size = 256 * KIB;
    Buffer constant = {.count = size, .type = MPI_BYTE, .size = size};
    Buffer copy = buffer_filled(size, CONTIGUOUS, 1);
    constant.data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(constant.data != MAP_FAILED);
    MPI_Sendrecv_c(CONTENTS(copy), 0, 0, CONTENTS(constant), 0, 0, MPI_COMM_SELF,
                   MPI_STATUS_IGNORE);
    CHECK_EQUAL(mprotect(constant.data, size, PROT_READ), 0);

    const int peer = 1 - world_rank();
    buffer_fill(&copy, 2);
    MPI_Sendrecv_c(CONTENTS(constant), peer, 0, CONTENTS(copy), peer, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    buffer_check(&copy, size, 1);

    MPI_Win win = MPI_WIN_NULL;
    buffer_fill(&copy, 2);
    MPI_Win_create(copy.data, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put_c(CONTENTS(constant), peer, 0, size, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    buffer_check(&copy, size, 1);
    MPI_Win_free(&win);
    buffer_free(&copy);
}

static void many_in_flight(void) {
    const int peer = 1 - world_rank();
    Buffer in[IN_FLIGHT];
    Buffer out[IN_FLIGHT];
    MPI_Request requests[2 * IN_FLIGHT];
    for (int i = 0; i < IN_FLIGHT; i++) {
        in[i] = buffer_empty(MIB, CONTIGUOUS);
        out[i] = buffer_filled(MIB, CONTIGUOUS, i);
        MPI_Irecv_c(CONTENTS(in[i]), peer, i, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < IN_FLIGHT; i++) {
        MPI_Isend_c(CONTENTS(out[i]), peer, i, MPI_COMM_WORLD, &requests[IN_FLIGHT + i]);
    }
    MPI_Status statuses[LENGTH(requests)];
    MPI_Waitall(LENGTH(requests), requests, statuses);
    for (int i = 0; i < IN_FLIGHT; i++) {
        check_received(&in[i], &statuses[i], MIB, peer, i);
        buffer_free(&in[i]);
        buffer_free(&out[i]);
    }
}

static void exchange_on_own_channel(int index, MPI_Comm comm) { exchange(256 * KIB, index, comm); }

static void five_channels(void) {
    Window window = window_open(ALLOCATED, 4 * KIB);
    const long value = 1 + world_rank();
    MPI_Win_fence(0, window.win);
    put_cell(&window, right_rank(), 0, &value);
    MPI_Win_fence(0, window.win);
    CHECK_EQUAL(window.cells[0], 1 + left_rank());
    in_threads(THREADS, exchange_on_own_channel);
    window_close(&window);
}

// What the first channel's cache keeps of this message must leave room for the others.
static void long_then_channels(void) {
    exchange(24 * MIB, 0, MPI_COMM_WORLD);
    five_channels();
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"one-buffer", one_buffer},       {"very-long", very_long},
        {"read-only", read_only},         {"many-in-flight", many_in_flight},
        {"five-channels", five_channels}, {"long-then-channels", long_then_channels},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
