// Usage: network_counts bytes|segments
//
// Prints what each collective puts on the network, as the kernel counts it, so the job must have a
// network namespace to itself. `bytes` is for blocks of 256 KiB, over the least that any algorithm
// must send between nodes. `segments` is the TCP segments of a call with blocks of 8 bytes.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../support/forms.h"

enum { RANKS = 16, NODES = 4, PER_NODE = RANKS / NODES, LONG_BLOCK = 256 * KIB };

static MPI_Comm ring;
static int node_of[RANKS];
static long* in;
static long* out;
static int count;
static int counts[RANKS];
static int places[RANKS];
static int byte_places[RANKS];
static MPI_Aint wide_places[RANKS];
static MPI_Datatype types[RANKS];

// Neither the first rank of all nor that of its node.
enum { ROOT = 6 };

#define IN in, count, MPI_LONG
#define OUT out, count, MPI_LONG
#define IN_V in, counts, places, MPI_LONG
#define OUT_V out, counts, places, MPI_LONG
#define SUM in, out, count, MPI_LONG, MPI_SUM
#define DEFINE(Name, name, ...) \
    static int name(void) { return COLLECTIVE(Name, name, __VA_ARGS__); }

DEFINE(Barrier, barrier, ring)
DEFINE(Bcast, bcast, OUT, ROOT, ring)
DEFINE(Gather, gather, IN, OUT, ROOT, ring)
DEFINE(Gatherv, gatherv, IN, OUT_V, ROOT, ring)
DEFINE(Scatter, scatter, IN, OUT, ROOT, ring)
DEFINE(Scatterv, scatterv, IN_V, OUT, ROOT, ring)
DEFINE(Allgather, allgather, IN, OUT, ring)
DEFINE(Allgatherv, allgatherv, IN, OUT_V, ring)
DEFINE(Alltoall, alltoall, IN, OUT, ring)
DEFINE(Alltoallv, alltoallv, IN_V, OUT_V, ring)
DEFINE(Alltoallw, alltoallw, in, counts, byte_places, types, out, counts, byte_places, types, ring)
DEFINE(Reduce, reduce, SUM, ROOT, ring)
DEFINE(Allreduce, allreduce, SUM, ring)
DEFINE(Reduce_scatter, reduce_scatter, in, out, counts, MPI_LONG, MPI_SUM, ring)
DEFINE(Reduce_scatter_block, reduce_scatter_block, SUM, ring)
DEFINE(Scan, scan, SUM, ring)
DEFINE(Exscan, exscan, SUM, ring)
DEFINE(Neighbor_allgather, neighbor_allgather, IN, OUT, ring)
DEFINE(Neighbor_allgatherv, neighbor_allgatherv, IN, OUT_V, ring)
DEFINE(Neighbor_alltoall, neighbor_alltoall, IN, OUT, ring)
DEFINE(Neighbor_alltoallv, neighbor_alltoallv, IN_V, OUT_V, ring)
DEFINE(Neighbor_alltoallw, neighbor_alltoallw, in, counts, wide_places, types, out, counts,
       wide_places, types, ring)

static int comm_split(void) {
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &half);
    return MPI_Comm_free(&half);
}

static int win_allocate(void) {
    MPI_Win win = MPI_WIN_NULL;
    void* memory = NULL;
    MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    return MPI_Win_free(&win);
}

// The ranks wait for each other here, where that puts nothing on the network.
static pthread_barrier_t* meeting;

