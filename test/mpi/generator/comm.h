// Random communicators, each with a plain list of its members and of this rank's neighbours.
#ifndef METHANE_TEST_MPI_GENERATOR_COMM_H_
#define METHANE_TEST_MPI_GENERATOR_COMM_H_

#include "rng.h"

enum { MAX_RANKS = 40, MAX_DEGREE = 2 * MAX_RANKS };

typedef enum { INTRA, INTER, CARTESIAN, GRAPH, DISTRIBUTED_GRAPH, COMM_KINDS } CommKind;
extern const char* const comm_kind_names[COMM_KINDS];

typedef struct {
    int size;
    int members[MAX_RANKS];  // As ranks of MPI_COMM_WORLD.
} Group;

typedef struct {
    int rank;  // Or MPI_PROC_NULL.
    int key;   // Tells apart the edges that leave one rank, and is the same at both ends.
} Edge;

typedef struct {
    int count;
    Edge edges[MAX_DEGREE];
} Edges;

typedef struct {
    MPI_Comm handle;  // Null on a rank that is left out.
    CommKind kind;
    int rank;
    Group local;
    Group remote;  // The local group again, unless it is an intercommunicator.
    bool first;    // Whether this is the first of an intercommunicator's two groups.
    Edges sources;
    Edges destinations;
} Comm;

// Collective over MPI_COMM_WORLD, with the same choices on all ranks. One rank makes no INTER.
Comm comm_draw(Rng* rng, CommKind kind);

// Gives a topology of the kind to an intracommunicator, which may leave this rank out.
void comm_add_topology(Rng* rng, Comm* comm);
// Frees the handle, and takes the other in its place.
void comm_replace(Comm* comm, MPI_Comm handle);

#endif  // METHANE_TEST_MPI_GENERATOR_COMM_H_
