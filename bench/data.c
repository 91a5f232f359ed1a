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

void fill_bytes(unsigned char* bytes, int size, int sender, int tag) {
    for (int i = 0; i < size; i++) {
        bytes[i] = pattern(sender, tag, i);
    }
}

void check_bytes(const unsigned char* bytes, int size, int sender, int tag) {
    for (int i = 1; i < size; i++) {
        require(bytes[i] == pattern(sender, tag, i), "wrong data received");
    }
}

// Two at a time, so that the compiler uses vectors, as it would in a program's own loops.
typedef long Pair __attribute__((vector_size(2 * sizeof(long)), aligned(sizeof(long)), may_alias));

void write_fresh(long* numbers, int count, long first) {
    Pair values = {first, first + 1};
    for (int i = 0; i < count / 2; i++, values += 2) {
        ((Pair*)numbers)[i] = values;
    }
    numbers[count - 1] = first + count - 1;
}

void read_fresh(const long* numbers, int count, long first) {
    Pair values = {first, first + 1};
    Pair wrong = {numbers[count - 1] ^ (first + count - 1), 0};
    for (int i = 0; i < count / 2; i++, values += 2) {
        wrong |= ((const Pair*)numbers)[i] ^ values;
    }
    require((wrong[0] | wrong[1]) == 0, "wrong data received");
}

Numbers numbers_at(void* memory, int bytes) {
    _Static_assert(sizeof(double) == sizeof(long), "a long's room must hold a double");
    return bytes < (int)sizeof(double) ? (Numbers){memory, bytes, MPI_UNSIGNED_CHAR}
                                       : (Numbers){memory, longs_in(bytes), MPI_DOUBLE};
}

Mailbox mailbox_open(int rank, int size, int tag) {
    const Mailbox mailbox = {allocate(size), allocate(size), size, rank, tag};
    fill_bytes(mailbox.outgoing, size, rank, tag);
    return mailbox;
}

void mailbox_close(Mailbox* mailbox, int sender) {
    check_bytes(mailbox->incoming, mailbox->size, sender, mailbox->tag);
    free(mailbox->outgoing);
    free(mailbox->incoming);
}