static void open_meeting(void) {
    const int file = open("meeting", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    CHECK(file >= 0 && ftruncate(file, sizeof *meeting) == 0);
    meeting = mmap(NULL, sizeof *meeting, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(meeting != MAP_FAILED && close(file) == 0);
    if (world_rank() == 0) {
        pthread_barrierattr_t shared;
        CHECK_EQUAL(pthread_barrierattr_init(&shared), 0);
        CHECK_EQUAL(pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED), 0);
        CHECK_EQUAL(pthread_barrier_init(meeting, &shared, RANKS), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(world_rank() != 0 || unlink("meeting") == 0);
}

static const char* read_file(const char* path) {
    static char text[16 * KIB];
    FILE* file = fopen(path, "re");
    CHECK(file != NULL);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    return text;
}

static const char* find(const char* text, const char* word) {
    const char* found = strstr(text, word);
    CHECK(found != NULL);
    return found != NULL ? found : text;
}

static long bytes_so_far(void) {
    return strtol(find(read_file("/proc/net/dev"), " lo:") + strlen(" lo:"), NULL, 10);
}

// A line of names is followed by one of values.
static long segments_so_far(void) {
    const char* names = find(read_file("/proc/net/netstat"), "TcpExt:");
    const char* wanted = find(names, " TCPOrigDataSent ");
    const char* value = find(names + 1, "TcpExt:");
    for (const char* letter = names; letter <= wanted; letter++) {
        value = *letter == ' ' ? find(value + 1, " ") : value;
    }
    return strtol(value, NULL, 10);
}

static long read_at_rest(long (*counter)(void)) {
    pthread_barrier_wait(meeting);
    const long value = world_rank() == 0 ? counter() : 0;
    pthread_barrier_wait(meeting);
    return value;
}

// The least of several batches of calls. First contacts, retransmissions and the failure detector's
// heartbeats can only add to a batch, and how many of those it meets depends on the machine's load.
static double count_per_call(long (*counter)(void), int (*call)(void), int batches, int calls) {
    long least = LONG_MAX;
    long before = read_at_rest(counter);
    for (int batch = 0; batch < batches; batch++) {
        for (int done = 0; done < calls; done++) {
            CHECK_EQUAL(call(), MPI_SUCCESS);
        }
        const long counted = read_at_rest(counter) - before;
        least = counted < least ? counted : least;
        before += counted;
    }
    return (double)least / calls;
}

static double blocks_per_call(int (*call)(void)) {
    return count_per_call(bytes_so_far, call, 4, 1) / LONG_BLOCK;
}

static double segments_per_call(int (*call)(void)) {
    return count_per_call(segments_so_far, call, 12, 2);
}

// The launcher would carry it over the network, so it is printed when all has been counted.
static char report[8 * KIB];

static void note(const char* name, double figure) {
    const size_t used = strlen(report);
    (void)snprintf(report + used, sizeof report - used, "%s%s %.3f\n",
                   current_form == AS_NONBLOCKING ? "i" : "", name, figure);
}

// How many of the first ranks are on another node than the next rank round the ring.
static int borders_after(int ranks) {
    int borders = 0;
    for (int rank = 0; rank < ranks; rank++) {
        borders += node_of[rank] != node_of[(rank + 1) % RANKS];
    }
    return borders;
}

#define NAMED(call) #call, (call)

static void count_bytes(void) {
    // A block, or a node's sum of blocks, must cross once to each other node that needs it. In a
    // scan, a rank whose predecessor is elsewhere needs a sum that its node does not have.
    const int others = NODES - 1;
    const int distant = RANKS - PER_NODE;
    const int prefixes = borders_after(RANKS - 1);
    const int edges = 2 * borders_after(RANKS);
    const struct {
        const char* name;
        int (*call)(void);
        int min_blocks;
    } rows[] = {
        {NAMED(bcast), others},
        {NAMED(gather), distant},
        {NAMED(gatherv), distant},
        {NAMED(scatter), distant},
        {NAMED(scatterv), distant},
        {NAMED(allgather), RANKS * others},
        {NAMED(allgatherv), RANKS * others},
        {NAMED(alltoall), RANKS * distant},
        {NAMED(alltoallv), RANKS * distant},
        {NAMED(alltoallw), RANKS * distant},
        {NAMED(reduce), others},
        {NAMED(allreduce), 2 * others},
        {NAMED(reduce_scatter), RANKS * others},
        {NAMED(reduce_scatter_block), RANKS * others},
        {NAMED(scan), prefixes},
        {NAMED(exscan), prefixes},
        {NAMED(neighbor_allgather), edges},
        {NAMED(neighbor_allgatherv), edges},
        {NAMED(neighbor_alltoall), edges},
        {NAMED(neighbor_alltoallv), edges},
        {NAMED(neighbor_alltoallw), edges},
    };
    for (current_form = AS_BLOCKING; current_form <= AS_NONBLOCKING; current_form++) {
        for (int row = 0; row < LENGTH(rows); row++) {
            note(rows[row].name, blocks_per_call(rows[row].call) / rows[row].min_blocks);
        }
    }
}

static void count_segments(void) {
    static const struct {
        const char* name;
        int (*call)(void);
    } rows[] = {{NAMED(barrier)},  {NAMED(allreduce)},      {NAMED(allgather)},
                {NAMED(alltoall)}, {NAMED(reduce_scatter)}, {NAMED(alltoallv)}};
    for (current_form = AS_BLOCKING; current_form <= AS_NONBLOCKING; current_form++) {
        for (int row = 0; row < LENGTH(rows); row++) {
            note(rows[row].name, segments_per_call(rows[row].call));
        }
    }
    current_form = AS_BLOCKING;
    note("comm_split", segments_per_call(comm_split));
    note("win_allocate", segments_per_call(win_allocate));
}

// A node goes by its first rank.
static void find_nodes(void) {
    MPI_Comm node = MPI_COMM_NULL;
    int size = 0;
    int first = world_rank();
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    CHECK_EQUAL(size, PER_NODE);
    MPI_Bcast(&first, 1, MPI_INT, 0, node);
    MPI_Allgather(&first, 1, MPI_INT, node_of, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Comm_free(&node);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    const bool bytes = strcmp(argv[1], "bytes") == 0;
    start(MPI_THREAD_SINGLE);
    CHECK_EQUAL(world_size(), RANKS);
    find_nodes();
    open_meeting();
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){true}, false, &ring);
    count = bytes ? LONG_BLOCK / (int)sizeof(long) : 1;
    in = allocate(RANKS * (size_t)count, sizeof(long));
    out = allocate(RANKS * (size_t)count, sizeof(long));
    for (int rank = 0; rank < RANKS; rank++) {
        counts[rank] = count;
        places[rank] = rank * count;
        wide_places[rank] = byte_places[rank] = places[rank] * (int)sizeof(long);
        types[rank] = MPI_LONG;
    }
    note("borders", borders_after(RANKS));
    (bytes ? count_bytes : count_segments)();
    CHECK(world_rank() != 0 || fputs(report, stdout) >= 0);
    MPI_Comm_free(&ring);
    free(in);
    free(out);
    return finish();
}
