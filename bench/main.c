// The table of workloads, and the command line that picks one.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

typedef struct {
    const char* name;
    double (*measure)(const Trial*);
    bool threaded;
    const char* figure;
} Workload;

static const Workload workloads[] = {
    {"pingpong", ping_pong, false, "us one way"},
    {"bystanders", ping_pong_among_bystanders, false, "as pingpong, the other ranks in MPI_Recv"},
    {"vector", vector_ping_pong, false, "us one way, for SIZE bytes of longs at stride 4"},
    {"stream", stream, false, "us per message, in windows of 64 messages or 8 MiB"},
    {"matching", matching, false, "us per message, for SIZE receives matched newest first"},
    {"ring", ring, false, "us per MPI_Sendrecv around all ranks"},
    {"fresh", fresh_exchange, false, "us per Irecv, write, Isend, Waitall and read, on a ring"},
    {"fresh-test", exchange_by_test, false, "as fresh, polling with MPI_Test"},
    {"fresh-testall", exchange_by_testall, false, "as fresh, polling with MPI_Testall"},
    {"fresh-iprobe", exchange_by_iprobe, false, "as fresh, receiving what MPI_Iprobe has found"},
    {"fresh-persistent", persistent_exchange, false, "as fresh, with persistent requests"},
    {"fresh-partitioned", partitioned_exchange, false, "as fresh, in 8 partitions"},
    {"fresh-asleep", exchange_asleep, false, "us inside MPI, with 30 ms asleep before the Waitall"},
    {"halo2d", halo_2d, false, "us per exchange of a square's edges of SIZE doubles, as subarrays"},
    {"halo3d", halo_3d, false, "the same for a cube's faces"},
    {"halo3d-new-types", halo_with_new_types, false, "the same, making the datatypes each time"},
    {"particles", particles, false, "us per MPI_Sendrecv of SIZE structs with gaps, on a ring"},
    {"waitany", waitany, false, "us per round trip that completes one of SIZE receives"},
    {"waitsome", waitsome, false, "as waitany"},
    {"isendrecv", pending_isendrecv, false, "us per request, with SIZE pending at once"},
    {"manager", manager, false, "us per task of SIZE bytes that rank 0 deals out and gets back"},
    {"barrier", barrier, false, "us per barrier, at any SIZE"},
    {"bcast", broadcast, false, "us per broadcast, from each rank in turn"},
    {"reduce", reduce, false, "us per sum of SIZE bytes of doubles, to each rank in turn"},
    {"allreduce", allreduce, false, "us per sum of SIZE bytes of doubles"},
    {"maxloc", allreduce_maxloc, false, "us per MPI_MAXLOC of a pair for each 8 bytes of SIZE"},
    {"iallreduce", iallreduce, false, "as allreduce, with MPI_Iallreduce and MPI_Wait"},
    {"iallreduce-asleep", iallreduce_asleep, false,
     "us inside those two, with 30 ms asleep between"},
    {"reduce_scatter", reduce_scatter, false, "us per sum, with SIZE bytes for each rank"},
    {"reduce_scatter_block", reduce_scatter_block, false, "as reduce_scatter"},
    {"scan", scan, false, "us per scan of SIZE bytes of longs"},
    {"exscan", exscan, false, "as scan"},
    {"gather", gather, false, "us per call, with SIZE bytes from each rank, to each rank in turn"},
    {"gatherv", gatherv, false, "as gather"},
    {"scatter", scatter, false, "us per call, with SIZE bytes for each rank, from each in turn"},
    {"scatterv", scatterv, false, "as scatter"},
    {"allgather", allgather, false, "us per call, with SIZE bytes from each rank"},
    {"allgatherv", allgatherv, false, "as allgather"},
    {"alltoall", alltoall, false, "us per call, with SIZE bytes from each rank to each"},
    {"alltoallv", alltoallv, false, "as alltoall"},
    {"alltoallw", alltoallw, false, "as alltoall"},
    {"neighbor_allgather", neighbor_allgather, false, "as allgather, on a ring"},
    {"neighbor_allgatherv", neighbor_allgatherv, false, "as allgather, on a ring"},
    {"neighbor_alltoall", neighbor_alltoall, false, "as alltoall, on a ring"},
    {"neighbor_alltoallv", neighbor_alltoallv, false, "as alltoall, on a ring"},
    {"neighbor_alltoallw", neighbor_alltoallw, false, "as alltoall, on a ring"},
    {"multiple", ping_pong, true, "us one way under MPI_THREAD_MULTIPLE"},
    {"waiters", ping_pong_beside_waiters, true, "us one way while SIZE threads sit in MPI_Recv"},
    {"blocked", blocked_threads_cpu, true, "% of a core used while SIZE threads sit in MPI_Recv"},
    {"pairs", thread_pairs, true, "us per message, for SIZE pairs of threads at once"},
    {"streams", thread_streams, true, "us per message, for SIZE pairs of threads that stream 8 B"},
    {"self", threads_to_self, true, "us per message, for SIZE threads that send to themselves"},
    {"startup", startup_time, false, "ms for MPI_Init and a barrier"},
    {"memory", startup_memory, false, "MiB resident after MPI_Init and a barrier"},
    {"alltoall-memory", memory_after_alltoall, false, "MiB of data per rank after an all-to-all"},
    {"idle", idle_cpu, false, "% of a core used while waiting SIZE ms in MPI_Recv"},
    {"put", put, false, "us per put and flush, on a window of MPI_Win_allocate"},
    {"puts", scattered_puts, false, "us per put, for SIZE scattered longs and one flush"},
    {"fetch-add", fetch_and_add, false, "us per fetch-and-add of a long and flush, at any SIZE"},
    {"accumulate", accumulate, false, "us per sum of SIZE bytes of doubles and flush"},
    {"lock", locked_put, false, "us per exclusive lock, put and unlock"},
    {"fence", fenced_put, false, "us per put around all ranks and fence"},
    {"create-put", private_put, false, "as put, with MPI_Win_create on private memory"},
    {"create-puts", private_scattered_puts, false, "as puts, likewise"},
    {"create-fetch-add", private_fetch_and_add, false, "as fetch-add, likewise"},
    {"create-get", private_get, false, "us per get, flush and read, likewise"},
    {"patch-get", patch_get, false, "us per get of SIZE x SIZE longs through a new subarray"},
    {"patch-accumulate", patch_accumulate, false, "the same for a sum"},
    {"busy", busy_target, false, "us to lock, add and unlock while the target computes SIZE ms"},
    {"cache-line", cache_line_floor, false, "us to hand a cache line to another core"},
    {"yield", yield_floor, false, "us to yield a core to another process"},
    {"futex", futex_floor, false, "us to wake a process on another core"},
    {"memcpy", memcpy_floor, false, "us per memcpy"},
    {"readv", single_copy_floor, false, "us per process_vm_readv"},
    {"readv-writev", split_copy_floor, false, "as readv, while the other side writes half"},
    {"tcp", tcp_floor, false, "us one way over a bare socket on loopback"},
    {NULL, NULL, false, NULL},
};

