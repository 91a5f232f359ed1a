// An all-to-all in which the ranks describe nothing in different ways: as no elements, or as one
// element of an empty type. A rank that took only the first for empty would leave the others
// behind.
#include <stdlib.h>

#include "../support/forms.h"

// A communicator on one node gets its team at its eighth blocking collective.
enum { MAX_EARLIER_CALLS = 9, GUARD = 77 };

static void swap_ranks(MPI_Comm comm) {
    int* blocks = allocate(world_size(), sizeof(int));
    for (int rank = 0; rank < world_size(); rank++) {
        blocks[rank] = world_rank() * world_size() + rank;
    }
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, blocks, 1, MPI_INT, comm);
    for (int rank = 0; rank < world_size(); rank++) {
        CHECK_EQUAL(blocks[rank], rank * world_size() + world_rank());
    }
    free(blocks);
}

static void swap_nothing(MPI_Comm comm, int count, MPI_Datatype type) {
    const int in = 0;
    int out = GUARD;
    CHECK_EQUAL(COLLECTIVE(Alltoall, alltoall, &in, count, type, &out, count, type, comm),
                MPI_SUCCESS);
    CHECK_EQUAL(out, GUARD);
}

static void one_rank_differs(void) {
    MPI_Datatype empty = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    for (int earlier = 0; earlier <= MAX_EARLIER_CALLS; earlier++) {
        for (int first_count = 0; first_count < 2; first_count++) {
            MPI_Comm comm = MPI_COMM_NULL;
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            for (int call = 0; call < earlier; call++) {
                swap_ranks(comm);
            }
            const int count = world_rank() == 0 ? first_count : 1 - first_count;
            swap_nothing(comm, count, count == 0 ? MPI_INT : empty);
            swap_ranks(comm);  // The ranks must still be in step.
            MPI_Comm_free(&comm);
        }
    }
    MPI_Type_free(&empty);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"one-differs", one_rank_differs}};
    return RUN_IN_EACH_FORM(argc, argv, scenarios);
}
