// Usage: overlap single|multiple
//
// What both ranks have started completes on one while the other sleeps outside MPI. Only a signal
// from the first wakes it, so a transfer that needs another call of the sleeper's hangs the job.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/buffer.h"

enum { SENDER, RECEIVER };
enum { BURST = 300 };
static const long long_size = 4 * MIB + 8;

typedef enum { ISEND, ISSEND, BSEND, PERSISTENT } Call;

typedef struct {
    Call call;
    int messages;
    long size;
    Layout from;
    Layout to;
} Transfer;

static sigset_t wake_up;
static int partner_process;

static void await_signal(void) {
    int received = 0;
    CHECK_EQUAL(sigwait(&wake_up, &received), 0);
}

static void signal_partner(void) { CHECK_EQUAL(kill(partner_process, SIGRTMIN), 0); }

static void start_send(Call call, const Buffer* buffer, int tag, MPI_Request* request) {
    *request = MPI_REQUEST_NULL;
    if (call == BSEND) {
        MPI_Bsend_c(CONTENTS(*buffer), RECEIVER, tag, MPI_COMM_WORLD);
    } else if (call == PERSISTENT) {
        MPI_Send_init_c(CONTENTS(*buffer), RECEIVER, tag, MPI_COMM_WORLD, request);
        MPI_Start(request);
    } else {
        (call == ISEND ? MPI_Isend_c : MPI_Issend_c)(CONTENTS(*buffer), RECEIVER, tag,
                                                     MPI_COMM_WORLD, request);
    }
}

static void start_receive(Call call, const Buffer* buffer, int tag, MPI_Request* request) {
    if (call == PERSISTENT) {
        MPI_Recv_init_c(CONTENTS(*buffer), SENDER, tag, MPI_COMM_WORLD, request);
        MPI_Start(request);
    } else {
        MPI_Irecv_c(CONTENTS(*buffer), SENDER, tag, MPI_COMM_WORLD, request);
    }
}

// The sleeper starts first, and then waits for another message. That wait is long enough for the
// progress thread to go to rest.
static void run(Transfer transfer, int sleeper, bool after_a_wait) {
    describe("call %d, %d of %ld bytes, layouts %d and %d, rank %d sleeps", transfer.call,
             transfer.messages, transfer.size, transfer.from, transfer.to, sleeper);
    const bool sends = world_rank() == SENDER;
    Buffer buffers[BURST];
    MPI_Request requests[BURST];
    MPI_Status statuses[BURST];
    if (world_rank() != sleeper) {
        await_signal();
        if (after_a_wait) {
            sleep_seconds(0.03);
            tell(sleeper, 0);
            await_signal();
        }
    }
    for (int tag = 0; tag < transfer.messages; tag++) {
        buffers[tag] = sends ? buffer_filled(transfer.size, transfer.from, tag)
                             : buffer_empty(transfer.size, transfer.to);
        (sends ? start_send : start_receive)(transfer.call, &buffers[tag], tag, &requests[tag]);
    }
    if (world_rank() == sleeper) {
        signal_partner();
        if (after_a_wait) {
            hear(1 - sleeper);
            signal_partner();
        }
        await_signal();
    }
    MPI_Waitall(transfer.messages, requests, statuses);
    if (world_rank() != sleeper) {
        signal_partner();
    }
    for (int tag = 0; tag < transfer.messages; tag++) {
        if (!sends) {
            check_received(&buffers[tag], &statuses[tag], transfer.size, SENDER, tag);
        }
        if (requests[tag] != MPI_REQUEST_NULL) {
            MPI_Request_free(&requests[tag]);
        }
        buffer_free(&buffers[tag]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    CHECK_EQUAL(argc, 2);
    sigemptyset(&wake_up);
    sigaddset(&wake_up, SIGRTMIN);
    CHECK_EQUAL(pthread_sigmask(SIG_BLOCK, &wake_up, NULL), 0);
    start(strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    tell(1 - world_rank(), getpid());
    partner_process = (int)hear(1 - world_rank());
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    for (int layouts = 0; layouts < LAYOUTS * LAYOUTS; layouts++) {
        const Layout from = layouts / LAYOUTS;
        const Layout to = layouts % LAYOUTS;
        for (int sleeper = SENDER; sleeper <= RECEIVER; sleeper++) {
            run((Transfer){ISEND, 1, long_size, from, to}, sleeper, from == to);
            run((Transfer){from == to ? ISSEND : PERSISTENT, 3, long_size / 4, from, to}, sleeper,
                false);
        }
        run((Transfer){BSEND, 1, long_size, from, to}, SENDER, false);
        run((Transfer){ISEND, BURST, 8 * KIB, from, to}, SENDER, from == to);
        run((Transfer){ISSEND, BURST, 24, from, to}, SENDER, false);
    }
    return finish();
}
