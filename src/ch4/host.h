/* What the core needs from the MPI library that it runs in. */
#pragma once

#include "base/types.h"

/* The host's context ids have so many bits. Their generations lie above two that are the core's. */
enum { METHANE_CONTEXT_ID_BITS = 20, METHANE_GENERATION_SHIFT = 22 };

typedef struct methane_host {
    int rank;
    int size;
    const int* node_of; /* A node number for each rank. */
    bool threaded;      /* Whether threads may call the core at once. */

    /* Copies bytes from the first rank of the job, or of each node, to the others. All call it. */
    methane_error (*share)(void* bytes, int size, bool whole_job);

    /* In a job on several nodes each rank publishes one text while it starts, and that call waits
     * for all. Then they can look up each other's: from any thread and at every thread level, once
     * the host has made a communicator. */
    methane_error (*publish)(const char* text);
    methane_error (*look_up)(int rank, char* text, int capacity);

    /* Advances the host's own operations. It runs with no lock held, and may call the core. */
    methane_error (*progress)(bool* moved);

    /* For stall reports. The first names the call that this thread is in; the second ends the job.
     */
    void (*describe_call)(char* text, int capacity);
    void (*abort)(const char* reason);
} methane_host;
