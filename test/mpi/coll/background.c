// Usage: background single|multiple
//
// A collective completes on one rank while all the others sleep outside MPI. That rank starts last,
// and only its signal wakes them, so a collective that needs another call of theirs hangs the job.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../support/buffer.h"
#include "../support/calls.h"

enum { LONGS = 2 * MIB / sizeof(long), GUARD = -1, ROOT = 0 };

// An element of a strided buffer. Predefined operations take no derived types, so the allreduce has
// MPI_MAXLOC on these. The other collectives move the values alone.
typedef struct {
    long value;
    int location;
} Pair;

typedef struct {
    CallKind kind;
    Layout layout;
    CallForm form;
    int count;  // Of the values in a block.
    int values;
    MPI_Datatype block;
    void* in;
    void* out;
    MPI_Request request;
} Collective;

static sigset_t wake_up;
static int* processes;

static void await_signal(void) {
    int received = 0;
    CHECK_EQUAL(sigwait(&wake_up, &received), 0);
}

// Real-time signals are queued, so that several count as several.
static void signal_rank(int rank) { CHECK_EQUAL(kill(processes[rank], SIGRTMIN), 0); }

static long* value_at(const Collective* call, void* buffer, int index) {
    return call->layout == STRIDED ? &((Pair*)buffer)[index].value : &((long*)buffer)[index];
}

static long value_of(int rank, int index, int run) {
    return ((long)run * LONGS + index) * world_size() + (rank + index) % world_size();
}

static void fill(const Collective* call, int run) {
    for (int index = 0; index < call->values; index++) {
        const bool has_result = call->kind == CALL_BCAST && world_rank() == ROOT;
        *value_at(call, call->in, index) = value_of(world_rank(), index, run);
        *value_at(call, call->out, index) = has_result ? value_of(ROOT, index, run) : GUARD;
        if (call->layout == STRIDED) {
            ((Pair*)call->in)[index].location = world_rank();
            ((Pair*)call->out)[index].location = GUARD;
        }
    }
}

static Pair expected_at(const Collective* call, int index, int run) {
    if (call->kind == CALL_BCAST) {
        return (Pair){value_of(ROOT, index, run), GUARD};
    }
    if (call->kind == CALL_ALLTOALL) {
        const int origin = world_rank() * call->count + index % call->count;
        return (Pair){value_of(index / call->count, origin, run), GUARD};
    }
    Pair largest = {GUARD, GUARD};
    long sum = 0;
    for (int rank = 0; rank < world_size(); rank++) {
        const long value = value_of(rank, index, run);
        largest = value > largest.value ? (Pair){value, rank} : largest;
        sum += value;
    }
    return call->layout == STRIDED ? largest : (Pair){sum, GUARD};
}

static void check_result(const Collective* call, int run) {
    for (int index = 0; index < call->values; index++) {
        const Pair expected = expected_at(call, index, run);
        CHECK_EQUAL(*value_at(call, call->out, index), expected.value);
        if (call->layout == STRIDED) {
            CHECK_EQUAL(((Pair*)call->out)[index].location, expected.location);
        }
    }
}

