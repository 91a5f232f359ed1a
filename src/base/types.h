/* The plain types that the core shares with the C adapter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/cdefs.h>

typedef enum methane_error {
    METHANE_OK = 0,
    METHANE_TRUNCATED,     /* The message is longer than the receive buffer. */
    METHANE_TYPE_MISMATCH, /* The message ends inside an element of the receive's datatype. */
    METHANE_NO_MEMORY,
    METHANE_PEER_LOST,
    METHANE_SYSTEM, /* The system or a library refused something. */
    METHANE_BAD_ARGUMENT,
    METHANE_BAD_PORT,
    METHANE_UNSUPPORTED,
    METHANE_BAD_HINT,
    METHANE_BAD_OP,
    METHANE_BAD_TYPE,
    METHANE_RMA_SYNC,
    METHANE_RMA_RANGE,
    METHANE_RMA_ATTACH,
    METHANE_RMA_SHARED,
    METHANE_REVOKED,
    METHANE_SENDER_LOST, /* A wildcard receive is still pending, but may wait for a lost peer. */
    METHANE_HOST         /* A callback into MPICH failed, and the adapter has kept its error. */
} methane_error;

struct methane_buffer;

/* Converts between a datatype and any range of its bytes in message order. It cannot fail, may run
 * in any thread, and is not asked to go past the buffer's end. */
typedef struct methane_packer {
    void (*pack)(const struct methane_buffer* from, uint64_t offset, void* to, uint64_t size);
    void (*unpack)(const struct methane_buffer* to, uint64_t offset, const void* from,
                   uint64_t size);
    uint32_t element; /* A message's size is a multiple of this, unless its datatype is wrong. */
} methane_packer;

/* A program's data. It is the `size` bytes at `base` unless it has a packer. */
typedef struct methane_buffer {
    void* base;
    uint64_t size;
    const methane_packer* packer;
    uint64_t start; /* For the packer: where this data begins among the packed bytes. */
} methane_buffer;
