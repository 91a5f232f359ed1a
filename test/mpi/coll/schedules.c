// The requests of nonblocking and persistent collectives, and the tags of MPICH's, on two ranks.
#include "../support/check.h"

// Each collective takes its communicator's next tag. Here one communicator goes through all of its
// tags, while a collective is pending on another.
static void wrap_tags(void) {
    if (world_rank() != 0) {
        hear(0);
    }
    MPI_Request pending;
    MPI_Ibarrier(MPI_COMM_WORLD, &pending);
    if (world_rank() == 0) {
        const int* max_tag = NULL;
        int found = 0;
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void*)&max_tag, &found);
        CHECK(found);
        for (long tag = 0; tag <= *max_tag; tag++) {
            MPI_Request request;
            MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &request);
            MPI_Request_free(&request);
        }
        tell(1, 0);
    }
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
}

// The root has started a persistent collective, whose tag comes round again before the other does.
static void keep_persistent_tag(void) {
    const int* max_tag = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void*)&max_tag, &found);
    CHECK(found);
    long kept = world_rank() == 0 ? -1 : 0;
    MPI_Request persistent;
    MPI_Bcast_init(&kept, 1, MPI_LONG, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
    if (world_rank() == 0) {
        MPI_Start(&persistent);
    }
    for (long call = 0; call <= *max_tag; call++) {
        MPI_Request request;
        if (call % (*max_tag / 2) < *max_tag / 2 - 10000) {
            MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
            MPI_Request_free(&request);
        } else {
            long word = world_rank() == 0 ? call : 0;
            MPI_Ibcast(&word, 1, MPI_LONG, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK_EQUAL(word, call);
        }
    }
    if (world_rank() != 0) {
        MPI_Start(&persistent);
    }
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    CHECK_EQUAL(kept, -1);
    MPI_Request_free(&persistent);
}

// A progress thread completes the persistent request, and the next collective takes its memory.
static void free_at_once(void) {
    for (int round = 0; round < 5000; round++) {
        MPI_Request request;
        MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
        int ranks = 1;
        MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(ranks, world_size());
    }
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {
        {"tags", wrap_tags}, {"persistent-tag", keep_persistent_tag}, {"freed", free_at_once}};
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
