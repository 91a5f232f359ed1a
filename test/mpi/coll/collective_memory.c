// The memory that collectives take grows neither with the message nor with the communicators.
#include <stdlib.h>

#include "../support/forms.h"
#include "../support/usage.h"

// A communicator on one node gets its team at its eighth blocking collective.
enum { CALLS_FOR_A_TEAM = 10 };

// Each run of longs is followed by a gap of one.
enum { RUN = 8, STRIDE = RUN + 1, GAP = -1 };

static void fill_runs(long* cells, long runs, long first) {
    for (long run = 0; run < runs; run++) {
        for (int index = 0; index < RUN; index++) {
            cells[run * STRIDE + index] = first + run * RUN + index;
        }
        cells[run * STRIDE + RUN] = GAP;
    }
}

static void check_runs(const long* cells, long runs, long first) {
    long wrong = 0;
    for (long run = 0; run < runs; run++) {
        for (int index = 0; index < RUN; index++) {
            wrong += cells[run * STRIDE + index] != first + run * RUN + index;
        }
        wrong += cells[run * STRIDE + RUN] != GAP;
    }
    CHECK_EQUAL(wrong, 0);
}

static MPI_Datatype type_of_runs(long runs) {
    MPI_Datatype vector = MPI_DATATYPE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector((int)runs, RUN, STRIDE, MPI_LONG, &vector);
    MPI_Type_create_resized(vector, 0, runs * STRIDE * (MPI_Aint)sizeof(long), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&vector);
    return type;
}

// The result has 256 MiB.
static void strided_allgather(void) {
    const long runs = 256 * MIB / (RUN * (long)sizeof(long)) / world_size();
    MPI_Datatype type = type_of_runs(runs);
    long* in = allocate(runs * STRIDE, sizeof(long));
    long* out = allocate(world_size() * runs * STRIDE, sizeof(long));
    fill_runs(in, runs, 0);
    fill_runs(out, world_size() * runs, 0);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    const double before = peak_resident_mib();
    static const CallForm forms[] = {AS_BLOCKING, AS_NONBLOCKING, AS_PERSISTENT, AS_BLOCKING};
    for (int turn = 0; turn < LENGTH(forms); turn++) {
        for (int call = 0; turn == LENGTH(forms) - 1 && call < CALLS_FOR_A_TEAM; call++) {
            MPI_Barrier(comm);
        }
        current_form = forms[turn];
        fill_runs(in, runs, turn + 1 + world_rank() * runs * RUN);
        CHECK_EQUAL(COLLECTIVE(Allgather, allgather, in, 1, type, out, 1, type, comm), MPI_SUCCESS);
        describe("turn %d", turn);
        check_runs(out, world_size() * runs, turn + 1);
        CHECK_MEMORY_BELOW(peak_resident_mib() - before, 64);
    }
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
    free(in);
    free(out);
}

static MPI_Comm make_busy_communicator(void) {
    enum { COUNT = 64 * KIB / sizeof(double) };
    static double terms[COUNT];
    static double sums[COUNT];
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int call = 1; call <= CALLS_FOR_A_TEAM; call++) {
        terms[0] = terms[COUNT - 1] = call;
        MPI_Allreduce(terms, sums, COUNT, MPI_DOUBLE, MPI_SUM, comm);
        CHECK_EQUAL(sums[0], call * world_size());
        CHECK_EQUAL(sums[COUNT - 1], call * world_size());
    }
    return comm;
}

// The first half fills every pool. The second may add only what describes a communicator. A rank's
// resident memory includes the shared buffers of the others on its node.
static void many_communicators(void) {
    enum { HALF = 500, MAX_MIB_A_RANK = 16, MAX_KIB_EACH = 8 };
    static MPI_Comm comms[2][HALF];
    double resident[3] = {usage().resident_mib};
    for (int half = 0; half < 2; half++) {
        for (int index = 0; index < HALF; index++) {
            comms[half][index] = make_busy_communicator();
        }
        resident[half + 1] = usage().resident_mib;
    }
    describe("%.1f MiB, then %.1f, then %.1f", resident[0], resident[1], resident[2]);
    CHECK_MEMORY_BELOW(resident[2] - resident[0], MAX_MIB_A_RANK * world_size());
    CHECK_MEMORY_BELOW((resident[2] - resident[1]) * KIB / HALF, MAX_KIB_EACH);
    for (int index = 0; index < 2 * HALF; index++) {
        MPI_Comm_free(&comms[index / HALF][index % HALF]);
    }
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"communicators", many_communicators},
                                         {"allgather", strided_allgather}};
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
