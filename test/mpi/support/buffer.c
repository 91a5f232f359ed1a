#include "buffer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Odd lengths leave the data unaligned, and make a device's pieces end inside blocks. The period
// is prime, so that a piece misplaced by a power of two differs from the right one.
enum { GUARD = 0, MARGIN = 67, GAP = 5, SHORT_BLOCK = 3, LONG_BLOCK = 251, PERIOD = 65521 };

const long sample_sizes[SAMPLES] = {0, 1, 40, 300, 3000, 20000, 70000, 300000, 3000000};

// Every message is a stretch of this cycle, which has no guard byte.
static unsigned char noise[PERIOD];

long hash(long first, long second) {
    uint64_t value = (uint64_t)first * 1000000007U + (uint64_t)second + 1;
    for (int round = 0; round < 3; round++) {
        value *= 6364136223846793005U;
        value ^= value >> 31U;
    }
    return (long)(value >> 1U);
}

__attribute__((constructor)) static void make_noise(void) {
    for (int i = 0; i < PERIOD; i++) {
        noise[i] = 1 + hash(0, i) % 255;
    }
}

static long smaller(long left, long right) { return left < right ? left : right; }

// Where in memory the message's byte at `offset` lies.
static long position(const Buffer* buffer, long offset) {
    return offset + offset / buffer->block * GAP;
}

static MPI_Datatype strided_type(const Buffer* buffer) {
    const long blocks = buffer->size / buffer->block;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
    MPI_Type_vector((int)blocks, (int)buffer->block, (int)buffer->block + GAP, MPI_BYTE, &parts[0]);
    const int lengths[2] = {1, (int)(buffer->size % buffer->block)};
    const MPI_Aint starts[2] = {0, blocks * (buffer->block + GAP)};
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, lengths, starts, parts, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&parts[0]);
    return type;
}

Buffer buffer_empty(long size, Layout layout) {
    Buffer buffer = {.count = size, .type = MPI_BYTE, .size = size, .block = size + 1};
    if (layout == STRIDED) {
        buffer.block = size < 2 * KIB ? SHORT_BLOCK : LONG_BLOCK;
        buffer.count = 1;
        buffer.type = strided_type(&buffer);
    }
    unsigned char* memory = allocate(MARGIN + position(&buffer, size) + MARGIN, 1);
    buffer.data = memory + MARGIN;
    return buffer;
}

// A run of a message's bytes that is contiguous both in the buffer and in the noise.
typedef struct {
    unsigned char* data;
    const unsigned char* noise;
    long length;
} Run;

static Run run_at(const Buffer* buffer, long offset, long size, long origin) {
    const long phase = (origin + offset) % PERIOD;
    const long to_gap = buffer->block - offset % buffer->block;
    return (Run){buffer->data + position(buffer, offset), noise + phase,
                 smaller(smaller(to_gap, PERIOD - phase), size - offset)};
}

void buffer_fill(const Buffer* buffer, long seed) {
    for (long offset = 0; offset < buffer->size;) {
        const Run run = run_at(buffer, offset, buffer->size, seed % PERIOD);
        memcpy(run.data, run.noise, run.length);
        offset += run.length;
    }
}

Buffer buffer_filled(long size, Layout layout, long seed) {
    const Buffer buffer = buffer_empty(size, layout);
    buffer_fill(&buffer, seed);
    return buffer;
}

static bool only_guards(const unsigned char* from, const unsigned char* to) {
    return from == to || (*from == GUARD && memcmp(from, from + 1, to - from - 1) == 0);
}

void buffer_check(const Buffer* buffer, long size, long seed) {
    const unsigned char* checked = buffer->data - MARGIN;
    long right_bytes = 0;
    while (right_bytes < size) {
        const Run run = run_at(buffer, right_bytes, size, seed % PERIOD);
        CHECK(only_guards(checked, run.data));
        if (memcmp(run.data, run.noise, run.length) != 0) {
            for (long i = 0; run.data[i] == run.noise[i]; i++) {
                right_bytes++;
            }
            break;
        }
        right_bytes += run.length;
        checked = run.data + run.length;
    }
    CHECK_EQUAL(right_bytes, size);
    CHECK(only_guards(checked, buffer->data + position(buffer, buffer->size) + MARGIN));
}

void buffer_free(Buffer* buffer) {
    if (buffer->type != MPI_BYTE) {
        MPI_Type_free(&buffer->type);
    }
    free(buffer->data - MARGIN);
}

void check_received(const Buffer* buffer, const MPI_Status* status, long size, int source,
                    int tag) {
    CHECK_EQUAL(status->MPI_SOURCE, source);
    CHECK_EQUAL(status->MPI_TAG, tag);
    CHECK_EQUAL(received_bytes(status), size);
    CHECK(!was_cancelled(status));
    buffer_check(buffer, size, tag);
}

void send_message(long size, int destination, int tag, MPI_Comm comm) {
    Buffer buffer = buffer_filled(size, CONTIGUOUS, tag);
    CHECK_EQUAL(MPI_Send_c(CONTENTS(buffer), destination, tag, comm), MPI_SUCCESS);
    buffer_free(&buffer);
}

void receive_message(long size, int source, int tag, MPI_Comm comm) {
    Buffer buffer = buffer_empty(size, CONTIGUOUS);
    MPI_Status status;
    CHECK_EQUAL(MPI_Recv_c(CONTENTS(buffer), source, tag, comm, &status), MPI_SUCCESS);
    check_received(&buffer, &status, size, source, tag);
    buffer_free(&buffer);
}
