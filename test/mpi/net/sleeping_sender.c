// A long message arrives while its sender sleeps outside MPI. Only the receiver's signal wakes the
// sender, so a message that needs another call by it hangs the job.
#include <signal.h>
#include <unistd.h>

#include "../support/buffer.h"

enum { SIZE = 4 * MIB };

static sigset_t wake_up;

static void await_signal(void) {
    int received = 0;
    CHECK_EQUAL(sigwait(&wake_up, &received), 0);
}

static void send_and_sleep(int tag, int receiver) {
    Buffer buffer = buffer_filled(SIZE, CONTIGUOUS, tag);
    MPI_Request request = MPI_REQUEST_NULL;
    await_signal();
    MPI_Isend_c(CONTENTS(buffer), 1, tag, MPI_COMM_WORLD, &request);
    CHECK_EQUAL(kill(receiver, SIGUSR2), 0);
    await_signal();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    buffer_free(&buffer);
}

// It makes no progress until the sender has left MPI.
static void receive_and_wake(int tag, int sender, bool posts_first) {
    Buffer buffer = buffer_empty(SIZE, CONTIGUOUS);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    if (posts_first) {
        MPI_Irecv_c(CONTENTS(buffer), 0, tag, MPI_COMM_WORLD, &request);
    }
    CHECK_EQUAL(kill(sender, SIGUSR2), 0);
    await_signal();
    if (!posts_first) {
        MPI_Probe(0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv_c(CONTENTS(buffer), 0, tag, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, &status);
    check_received(&buffer, &status, SIZE, 0, tag);
    CHECK_EQUAL(kill(sender, SIGUSR2), 0);
    buffer_free(&buffer);
}

int main(void) {
    sigemptyset(&wake_up);
    sigaddset(&wake_up, SIGUSR2);
    CHECK_EQUAL(pthread_sigmask(SIG_BLOCK, &wake_up, NULL), 0);
    start(MPI_THREAD_SINGLE);
    tell(1 - world_rank(), getpid());
    const int peer = (int)hear(1 - world_rank());
    for (int round = 0; round < 2; round++) {
        describe("round %d", round);
        if (world_rank() == 0) {
            send_and_sleep(round, peer);
        } else {
            receive_and_wake(round, peer, round == 0);
        }
        MPI_Barrier(MPI_COMM_WORLD);  // Two signals that are pending would count as one.
    }
    return finish();
}
