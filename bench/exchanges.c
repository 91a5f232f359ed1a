// The collectives that move blocks between ranks. The first byte of each block counts the steps and
// is checked in each. The others are checked after the last.
#include <limits.h>
#include <stdlib.h>

#include "bench.h"

typedef enum { TO_ROOT, FROM_ROOT, AMONG_ALL, ON_RING } Flow;

// Whether a rank sends one block to all of its receivers, or another to each.
typedef enum { SAME_BLOCK, OWN_BLOCKS } Blocks;

typedef struct Exchange Exchange;
typedef int Call(const Exchange* it);

struct Exchange {
    const Trial* trial;
    Call* call;
    Flow flow;
    MPI_Comm comm;
    unsigned char* outgoing;
    unsigned char* incoming;
    int outgoing_blocks;
    int incoming_blocks;
    int* senders;  // Of each incoming block.
    int root;
    bool has_received;
    // The arguments of the v and w forms, the same for both sides.
    int* counts;
    int* places;
    MPI_Aint wide_places[2];
    MPI_Datatype* types;
};

// A block's tag is its place in the sender's buffer. On a ring of two, libraries differ over which
// of the neighbour's blocks comes first, so there both have one tag.
static int sent_tag(const Exchange* it, int block) {
    return it->flow == ON_RING && it->trial->ranks == 2 ? 0 : block;
}

static int received_tag(const Exchange* it, int block) {
    return it->outgoing_blocks == 1
               ? 0
               : sent_tag(it, it->flow == ON_RING ? 1 - block : it->trial->rank);
}

static Exchange exchange_open(const Trial* trial, Flow flow, Blocks blocks, Call* call) {
    const size_t size = trial->size;
    const int peers = flow == ON_RING ? 2 : trial->ranks;
    Exchange it = {.trial = trial,
                   .call = call,
                   .flow = flow,
                   .comm = MPI_COMM_WORLD,
                   .outgoing_blocks = blocks == OWN_BLOCKS ? peers : 1,
                   .incoming_blocks = flow == FROM_ROOT ? 1 : peers,
                   .senders = allocate(peers * sizeof(int)),
                   .counts = allocate(peers * sizeof(int)),
                   .places = allocate(peers * sizeof(int)),
                   .wide_places = {0, trial->size},
                   .types = allocate(peers * sizeof(MPI_Datatype))};
    it.outgoing = allocate(it.outgoing_blocks * size);
    it.incoming = allocate(it.incoming_blocks * size);
    for (int peer = 0; peer < peers; peer++) {
        it.senders[peer] = peer;
        it.counts[peer] = trial->size;
        it.places[peer] = peer * size <= INT_MAX ? (int)(peer * size) : -1;
        it.types[peer] = MPI_BYTE;
    }
    if (flow == ON_RING) {
        MPI_Cart_create(MPI_COMM_WORLD, 1, &trial->ranks, (int[]){true}, false, &it.comm);
        MPI_Cart_shift(it.comm, 0, 1, &it.senders[0], &it.senders[1]);
    }
    for (int block = 0; block < it.outgoing_blocks; block++) {
        fill_bytes(it.outgoing + block * size, trial->size, trial->rank, sent_tag(&it, block));
    }
    return it;
}

static void exchange_close(Exchange* it) {
    const int size = it->trial->size;
    for (int block = 0; it->has_received && block < it->incoming_blocks; block++) {
        check_bytes(it->incoming + (size_t)block * size, size, it->senders[block],
                    received_tag(it, block));
    }
    if (it->flow == ON_RING) {
        MPI_Comm_free(&it->comm);
    }
    free(it->outgoing);
    free(it->incoming);
    free(it->senders);
    free(it->counts);
    free(it->places);
    free(it->types);
}

static void exchange_blocks(void* state, long count) {
    Exchange it = *(Exchange*)state;
    const int size = it.trial->size;
    const int rank = it.trial->rank;
    for (long step = 0; step < count; step++) {
        if (it.flow != FROM_ROOT || it.root == rank) {
            for (long block = 0; block < it.outgoing_blocks; block++) {
                it.outgoing[block * size] = (unsigned char)(step + rank);
            }
        }
        it.call(&it);
        if (it.flow == FROM_ROOT) {
            it.senders[0] = it.root;
        }
        if (it.flow != TO_ROOT || it.root == rank) {
            for (long block = 0; block < it.incoming_blocks; block++) {
                require(it.incoming[block * size] == (unsigned char)(step + it.senders[block]),
                        "stale block received");
            }
            it.has_received = true;
        }
        it.root = next_root(it.root, it.trial);
    }
    *(Exchange*)state = it;
}

