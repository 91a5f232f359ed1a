// Buffers with known contents, so that a library cannot be fast by being wrong.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { PAGE = 4096 };

void fail(const char* complaint) {
    (void)fprintf(stderr, "bench: %s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void* allocate(size_t size) {
    void* memory = NULL;
    require(posix_memalign(&memory, PAGE, size) == 0, "out of memory");
    return memset(memory, 0, size);
}

// Never zero, and without a short period that would hide a misplaced piece.
static unsigned char pattern(int rank, int tag, int offset) {
    const uint32_t mixed = (uint32_t)(offset + 101 * rank + 10007 * tag) * 2654435761U;
    return (mixed >> 24U) | 1U;
}

Mailbox mailbox_open(int rank, int size, int tag) {
    const Mailbox mailbox = {allocate(size), allocate(size), size, rank, tag};
    for (int i = 0; i < size; i++) {
        mailbox.outgoing[i] = pattern(rank, tag, i);
    }
    return mailbox;
}

void mailbox_close(Mailbox* mailbox, int sender) {
    for (int i = 1; i < mailbox->size; i++) {
        require(mailbox->incoming[i] == pattern(sender, mailbox->tag, i), "wrong data received");
    }
    free(mailbox->outgoing);
    free(mailbox->incoming);
}
