// Collectives that are pending together: thousands, in different orders, beyond the life of their
// handles, and in several threads.
#include <stdlib.h>
#include <string.h>

#include "../support/buffer.h"
#include "../support/calls.h"
#include "../support/threads.h"

// One of a series of collectives, whose number decides its kind, its size and its data.
typedef struct {
    int number;
    int count;
    long* in;
    long* out;
    MPI_Request request;
} Job;

typedef enum { ALLREDUCE, BCAST, ALLGATHER, ALLTOALL, SCAN, BARRIER, REDUCE, JOB_KINDS } JobKind;

static JobKind kind_of(const Job* job) { return job->number % JOB_KINDS; }

static int root_of(const Job* job) { return job->number / JOB_KINDS % world_size(); }

static long term(const Job* job, int run, int rank, int index) {
    return (job->number * 100L + run) * (rank + 1) + index;
}

// The sum of the terms of the first ranks.
static long sum_of(const Job* job, int run, int ranks, int index) {
    long sum = 0;
    for (int rank = 0; rank < ranks; rank++) {
        sum += term(job, run, rank, index);
    }
    return sum;
}

static Job job_open(int number, int count) {
    const size_t longs = (size_t)count * world_size();
    return (Job){number, count, allocate(longs, sizeof(long)), allocate(longs, sizeof(long)),
                 MPI_REQUEST_NULL};
}

static void job_fill(const Job* job, int run) {
    for (int index = 0; index < job->count * world_size(); index++) {
        job->in[index] = term(job, run, world_rank(), index);
        job->out[index] = -1;
    }
}

#define INVOKE(Name, name, ...)                                                \
    (persistent ? MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &job->request) \
                : MPI_I##name(__VA_ARGS__, &job->request))

static int job_invoke(Job* job, bool persistent) {
    const int count = job->count;
    const int root = root_of(job);
    long* in = job->in;
    long* out = job->out;
    MPI_Comm comm = MPI_COMM_WORLD;
    switch (kind_of(job)) {
        case ALLREDUCE:
            return INVOKE(Allreduce, allreduce, in, out, count, MPI_LONG, MPI_SUM, comm);
        case BCAST:
            return INVOKE(Bcast, bcast, world_rank() == root ? in : out, count, MPI_LONG, root,
                          comm);
        case ALLGATHER:
            return INVOKE(Allgather, allgather, in, count, MPI_LONG, out, count, MPI_LONG, comm);
        case ALLTOALL:
            return INVOKE(Alltoall, alltoall, in, count, MPI_LONG, out, count, MPI_LONG, comm);
        case SCAN:
            return INVOKE(Scan, scan, in, out, count, MPI_LONG, MPI_SUM, comm);
        case REDUCE:
            return INVOKE(Reduce, reduce, in, out, count, MPI_LONG, MPI_SUM, root, comm);
        default:
            return INVOKE(Barrier, barrier, comm);
    }
}

static long job_result(const Job* job, int run, int block, int index) {
    const bool is_root = world_rank() == root_of(job);
    switch (kind_of(job)) {
        case ALLREDUCE:
            return block == 0 ? sum_of(job, run, world_size(), index) : -1;
        case BCAST:
            return block == 0 && !is_root ? term(job, run, root_of(job), index) : -1;
        case ALLGATHER:
            return term(job, run, block, index);
        case ALLTOALL:
            return term(job, run, block, world_rank() * job->count + index);
        case SCAN:
            return block == 0 ? sum_of(job, run, world_rank() + 1, index) : -1;
        case REDUCE:
            return block == 0 && is_root ? sum_of(job, run, world_size(), index) : -1;
        default:
            return -1;
    }
}

static void job_complete(Job* job, int run) {
    describe("collective %d, run %d", job->number, run);
    CHECK_EQUAL(MPI_Wait(&job->request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int index = 0; index < job->count * world_size(); index++) {
        CHECK_EQUAL(job->out[index], job_result(job, run, index / job->count, index % job->count));
    }
}

static void job_close(Job* job) {
    if (job->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&job->request);
    }
    free(job->in);
    free(job->out);
}

enum { LONG_COUNT = 12000 };