static const Workload* find_workload(const char* name) {
    for (const Workload* workload = workloads; workload->name; workload++) {
        if (strcmp(workload->name, name) == 0) {
            return workload;
        }
    }
    return NULL;
}

static int usage(const char* program) {
    printf("usage: mpiexec -n RANKS %s WORKLOAD SECONDS SIZE...\n\n", program);
    printf("Measures each size for about SECONDS, and prints \"result SIZE FIGURE\".\n");
    printf("Sums of under 8 bytes are of unsigned chars.\n\n");
    for (const Workload* workload = workloads; workload->name; workload++) {
        printf("  %-20s %s\n", workload->name, workload->figure);
    }
    return 2;
}

static int parse_size(const char* text) {
    char* end = NULL;
    const long size = strtol(text, &end, 10);
    require(*end == '\0' && size > 0 && size <= INT_MAX, "a size must be a positive int");
    return (int)size;
}

int main(int argc, char** argv) {
    const Workload* workload = argc > 3 ? find_workload(argv[1]) : NULL;
    if (!workload) {
        return usage(argv[0]);
    }
    Trial trial = {.seconds = strtod(argv[2], NULL), .started = read_clock(CLOCK_MONOTONIC)};
    if (workload->threaded) {
        int provided = 0;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        require(provided == MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE is not provided");
    } else {
        MPI_Init(NULL, NULL);
    }
    trial.timed = MPI_COMM_WORLD;
    MPI_Comm_rank(MPI_COMM_WORLD, &trial.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &trial.ranks);
    require(trial.ranks >= 2 || workload->measure == threads_to_self,
            "at least 2 ranks are needed");

    for (int i = 3; i < argc; i++) {
        trial.size = parse_size(argv[i]);
        const double figure = workload->measure(&trial);
        // A rank that finds wrong data never gets here, so no figure is printed for it.
        MPI_Barrier(MPI_COMM_WORLD);
        if (trial.rank == 0) {
            printf("result %d %.6g\n", trial.size, figure);
            (void)fflush(stdout);
        }
    }
    MPI_Finalize();
    return 0;
}
