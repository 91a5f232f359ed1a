// A round of collectives: one communicator, and batches of calls that are pending together.
#include "collective.h"
#include "parts.h"
#include "trace.h"

// In MIN_BATCHES of each round the calls take turns, so that a slow run too leaves none out.
enum { CALLS_BEFORE_TEAM = 8, MAX_BATCH = 3, MIN_BATCHES = 8, MAX_BATCHES = 24, MAX_RUNS = 3 };

static long tried[COMM_KINDS][COLLECTIVES][FORMS][2];

static void begin(Collective* call, bool free_early) {
    collective_trace(call, "calling");
    CHECK_SUCCESS(collective_invoke(call));
    if (free_early) {
        collective_free_handles(call);
    }
    tried[call->comm->kind][call->kind][call->form][call->large]++;
}

static void complete(Collective* call, bool polling) {
    collective_trace(call, "completing");
    for (int done = !polling; !done;) {
        CHECK_SUCCESS(MPI_Test(&call->request, &done, MPI_STATUS_IGNORE));
    }
    if (!polling) {
        CHECK_SUCCESS(MPI_Wait(&call->request, MPI_STATUS_IGNORE));
    }
    CHECK_EQUAL(call->request != MPI_REQUEST_NULL, call->form == PERSISTENT);
    collective_check(call);
}

// Each rank starts the persistent calls, and completes all, in an order of its own.
static void run_pending(Collective* calls, int count, int run, Rng* own) {
    int order[MAX_BATCH];
    permute(own, order, count);
    for (int i = 0; i < count; i++) {
        Collective* call = &calls[order[i]];
        if (call->form == PERSISTENT) {
            collective_trace(call, run == 0 ? "starting" : "starting again");
            collective_fill(call, run);
            CHECK_SUCCESS(MPI_Start(&call->request));
        }
    }
    permute(own, order, count);
    for (int i = 0; i < count; i++) {
        if (run == 0 || calls[order[i]].form == PERSISTENT) {
            complete(&calls[order[i]], one_in(own, 4));
        }
    }
}

// On a topology, mostly one of the neighbourhood calls.
static long draw_turn(const Comm* comm, Rng* rng) {
    const int kinds = collective_kinds(comm->kind);
    const int first = kinds == COLLECTIVES && !one_in(rng, 4) ? NEIGHBOR_ALLGATHER : 0;
    const long kind = first + below(rng, kinds - first);
    return kind + kinds * below(rng, 2L * FORMS);
}

static void run_batch(const Comm* comm, long turn, Rng* rng) {
    static Collective calls[MAX_BATCH];
    const int count = one_in(rng, 3) ? 1 + (int)below(rng, MAX_BATCH) : 1;
    const int runs = 1 + (int)below(rng, MAX_RUNS);
    Rng own = split(rng, world_rank());
    for (int i = 0; i < count; i++) {
        collective_draw(&calls[i], comm, i == 0 ? turn : draw_turn(comm, rng), rng);
        // A persistent call must not use what its buffers hold now.
        collective_fill(&calls[i], MAX_RUNS);
        begin(&calls[i], one_in(&own, 2));
    }
    for (int run = 0; run < runs; run++) {
        run_pending(calls, count, run, &own);
    }
    for (int i = 0; i < count; i++) {
        if (calls[i].form == PERSISTENT) {
            CHECK_SUCCESS(MPI_Request_free(&calls[i].request));
        }
        collective_close(&calls[i]);
    }
}

void collectives_round(Rng* rng) {
    Rng calls = split(rng, 0);
    static const CommKind kinds[] = {INTRA, INTER, CARTESIAN,        INTRA,
                                     INTER, GRAPH, DISTRIBUTED_GRAPH};
    Comm comm = comm_draw(rng, kinds[current_round() % LENGTH(kinds)]);
    if (comm.handle == MPI_COMM_NULL) {
        return;
    }
    // A team forms only after more blocking collectives than a round has.
    for (long left = below(&calls, 2) * CALLS_BEFORE_TEAM; left > 0; left--) {
        CHECK_SUCCESS(MPI_Barrier(comm.handle));
    }
    const long first_turn = current_round() / LENGTH(kinds) * MIN_BATCHES;
    for (long left = MIN_BATCHES + below(&calls, MAX_BATCHES - MIN_BATCHES); left > 0; left--) {
        run_batch(&comm, left <= MIN_BATCHES ? first_turn + left : draw_turn(&comm, &calls),
                  &calls);
    }
    CHECK_SUCCESS(MPI_Comm_free(&comm.handle));
}

bool collectives_is_covered(void) {
    merge_counts(&tried[0][0][0][0], sizeof tried / sizeof(long));
    for (CommKind comm = INTRA; comm < COMM_KINDS; comm++) {
        const int kinds = comm == INTER && world_size() == 1 ? 0 : collective_kinds(comm);
        for (int kind = 0; kind < kinds; kind++) {
            for (Form form = BLOCKING; form < FORMS; form++) {
                describe("%s on %s, in form %d", patterns[kind].name, comm_kind_names[comm], form);
                if (tried[comm][kind][form][false] == 0 || tried[comm][kind][form][true] == 0) {
                    return false;
                }
            }
        }
    }
    return true;
}
