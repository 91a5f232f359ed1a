// Rank 0 kills rank 1, and has an error within 10 s. A NIC would retry for much longer. The
// argument says what rank 0 does before and after: "send", "receive", "put" or "get".
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "../mpi/support/window.h"

enum { SIZE = 256 * KIB, ROUNDS_ALIVE = 4 };

static const char* doing;

static bool does(const char* what) { return strcmp(doing, what) == 0; }

static int transfer(const Buffer* buffer, MPI_Win win) {
    const int peer = 1 - world_rank();
    if (win == MPI_WIN_NULL) {
        return does("send") == (world_rank() == 0)
                   ? MPI_Send_c(CONTENTS(*buffer), peer, 0, MPI_COMM_WORLD)
                   : MPI_Recv_c(CONTENTS(*buffer), peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    const int error = does("put") ? MPI_Put_c(CONTENTS(*buffer), peer, 0, SIZE, MPI_BYTE, win)
                                  : MPI_Get_c(CONTENTS(*buffer), peer, 0, SIZE, MPI_BYTE, win);
    return error != MPI_SUCCESS ? error : MPI_Win_flush(peer, win);
}

int main(int argc, char** argv) {
    CHECK_EQUAL(argc, 2);
    doing = argv[1];
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const Buffer buffer = buffer_filled(SIZE, CONTIGUOUS, 0);
    MPI_Win win = MPI_WIN_NULL;
    if (does("put") || does("get")) {
        win = window_open(ALLOCATED, SIZE).win;
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        MPI_Win_lock_all(0, win);
    }
    if (world_rank() == 1) {
        tell(0, getpid());
        for (;;) {
            CHECK_EQUAL(transfer(&buffer, win), MPI_SUCCESS);
        }
    }
    const int victim = (int)hear(1);
    for (int round = 0; round < ROUNDS_ALIVE; round++) {
        CHECK_EQUAL(transfer(&buffer, win), MPI_SUCCESS);
    }
    CHECK_EQUAL(kill(victim, SIGKILL), 0);
    const double killed = wall_seconds();
    int error = MPI_SUCCESS;
    while (error == MPI_SUCCESS) {
        error = transfer(&buffer, win);
        CHECK_BELOW(wall_seconds() - killed, 10);
    }
    check_loss(error, 1, NULL);
    end_as_survivor();
}
