// A round's messages are a function of the seed, so each rank knows what the others will send.
#include "traffic.h"

#include <stdlib.h>

#include "buffer.h"

enum { MAX_PER_PAIR = 12, TAGS = 3, MAX_SIZE_BITS = 20 };

typedef struct {
    int peer;
    int tag;
    long size;
    long seed;
    bool claimed;  // By a receive that has been checked.
} Message;

// One direction of a rank's round: the messages, and for each an operation with its buffer.
typedef struct {
    Message* messages;
    Buffer* buffers;
    MPI_Request* requests;
    MPI_Status* statuses;
    int count;
    int started;
} Side;

typedef struct {
    MPI_Comm comm;
    int rank;
    int peers;
    long seed;
    int size_bits;
    bool any_source;
    bool any_tag;
} Round;

// Lists the first message of every pair, then the second, and so on.
static Side plan(const Round* round, bool sending) {
    const int most = round->peers * MAX_PER_PAIR;
    Side side = {.messages = allocate(most, sizeof(Message)),
                 .buffers = allocate(most, sizeof(Buffer)),
                 .requests = allocate(most, sizeof(MPI_Request)),
                 .statuses = allocate(most, sizeof(MPI_Status))};
    for (int index = 0; index < MAX_PER_PAIR; index++) {
        for (int peer = 0; peer < round->peers; peer++) {
            const long pair = sending ? hash(round->rank, peer) : hash(peer, round->rank);
            const long seed = hash(hash(round->seed, pair), index);
            const long bound = 2L << hash(seed, 1) % round->size_bits;
            if (hash(seed, 2) % 3 != 0) {
                side.messages[side.count++] = (Message){peer, (int)(hash(seed, 3) % TAGS),
                                                        hash(seed, 4) % bound, seed, false};
            }
        }
    }
    return side;
}

static void start_send(const Round* round, Side* side) {
    const int i = side->started++;
    const Message* message = &side->messages[i];
    side->buffers[i] =
        buffer_filled(message->size, hash(message->seed, 5) % LAYOUTS, message->seed);
    (hash(message->seed, 6) % 4 == 0 ? MPI_Issend_c : MPI_Isend_c)(
        CONTENTS(side->buffers[i]), message->peer, message->tag, round->comm, &side->requests[i]);
}

// Receives go through the plan backwards, so that they meet the messages out of order. All of a
// round's have the same wildcards, so that each is sure of a message.
static void start_receive(const Round* round, Side* side) {
    const int i = side->started++;
    const Message* message = &side->messages[side->count - 1 - i];
    side->buffers[i] = buffer_empty(1L << round->size_bits, hash(message->seed, 7) % LAYOUTS);
    MPI_Irecv_c(CONTENTS(side->buffers[i]), round->any_source ? MPI_ANY_SOURCE : message->peer,
                round->any_tag ? MPI_ANY_TAG : message->tag, round->comm, &side->requests[i]);
}

// A receive must have the earliest message from its source that fits and no earlier one took.
static void check_receive(const Round* round, Side* side, int i) {
    const Message* asked = &side->messages[side->count - 1 - i];
    const MPI_Status* status = &side->statuses[i];
    CHECK(round->any_source || status->MPI_SOURCE == asked->peer);
    Message* due = side->messages;
    while (due->claimed || due->peer != status->MPI_SOURCE ||
           (!round->any_tag && due->tag != asked->tag)) {
        due++;
        CHECK(due < side->messages + side->count);
    }
    due->claimed = true;
    CHECK_EQUAL(status->MPI_TAG, due->tag);
    CHECK_EQUAL(received_bytes(status), due->size);
    buffer_check(&side->buffers[i], due->size, due->seed);
}

static void release(Side* side) {
    for (int i = 0; i < side->count; i++) {
        buffer_free(&side->buffers[i]);
    }
    free(side->messages);
    free(side->buffers);
    free(side->requests);
    free(side->statuses);
}

static void play(const Round* round) {
    Side sends = plan(round, true);
    Side receives = plan(round, false);
    const long dice = hash(round->seed, round->rank);
    const long send_share = 1 + dice % 9;
    for (int step = 0; sends.started < sends.count || receives.started < receives.count; step++) {
        const long roll = hash(dice, step) % 11;
        if (roll == 10) {
            has_message(MPI_ANY_SOURCE, TAGS, round->comm);  // Lets the device make progress.
        } else if (roll < send_share && sends.started < sends.count) {
            start_send(round, &sends);
        } else if (roll >= send_share && receives.started < receives.count) {
            start_receive(round, &receives);
        }
    }
    MPI_Waitall(sends.count, sends.requests, sends.statuses);
    MPI_Waitall(receives.count, receives.requests, receives.statuses);
    for (int i = 0; i < receives.count; i++) {
        check_receive(round, &receives, i);
    }
    release(&sends);
    release(&receives);
}

void random_traffic(MPI_Comm comm, long seed, int rounds) {
    Round round = {.comm = comm};
    int inter = 0;
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &round.peers);
    MPI_Comm_rank(comm, &round.rank);
    for (int i = 0; i < rounds; i++) {
        describe("random traffic, seed %ld, round %d", seed, i);
        round.seed = hash(seed, i);
        round.size_bits = 1 + (int)(hash(round.seed, -1) % MAX_SIZE_BITS);
        round.any_source = hash(round.seed - round.rank, -2) % 2;
        round.any_tag = hash(round.seed - round.rank, -3) % 2;
        play(&round);
        MPI_Barrier(comm);  // Keeps wildcards away from the next round's messages.
    }
}
