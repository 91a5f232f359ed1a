/* What the core needs from the MPI library that it runs in. */
#ifndef METHANE_CH4_HOST_H
#define METHANE_CH4_HOST_H

#include "base/types.h"

typedef struct methane_host {
    int rank;
    int size;
    const int* node_of; /* A node number for each rank. */
    bool threaded;      /* Whether threads may call the core at once. */

    /* Copies bytes from the first rank of each node to the others. All ranks call it. */
    methane_error (*share_in_node)(void* bytes, int size);

    /* Advances the host's own operations. It runs with no lock held, and may call the core. */
    methane_error (*progress)(bool* moved);
} methane_host;

#endif
