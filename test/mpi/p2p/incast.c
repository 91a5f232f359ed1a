// All other ranks flood rank 0, which looks for another tag at first. What it holds stays within
// one budget, and goes back to the system afterwards. The argument gives the number of threads.
#include <stdlib.h>

#include "../support/threads.h"
#include "../support/usage.h"

enum { MESSAGES_OF_RANK = 40000, WORDS = KIB / sizeof(int) };

static int threads;

static void look_for_another_tag(MPI_Comm comm, double seconds) {
    for (const double until = wall_seconds() + seconds; wall_seconds() < until;) {
        CHECK(!has_message(MPI_ANY_SOURCE, 1, comm));
    }
}

// Senders that stay stuck get a little more for each half second, so rank 0 takes from all in turn.
static void flood(int thread, MPI_Comm comm) {
    int message[WORDS] = {0};
    look_for_another_tag(comm, world_rank() == 0 ? 0.9 : 0);
    for (int i = 0; i < MESSAGES_OF_RANK / threads; i++) {
        if (world_rank() != 0) {
            message[0] = i;
            message[WORDS - 1] = world_rank() + thread;
            MPI_Send(message, WORDS, MPI_INT, 0, 0, comm);
            continue;
        }
        for (int sender = 1; sender < world_size(); sender++) {
            MPI_Recv(message, WORDS, MPI_INT, sender, 0, comm, MPI_STATUS_IGNORE);
            CHECK_EQUAL(message[0], i);
            CHECK_EQUAL(message[WORDS - 1], sender + thread);
        }
    }
}

int main(int argc, char** argv) {
    threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    start(threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    const double before = usage().resident_mib;
    threads > 1 ? in_threads(threads, flood) : flood(0, MPI_COMM_WORLD);
    CHECK_MEMORY_BELOW(peak_resident_mib() - before, 256);

    // The rings stay.
    const double kept_mib = 32;
    for (int looks = 0; looks < 100 && usage().resident_mib - before >= kept_mib; looks++) {
        CHECK(!has_message(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD));
        sleep_seconds(0.1);
    }
    CHECK_MEMORY_BELOW(usage().resident_mib - before, kept_mib);
    return finish();
}