#define INVOKE(Name, name, ...)                                                          \
    (call->form == AS_PERSISTENT                                                         \
         ? MPI_##Name##_init(__VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &call->request) \
         : MPI_I##name(__VA_ARGS__, MPI_COMM_WORLD, &call->request))

static int invoke(Collective* call) {
    const bool strided = call->layout == STRIDED;
    switch (call->kind) {
        case CALL_BCAST:
            return INVOKE(Bcast, bcast, call->out, 1, call->block, ROOT);
        case CALL_ALLTOALL:
            return INVOKE(Alltoall, alltoall, call->in, 1, call->block, call->out, 1, call->block);
        default:
            return INVOKE(Allreduce, allreduce, call->in, call->out, call->count,
                          strided ? MPI_LONG_INT : MPI_LONG, strided ? MPI_MAXLOC : MPI_SUM);
    }
}

static void open_collective(Collective* call) {
    const int blocks = call->kind == CALL_ALLTOALL ? world_size() : 1;
    const MPI_Aint step = call->layout == STRIDED ? sizeof(Pair) : sizeof(long);
    call->count = LONGS / blocks;
    call->values = call->count * blocks;
    call->in = allocate(call->values, step);
    call->out = allocate(call->values, step);
    MPI_Datatype vector = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector(call->count, 1, step, MPI_LONG, &vector);
    MPI_Type_create_resized(vector, 0, call->count * step, &call->block);
    MPI_Type_commit(&call->block);
    MPI_Type_free(&vector);
    if (call->form == AS_PERSISTENT) {
        CHECK_EQUAL(invoke(call), MPI_SUCCESS);
    }
}

static void close_collective(Collective* call) {
    if (call->form == AS_PERSISTENT) {
        MPI_Request_free(&call->request);
    }
    MPI_Type_free(&call->block);
    free(call->in);
    free(call->out);
}

static void begin(Collective* call) {
    CHECK_EQUAL(call->form == AS_PERSISTENT ? MPI_Start(&call->request) : invoke(call),
                MPI_SUCCESS);
}

// Messages that reach a sleeper ahead of the collective's. Their tags go through the sizes, and
// then through these.
static const long message_sizes[] = {40, 20000, 300000};
static const struct {
    Layout sent;
    Layout received;
    bool posted;  // Before the sleep.
} routes[] = {{CONTIGUOUS, CONTIGUOUS, true},
              {STRIDED, CONTIGUOUS, true},
              {CONTIGUOUS, STRIDED, false},
              {CONTIGUOUS, STRIDED, true},
              {STRIDED, STRIDED, true}};

// A message for a pending strided receive pauses the background until the program's next call, so
// beside those that follow the harmless ones, only the results count.
enum { SIZES = LENGTH(message_sizes), HARMLESS = 3 * SIZES, MESSAGES = LENGTH(routes) * SIZES };

static long size_of(int tag) { return message_sizes[tag % SIZES]; }

static void sleep_through(Collective* call, int awake, int messages) {
    Buffer buffers[MESSAGES];
    MPI_Request requests[MESSAGES];
    for (int tag = 0; tag < messages; tag++) {
        buffers[tag] = buffer_empty(size_of(tag), routes[tag / SIZES].received);
        if (routes[tag / SIZES].posted) {
            MPI_Irecv_c(CONTENTS(buffers[tag]), awake, tag, MPI_COMM_WORLD, &requests[tag]);
        }
    }
    begin(call);
    signal_rank(awake);
    await_signal();
    CHECK_EQUAL(MPI_Wait(&call->request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int tag = 0; tag < messages; tag++) {
        if (!routes[tag / SIZES].posted) {
            MPI_Irecv_c(CONTENTS(buffers[tag]), awake, tag, MPI_COMM_WORLD, &requests[tag]);
        }
        MPI_Status status;
        CHECK_EQUAL(MPI_Wait(&requests[tag], &status), MPI_SUCCESS);
        check_received(&buffers[tag], &status, size_of(tag), awake, tag);
        buffer_free(&buffers[tag]);
    }
}

// Gives the sleepers' progress threads time to meet all that has been sent.
static void poll_for_a_while(void) {
    for (int poll = 0; poll < 20; poll++) {
        CHECK(!has_message(MPI_ANY_SOURCE, MESSAGES, MPI_COMM_WORLD));
        sleep_seconds(0.001);
    }
}

static void stay_awake(Collective* call, int messages) {
    const int sleepers = world_size() - 1;
    Buffer buffers[MESSAGES];
    MPI_Request* requests = allocate(MESSAGES * (size_t)sleepers, sizeof(MPI_Request));
    for (int sleeper = 0; sleeper < sleepers; sleeper++) {
        await_signal();
    }
    for (int tag = 0; tag < messages; tag++) {
        buffers[tag] = buffer_filled(size_of(tag), routes[tag / SIZES].sent, tag);
        for (int sleeper = 0; sleeper < sleepers; sleeper++) {
            MPI_Isend_c(CONTENTS(buffers[tag]), (world_rank() + 1 + sleeper) % world_size(), tag,
                        MPI_COMM_WORLD, &requests[tag * sleepers + sleeper]);
        }
    }
    begin(call);
    if (messages <= HARMLESS) {
        CHECK_EQUAL(MPI_Wait(&call->request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    } else {
        poll_for_a_while();
    }
    for (int sleeper = 0; sleeper < sleepers; sleeper++) {
        signal_rank((world_rank() + 1 + sleeper) % world_size());
    }
    CHECK_EQUAL(MPI_Wait(&call->request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int index = 0; index < messages * sleepers; index++) {
        CHECK_EQUAL(MPI_Wait(&requests[index], MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    for (int tag = 0; tag < messages; tag++) {
        buffer_free(&buffers[tag]);
    }
    free(requests);
}

// The root and the last rank take turns to stay awake, and the form decides which begins.
static void run_beside_messages(Collective call) {
    static const int message_counts[] = {0, HARMLESS, MESSAGES};
    open_collective(&call);
    for (int run = 0; run < LENGTH(message_counts); run++) {
        const int awake = (run + call.form) % 2 == 0 ? ROOT : world_size() - 1;
        const int messages = message_counts[run];
        describe("kind %d, layout %d, form %d, run %d", call.kind, call.layout, call.form, run);
        fill(&call, run);
        if (world_rank() == awake) {
            stay_awake(&call, messages);
        } else {
            sleep_through(&call, awake, messages);
        }
        check_result(&call, run);
        MPI_Barrier(MPI_COMM_WORLD);  // No signal of this run may be taken for one of the next.
    }
    close_collective(&call);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    sigemptyset(&wake_up);
    sigaddset(&wake_up, SIGRTMIN);
    CHECK_EQUAL(pthread_sigmask(SIG_BLOCK, &wake_up, NULL), 0);
    start(strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    processes = allocate(world_size(), sizeof(int));
    MPI_Allgather(&(int){getpid()}, 1, MPI_INT, processes, 1, MPI_INT, MPI_COMM_WORLD);
    static const CallKind kinds[] = {CALL_ALLREDUCE, CALL_BCAST, CALL_ALLTOALL};
    for (Layout layout = CONTIGUOUS; layout < LAYOUTS; layout++) {
        for (int index = 0; index < LENGTH(kinds); index++) {
            for (CallForm form = AS_NONBLOCKING; form <= AS_PERSISTENT; form++) {
                run_beside_messages(
                    (Collective){.kind = kinds[index], .layout = layout, .form = form});
            }
        }
    }
    free(processes);
    return finish();
}