static double time_exchange(const Trial* trial, Flow flow, Blocks blocks, Call* call) {
    Exchange it = exchange_open(trial, flow, blocks, call);
    const double time = time_steps(trial, exchange_blocks, &it);
    exchange_close(&it);
    return time;
}

static const int* places_in(const Exchange* it) {
    require(it->places[it->flow == ON_RING ? 1 : it->trial->ranks - 1] >= 0,
            "a displacement is too large for an int");
    return it->places;
}

// Defines the workload `name`, from the MPI call and its arguments before the communicator.
#define DEFINE_WORKLOAD(name, flow, blocks, function, ...)                                 \
    static int name##_once(const Exchange* it) { return function(__VA_ARGS__, it->comm); } \
    double name(const Trial* trial) { return time_exchange(trial, flow, blocks, name##_once); }

#define PLAIN(buffer) it->buffer, it->trial->size, MPI_BYTE
#define VARYING(buffer) it->buffer, it->counts, places_in(it), MPI_BYTE
#define TYPED(buffer, places) it->buffer, it->counts, places, it->types

DEFINE_WORKLOAD(gather, TO_ROOT, SAME_BLOCK, MPI_Gather, PLAIN(outgoing), PLAIN(incoming), it->root)
DEFINE_WORKLOAD(gatherv, TO_ROOT, SAME_BLOCK, MPI_Gatherv, PLAIN(outgoing), VARYING(incoming),
                it->root)
DEFINE_WORKLOAD(scatter, FROM_ROOT, OWN_BLOCKS, MPI_Scatter, PLAIN(outgoing), PLAIN(incoming),
                it->root)
DEFINE_WORKLOAD(scatterv, FROM_ROOT, OWN_BLOCKS, MPI_Scatterv, VARYING(outgoing), PLAIN(incoming),
                it->root)
DEFINE_WORKLOAD(allgather, AMONG_ALL, SAME_BLOCK, MPI_Allgather, PLAIN(outgoing), PLAIN(incoming))
DEFINE_WORKLOAD(allgatherv, AMONG_ALL, SAME_BLOCK, MPI_Allgatherv, PLAIN(outgoing),
                VARYING(incoming))
DEFINE_WORKLOAD(alltoall, AMONG_ALL, OWN_BLOCKS, MPI_Alltoall, PLAIN(outgoing), PLAIN(incoming))
DEFINE_WORKLOAD(alltoallv, AMONG_ALL, OWN_BLOCKS, MPI_Alltoallv, VARYING(outgoing),
                VARYING(incoming))
DEFINE_WORKLOAD(alltoallw, AMONG_ALL, OWN_BLOCKS, MPI_Alltoallw, TYPED(outgoing, places_in(it)),
                TYPED(incoming, places_in(it)))
DEFINE_WORKLOAD(neighbor_allgather, ON_RING, SAME_BLOCK, MPI_Neighbor_allgather, PLAIN(outgoing),
                PLAIN(incoming))
DEFINE_WORKLOAD(neighbor_allgatherv, ON_RING, SAME_BLOCK, MPI_Neighbor_allgatherv, PLAIN(outgoing),
                VARYING(incoming))
DEFINE_WORKLOAD(neighbor_alltoall, ON_RING, OWN_BLOCKS, MPI_Neighbor_alltoall, PLAIN(outgoing),
                PLAIN(incoming))
DEFINE_WORKLOAD(neighbor_alltoallv, ON_RING, OWN_BLOCKS, MPI_Neighbor_alltoallv, VARYING(outgoing),
                VARYING(incoming))
DEFINE_WORKLOAD(neighbor_alltoallw, ON_RING, OWN_BLOCKS, MPI_Neighbor_alltoallw,
                TYPED(outgoing, it->wide_places), TYPED(incoming, it->wide_places))

void exchange_with_all(const Trial* trial) {
    Exchange it = exchange_open(trial, AMONG_ALL, OWN_BLOCKS, alltoall_once);
    exchange_blocks(&it, 1);
    exchange_close(&it);
}