// The last rank starts its own only when the others have started all of theirs.
static void thousands(void) {
    enum { JOBS = 5000, ONE_LONG_IN = 250 };
    static Job jobs[JOBS];
    const int last = world_size() - 1;
    for (int rank = 0; world_rank() == last && rank < last; rank++) {
        hear(rank);
    }
    for (int number = 0; number < JOBS; number++) {
        jobs[number] = job_open(number, number % ONE_LONG_IN == 0 ? LONG_COUNT : 1 + number % 3);
        job_fill(&jobs[number], 0);
        CHECK_EQUAL(job_invoke(&jobs[number], false), MPI_SUCCESS);
    }
    if (world_rank() != last) {
        tell(last, 0);
    }
    for (int number = JOBS - 1; number >= 0; number--) {
        job_complete(&jobs[number], 0);
        job_close(&jobs[number]);
    }
}

// In each run one rank completes a collective before it starts the next, so that none of the
// others' can wait for one that they started earlier.
static void start_orders(void) {
    enum { JOBS = 43 };  // A prime, so that every step goes through all.
    Job jobs[JOBS];
    for (int number = 0; number < JOBS; number++) {
        jobs[number] = job_open(number, number % 3 == 0 ? LONG_COUNT : 2);
        CHECK_EQUAL(job_invoke(&jobs[number], true), MPI_SUCCESS);
    }
    for (int run = 0; run <= world_size(); run++) {
        const long step = 1 + hash(run, world_rank()) % (JOBS - 1);
        const bool one_by_one = world_rank() == run;
        for (int turn = 1; turn <= JOBS; turn++) {
            Job* job = &jobs[turn * step % JOBS];
            job_fill(job, run);
            CHECK_EQUAL(MPI_Start(&job->request), MPI_SUCCESS);
            if (one_by_one) {
                job_complete(job, run);
            }
        }
        for (int number = 0; !one_by_one && number < JOBS; number++) {
            job_complete(&jobs[number], run);
        }
    }
    for (int number = 0; number < JOBS; number++) {
        job_close(&jobs[number]);
    }
}

// The function scale * x + offset, modulo 2^64. Its datatype leaves out the gap.
typedef struct {
    unsigned long scale;
    unsigned long gap;
    unsigned long offset;
} Affine;

// These two are associative, do not commute, and give different results.
static void compose(void* in, void* in_out, int* count, MPI_Datatype* type) {
    (void)type;
    const Affine* outer = in;
    for (Affine* inner = in_out; inner < (Affine*)in_out + *count; inner++, outer++) {
        inner->offset = outer->scale * inner->offset + outer->offset;
        inner->scale *= outer->scale;
    }
}

static void compose_backwards(void* in, void* in_out, int* count, MPI_Datatype* type) {
    (void)type;
    const Affine* inner = in;
    for (Affine* outer = in_out; outer < (Affine*)in_out + *count; outer++, inner++) {
        outer->offset += outer->scale * inner->offset;
        outer->scale *= inner->scale;
    }
}

typedef struct {
    MPI_User_function* function;
    int count;
    long seed;
    MPI_Datatype type;
    MPI_Op op;
    Affine* in;
    Affine* out;
} Composition;

static Affine affine_of(const Composition* call, int rank, int index) {
    const unsigned long bits = hash(call->seed + rank, index);
    return (Affine){bits | 1U, 1, bits >> 7U};
}

static Composition composition_open(MPI_User_function* function, int count, long seed) {
    Composition call = {.function = function, .count = count, .seed = seed};
    MPI_Type_vector(2, 1, 2, MPI_UNSIGNED_LONG, &call.type);
    MPI_Type_commit(&call.type);
    MPI_Op_create(function, false, &call.op);
    call.in = allocate(count, sizeof(Affine));
    call.out = allocate(count, sizeof(Affine));
    for (int index = 0; index < count; index++) {
        call.in[index] = affine_of(&call, world_rank(), index);
    }
    return call;
}

