// What programs do with collectives at the edge of what MPI allows, or just beyond it.
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "../support/forms.h"

// The receive counts are only the room that there is.
static void empty_halo(void) {
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){world_size()}, (int[]){true}, false, &ring);
    const int sent[2] = {world_rank(), world_rank()};
    int received[2] = {-1, -1};
    const int places[2] = {0, 1};
    CHECK_EQUAL(COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, sent, ((int[]){0, 1}), places,
                           MPI_INT, received, ((int[]){1, 1}), places, MPI_INT, ring),
                MPI_SUCCESS);
    CHECK_EQUAL(received[0], (world_rank() + world_size() - 1) % world_size());
    CHECK_EQUAL(received[1], -1);
    MPI_Comm_free(&ring);
}

// A layout of all the records would take 80 bytes for each.
static void wrapped_records(void) {
    enum { RECORDS = 1 << 19, WORDS = 4 };
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Datatype padded = MPI_DATATYPE_NULL;
    MPI_Datatype all = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                           (MPI_Datatype[]){MPI_SHORT, MPI_INT}, &record);
    MPI_Type_create_resized(record, 0, WORDS * sizeof(int), &padded);
    MPI_Type_commit(&padded);
    MPI_Type_contiguous(RECORDS, padded, &all);
    MPI_Type_commit(&all);
    int* words = allocate(RECORDS, WORDS * sizeof *words);
    for (int index = 0; index < RECORDS * WORDS; index++) {
        words[index] = world_rank() == 0 ? index : -1;
    }
    const double before = peak_resident_mib();
    CHECK_EQUAL(COLLECTIVE(Bcast, bcast, words, 1, all, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    CHECK_MEMORY_BELOW(peak_resident_mib() - before, 16);
    for (int index = 2; index < RECORDS * WORDS && world_rank() != 0; index += WORDS) {
        CHECK(words[index] == index && words[index + 1] == -1);
    }
    free(words);
    MPI_Type_free(&all);
    MPI_Type_free(&padded);
    MPI_Type_free(&record);
}

// Only the root can see that its blocks are too long.
static void refused_on_one_rank(void) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    double values[2] = {0};
    const int error = COLLECTIVE_C(Scatter, scatter, values, (MPI_Count)1 << 60, MPI_DOUBLE,
                                   values + 1, 1, MPI_DOUBLE, 0, comm);
    CHECK(error_says(error, world_rank() == 0 ? "2^63 bytes" : "because of rank 0"));
    MPI_Comm_free(&comm);
}

// Rank 1 adds while it sleeps, in a thread that has started before the program chose how to round.
static void rounding_mode(void) {
    for (int round = 0; round < 2; round++) {
        CHECK_EQUAL(fesetround(round == 0 ? FE_TONEAREST : FE_UPWARD), 0);
        double sum = world_rank() == 0 ? 1 : 0x1p-80;
        MPI_Request request = MPI_REQUEST_NULL;
        if (world_rank() == 0) {
            hear(1);
        }
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        if (world_rank() == 1) {
            tell(0, 0);
            sleep_seconds(0.1);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(round == 0 ? sum == 1 : sum > 1);
    }
    CHECK_EQUAL(fesetround(FE_TONEAREST), 0);
}

// The barrier ends while the last rank finalizes.
static int finalize_with_a_barrier_pending(void) {
    start(MPI_THREAD_SINGLE);
    sleep_seconds(world_rank() == 0 ? 0.2 : 0);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    return finish();
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "pending") == 0) {
        return finalize_with_a_barrier_pending();
    }
    const Scenario scenarios[] = {{"records", wrapped_records},
                                  {"halo", empty_halo},
                                  {"refused", refused_on_one_rank},
                                  {"rounding", rounding_mode}};
    return RUN_IN_EACH_FORM(argc, argv, scenarios);
}
