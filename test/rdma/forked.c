// A rank forks while its memory is registered. The child has all of that memory and can exit as any
// process does, and the parent's later transfers use the parent's pages.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../mpi/support/window.h"

// The first shares its pages with other blocks of the heap. The second has a mapping of its own.
static const long sizes[] = {96 * KIB, MIB};

typedef struct {
    pid_t process;
    int release;  // It exits when this is closed.
} Child;

// The child must find the seed's message in the buffer, whatever the parent does after the fork.
static Child fork_child(const Buffer* buffer, long seed) {
    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    const pid_t process = fork();
    CHECK(process >= 0);
    if (process == 0) {
        char byte = 0;
        close(ends[1]);
        CHECK_EQUAL(read(ends[0], &byte, 1), 0);
        buffer_check(buffer, buffer->size, seed);
        exit(0);  // Unlike _exit, this runs the libraries' destructors.
    }
    close(ends[0]);
    return (Child){process, ends[1]};
}

static void end_child(Child child) {
    int status = -1;
    close(child.release);
    CHECK_EQUAL(waitpid(child.process, &status, 0), child.process);
    CHECK_EQUAL(status, 0);
    status = system("exit 3");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

// Leaves the seed's message in the buffers of both ranks. The buffers may be a window's memory.
static void transfer(const Buffer* buffer, long seed, MPI_Win win) {
    if (world_rank() == 0) {
        buffer_fill(buffer, seed);
    }
    if (win == MPI_WIN_NULL) {
        MPI_Bcast_c(CONTENTS(*buffer), 0, MPI_COMM_WORLD);
    } else {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
        if (world_rank() == 0) {
            MPI_Put_c(CONTENTS(*buffer), 1, 0, buffer->size, MPI_BYTE, win);
        }
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    }
    buffer_check(buffer, buffer->size, seed);
}

static void fork_between_transfers(const Buffer* buffer, MPI_Win win) {
    transfer(buffer, 1, win);
    const Child child = fork_child(buffer, 1);
    transfer(buffer, 2, win);
    end_child(child);
    transfer(buffer, 3, win);
}

static void after_messages(void) {
    for (int i = 0; i < LENGTH(sizes); i++) {
        describe("messages of %ld bytes", sizes[i]);
        Buffer buffer = buffer_empty(sizes[i], CONTIGUOUS);
        fork_between_transfers(&buffer, MPI_WIN_NULL);
        buffer_free(&buffer);
    }
}

static void with_a_window(void) {
    Window allocated = window_open(ALLOCATED, 4 * KIB);
    for (int i = 0; i < LENGTH(sizes); i++) {
        describe("a window of %ld bytes", sizes[i]);
        Buffer buffer = buffer_empty(sizes[i], CONTIGUOUS);
        MPI_Win win = MPI_WIN_NULL;
        MPI_Win_create(buffer.data, sizes[i], 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        fork_between_transfers(&buffer, win);
        MPI_Win_free(&win);
        buffer_free(&buffer);
    }
    window_close(&allocated);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"after-messages", after_messages},
        {"with-a-window", with_a_window},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