// Leaves the request null if the form is the blocking one.
static MPI_Request composition_invoke(const Composition* call, CallForm form, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
#define ARGUMENTS call->in, call->out, call->count, call->type, call->op, comm
    const int error = form == AS_BLOCKING ? MPI_Allreduce(ARGUMENTS)
                      : form == AS_NONBLOCKING
                          ? MPI_Iallreduce(ARGUMENTS, &request)
                          : MPI_Allreduce_init(ARGUMENTS, MPI_INFO_NULL, &request);
#undef ARGUMENTS
    CHECK_EQUAL(error, MPI_SUCCESS);
    return request;
}

static void composition_free_handles(Composition* call) {
    MPI_Type_free(&call->type);
    MPI_Op_free(&call->op);
}

static void composition_close(Composition* call, MPI_Request request) {
    CHECK_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    if (request != MPI_REQUEST_NULL) {
        MPI_Request_free(&request);
    }
    for (int index = 0; index < call->count; index++) {
        Affine expected = affine_of(call, world_size() - 1, index);
        for (int rank = world_size() - 2; rank >= 0; rank--) {
            Affine earlier = affine_of(call, rank, index);
            call->function(&earlier, &expected, &(int){1}, NULL);
        }
        CHECK_EQUAL(call->out[index].scale, expected.scale);
        CHECK_EQUAL(call->out[index].gap, 0);
        CHECK_EQUAL(call->out[index].offset, expected.offset);
    }
    free(call->in);
    free(call->out);
}

// One rank joins only when the others have freed their handles, and made new ones that would take
// the place of whatever was freed too early.
static void outlive_handles(int count, CallForm form, int latecomer) {
    describe("%d elements, form %d, rank %d late", count, form, latecomer);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    Composition call = composition_open(compose, count, form);
    const bool is_late = world_rank() == latecomer;
    MPI_Request request =
        form == AS_PERSISTENT ? composition_invoke(&call, form, comm) : MPI_REQUEST_NULL;
    for (int rank = 1; is_late && rank < world_size(); rank++) {
        hear((latecomer + rank) % world_size());
    }
    if (form == AS_PERSISTENT) {
        CHECK_EQUAL(MPI_Start(&request), MPI_SUCCESS);
    } else {
        request = composition_invoke(&call, form, comm);
    }
    composition_free_handles(&call);
    MPI_Comm_free(&comm);
    Composition usurper = {0};
    MPI_Type_contiguous(5, MPI_CHAR, &usurper.type);
    MPI_Type_commit(&usurper.type);
    MPI_Op_create(compose_backwards, true, &usurper.op);
    if (!is_late) {
        CHECK(!test_request(&request));
        tell(latecomer, 0);
    }
    composition_close(&call, request);
    composition_free_handles(&usurper);
}

static void freed_handles(void) {
    for (int latecomer = 0; latecomer < world_size(); latecomer++) {
        for (CallForm form = AS_NONBLOCKING; form <= AS_PERSISTENT; form++) {
            outlive_handles(1, form, latecomer);
            outlive_handles(3 * LONG_COUNT, form, latecomer);
        }
    }
}

static void compose_in_thread(int thread, MPI_Comm comm) {
    enum { ROUNDS = 60, ONE_LONG_IN = 10 };
    for (int round = 0; round < ROUNDS; round++) {
        describe("thread %d, round %d", thread, round);
        const CallForm form = (thread + round) % (AS_PERSISTENT + 1);
        Composition call =
            composition_open(thread % 2 == 0 ? compose : compose_backwards,
                             round % ONE_LONG_IN == 0 ? LONG_COUNT : 3, hash(thread, round) / 2);
        MPI_Request request = composition_invoke(&call, form, comm);
        if (form == AS_PERSISTENT) {
            CHECK_EQUAL(MPI_Start(&request), MPI_SUCCESS);
        }
        composition_free_handles(&call);
        composition_close(&call, request);
    }
}

static void threads(void) { in_threads(6, compose_in_thread); }

int main(int argc, char** argv) {
    static const Scenario threaded[] = {{"threads", threads}};
    static const Scenario scenarios[] = {
        {"thousands", thousands}, {"orders", start_orders}, {"freed", freed_handles}};
    if (argc > 1 && strcmp(argv[1], threaded[0].name) == 0) {
        return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, threaded);
    }
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
