/* One call of a collective, as the C adapter describes it. */
#pragma once

#include "base/datatype/reduction.h"
#include "base/types.h"

/* A node's team of any size can take the first seven. */
typedef enum methane_collective_kind {
    METHANE_BARRIER,
    METHANE_BCAST,
    METHANE_REDUCE,
    METHANE_ALLREDUCE,
    METHANE_ALLGATHER,
    METHANE_ALLTOALL,
    METHANE_ALLGATHERV,
    METHANE_ALLTOALLV,
    METHANE_ALLTOALLW,
    METHANE_GATHER,
    METHANE_GATHERV,
    METHANE_SCATTER,
    METHANE_SCATTERV,
    METHANE_REDUCE_SCATTER,
    METHANE_REDUCE_SCATTER_BLOCK,
    METHANE_SCAN,
    METHANE_EXSCAN,
    METHANE_NEIGHBOR_ALLGATHER,
    METHANE_NEIGHBOR_ALLGATHERV,
    METHANE_NEIGHBOR_ALLTOALL,
    METHANE_NEIGHBOR_ALLTOALLV,
    METHANE_NEIGHBOR_ALLTOALLW,
    METHANE_COLLECTIVE_KINDS
} methane_collective_kind;

enum {
    METHANE_NO_RANK = -1,  /* A missing neighbour, or the root for those beside it in its group. */
    METHANE_THIS_RANK = -2 /* The root's name for itself, in an intercommunicator. */
};

/* The ways in which a collective can have failed. They travel with its data. */
enum { METHANE_LOST_MEMBER = 1, METHANE_OTHER_FAILURE = 2 };

/* What one rank sends or receives. The packer of a program's block is a layout. */
typedef struct methane_block {
    void* base;
    uint64_t size;
    const methane_packer* packer;
} methane_block;

/* A buffer that may have a block for each rank, or for each neighbour. */
typedef struct methane_blocks {
    methane_buffer whole;
    uint64_t each;             /* The size of each block, if they make up `whole` in order. */
    const methane_block* list; /* Or else the blocks. */
    int count;
} methane_blocks;

typedef struct methane_operator {
    methane_op op; /* These two, unless the host combines. */
    methane_element element;
    uint64_t unit; /* The packed size of the datatype. Data is cut only between two of these. */
    bool commutes;
    /* Stores `left op right` in `to`, which may be either. All three are packed. It runs in one of
     * the program's threads, with no lock held. */
    methane_error (*by_host)(const struct methane_operator* self, void* to, const void* left,
                             const void* right, uint64_t size);
    int32_t host_op; /* For that function. */
    int32_t host_type;
} methane_operator;

typedef struct methane_collective {
    methane_collective_kind kind;
    int root;
    /* The data of a broadcast is `out`. What a rank has no use for is empty. A reduce-scatter's
     * `in` has both its blocks and their `whole`. */
    methane_blocks in;
    methane_blocks out;
    /* Then `in` describes the output buffer in a reduction or an all-to-all. In the others, the
     * rank's own block is where it belongs already. */
    bool in_place;
    uint8_t errflags; /* How earlier stages have failed. */
    bool on_grid;     /* The neighbours come in pairs, a pair for each dimension. */
    /* The ranks behind the blocks of `out` and of `in`, in a neighbourhood collective. They last
     * as long as the communicator. */
    const int* sources;
    const int* destinations;
    methane_operator reduction;
} methane_collective;
