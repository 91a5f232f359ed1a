// Workloads with one message in flight per rank.
#include <stdlib.h>

#include "bench.h"

enum { STRIDE = 4 };

// Ranks past 1 take no part, and so wait in the timing loop's collective.
void bounce(void* state, long count) {
    const Mailbox box = *(Mailbox*)state;
    const int peer = 1 - box.rank;
    for (long step = 0; step < count && box.rank < 2; step++) {
        box.outgoing[0] = (unsigned char)step;
        if (box.rank == 0) {
            MPI_Send(box.outgoing, box.size, MPI_BYTE, peer, box.tag, MPI_COMM_WORLD);
        }
        MPI_Recv(box.incoming, box.size, MPI_BYTE, peer, box.tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        if (box.rank == 1) {
            MPI_Send(box.outgoing, box.size, MPI_BYTE, peer, box.tag, MPI_COMM_WORLD);
        }
        require(box.incoming[0] == (unsigned char)step, "stale message received");
    }
}

double ping_pong(const Trial* trial) {
    Mailbox box = mailbox_open(trial->rank, trial->rank < 2 ? trial->size : 1, 0);
    const double round_trip = time_steps(trial, bounce, &box);
    mailbox_close(&box, 1 - trial->rank);
    return round_trip / 2;
}

// The bystanders have talked with every rank, so that a library has had cause to poll them.
double ping_pong_among_bystanders(const Trial* trial) {
    enum { RELEASE = 1, TIME_TO_BLOCK = 100 };
    Trial pair = *trial;
    MPI_Comm_split(MPI_COMM_WORLD, trial->rank < 2, 0, &pair.timed);
    exchange_with_all(trial);
    MPI_Barrier(MPI_COMM_WORLD);
    double time = 0;
    if (trial->rank < 2) {
        sleep_for(TIME_TO_BLOCK);
        time = ping_pong(&pair);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, RELEASE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int rank = 2; trial->rank == 0 && rank < trial->ranks; rank++) {
        MPI_Send(NULL, 0, MPI_BYTE, rank, RELEASE, MPI_COMM_WORLD);
    }
    MPI_Comm_free(&pair.timed);
    return time;
}

typedef struct {
    long* outgoing;
    long* incoming;
    MPI_Datatype type;
    int rank;
} Vectors;

static void bounce_vectors(void* state, long count) {
    const Vectors vectors = *(Vectors*)state;
    const int peer = 1 - vectors.rank;
    for (long step = 0; step < count; step++) {
        vectors.outgoing[0] = step;
        if (vectors.rank == 0) {
            MPI_Send(vectors.outgoing, 1, vectors.type, peer, 0, MPI_COMM_WORLD);
        }
        MPI_Recv(vectors.incoming, 1, vectors.type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (vectors.rank == 1) {
            MPI_Send(vectors.outgoing, 1, vectors.type, peer, 0, MPI_COMM_WORLD);
        }
        require(vectors.incoming[0] == step, "stale vector received");
    }
}

double vector_ping_pong(const Trial* trial) {
    require(trial->ranks == 2, "this workload takes 2 ranks");
    const int elements = longs_in(trial->size);
    const long span = (long)elements * STRIDE;
    Vectors vectors = {allocate(span * sizeof(long)), allocate(span * sizeof(long)),
                       MPI_DATATYPE_NULL, trial->rank};
    for (long i = 0; i < span; i++) {
        vectors.outgoing[i] = i;
    }
    MPI_Type_vector(elements, 1, STRIDE, MPI_LONG, &vectors.type);
    MPI_Type_commit(&vectors.type);

    const double round_trip = time_steps(trial, bounce_vectors, &vectors);

    for (long i = 1; i < span; i++) {
        require(vectors.incoming[i] == (i % STRIDE == 0 ? i : 0), "wrong vector received");
    }
    MPI_Type_free(&vectors.type);
    free(vectors.outgoing);
    free(vectors.incoming);
    return round_trip / 2;
}

typedef struct {
    Mailbox box;
    int left;
    int right;
} Ring;

static void shift(void* state, long count) {
    const Ring* neighbours = state;
    const Mailbox box = neighbours->box;
    for (long step = 0; step < count; step++) {
        box.outgoing[0] = (unsigned char)step;
        MPI_Sendrecv(box.outgoing, box.size, MPI_BYTE, neighbours->right, 0, box.incoming, box.size,
                     MPI_BYTE, neighbours->left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        require(box.incoming[0] == (unsigned char)step, "stale message received");
    }
}

double ring(const Trial* trial) {
    Ring state = {.box = mailbox_open(trial->rank, trial->size, 0),
                  .left = (trial->rank + trial->ranks - 1) % trial->ranks,
                  .right = (trial->rank + 1) % trial->ranks};
    const double time = time_steps(trial, shift, &state);
    mailbox_close(&state.box, state.left);
    return time;
}
