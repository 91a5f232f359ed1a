// A message longer than an int can count, and than one process_vm_readv moves.
#include "support/buffer.h"

int main(void) {
    start(MPI_THREAD_SINGLE);
    (world_rank() == 0 ? send_message : receive_message)(2048 * MIB + 100, 1 - world_rank(), 0,
                                                         MPI_COMM_WORLD);
    return finish();
}
