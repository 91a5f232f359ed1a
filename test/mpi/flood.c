// A million 1 KiB sends, while the receiver looks for another tag, stay in order and in bounds.
#include "support/check.h"

enum { MESSAGES = 1000000, WORDS = KIB / sizeof(int) };

int main(void) {
    start(MPI_THREAD_SINGLE);
    const double before = peak_resident_mib();
    int message[WORDS] = {0};
    if (world_rank() == 0) {
        for (int i = 0; i < MESSAGES; i++) {
            message[0] = message[WORDS - 1] = i;
            MPI_Send(message, WORDS, MPI_INT, 1, 0, MPI_COMM_WORLD);
        }
    } else {
        for (const double until = wall_seconds() + 2; wall_seconds() < until;) {
            CHECK(!has_message(0, 1, MPI_COMM_WORLD));
        }
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Recv(message, WORDS, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQUAL(message[0], i);
            CHECK_EQUAL(message[WORDS - 1], i);
        }
    }
    CHECK_BELOW(peak_resident_mib() - before, 128);
    return finish();
}
