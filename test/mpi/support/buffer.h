// Message buffers whose every byte can be checked, those around and between the data included.
#ifndef METHANE_TEST_MPI_SUPPORT_BUFFER_H_
#define METHANE_TEST_MPI_SUPPORT_BUFFER_H_

#include "check.h"

typedef enum { CONTIGUOUS, STRIDED, LAYOUTS } Layout;

// MPI takes (data, count, type), which describe `size` bytes.
typedef struct {
    unsigned char* data;
    MPI_Count count;
    MPI_Datatype type;
    long size;
    long block;  // Bytes from one gap to the next.
} Buffer;

// The three arguments that describe a buffer to MPI's large-count calls.
#define CONTENTS(buffer) (buffer).data, (buffer).count, (buffer).type

// One size or more for each protocol that a device is likely to have.
enum { SAMPLES = 9 };
extern const long sample_sizes[SAMPLES];

// A buffer to receive into, with nothing but guard bytes.
Buffer buffer_empty(long size, Layout layout);
// A buffer to send, with the pseudo-random message that the seed stands for.
Buffer buffer_filled(long size, Layout layout, long seed);
void buffer_fill(const Buffer* buffer, long seed);
// Checks for the first `size` bytes of the seed's message, and for guard bytes everywhere else.
void buffer_check(const Buffer* buffer, long size, long seed);
void buffer_free(Buffer* buffer);

// Blocking transfers of a contiguous message, with the tag as its seed. The receiver checks it.
void send_message(long size, int destination, int tag, MPI_Comm comm);
void receive_message(long size, int source, int tag, MPI_Comm comm);

// Checks a receive's status and buffer against the message from `source` with the tag as its seed.
void check_received(const Buffer* buffer, const MPI_Status* status, long size, int source, int tag);

// A well-mixed, non-negative function of both arguments.
long hash(long first, long second);

#endif  // METHANE_TEST_MPI_SUPPORT_BUFFER_H_
