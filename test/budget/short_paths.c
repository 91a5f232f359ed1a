// Makes rank 0 take the short path of each call, and has callgrind count the instructions. The
// ranks meet outside MPI, so rank 0 never has to wait in a call, nor to wake rank 1.
#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

// Each round dumps the sum over CALLS calls, as "NAME CALLS".
enum { ROUNDS = 31, WARM_UP_ROUNDS = 150, CALLS = 8, OTHER = 1 };

#define COUNTED(call)             \
    do {                          \
        CALLGRIND_TOGGLE_COLLECT; \
        call;                     \
        CALLGRIND_TOGGLE_COLLECT; \
    } while (0)

static int rank;
static atomic_int* arrivals;
static long values[CALLS];
static MPI_Request requests[CALLS];
static MPI_Comm one_way;  // A graph whose one edge leads to the other rank.
static MPI_Win window;
static long* exposed;

// A file in the working folder, which must not exist before the job.
static void open_meeting_place(void) {
    const int file = open("arrivals", O_RDWR | O_CREAT, 0600);
    arrivals = mmap(NULL, sizeof *arrivals, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (arrivals == MAP_FAILED || ftruncate(file, sizeof *arrivals) != 0) {
        perror("arrivals");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    close(file);
}

static void meet(void) {
    static int meetings;
    meetings++;
    atomic_fetch_add(arrivals, 1);
    while (atomic_load(arrivals) < 2 * meetings) {
        usleep(100);
    }
}

static void dump(const char* name) {
    char label[64];
    (void)snprintf(label, sizeof label, "%s %d", name, CALLS);
    CALLGRIND_DUMP_STATS_AT(label);
}

static void fill(long* cells) {
    for (int i = 0; i < CALLS; i++) {
        cells[i] = i + 1;
    }
}

static void check_and_clear(long* cells) {
    for (int i = 0; i < CALLS; i++) {
        if (cells[i] != i + 1) {
            (void)fprintf(stderr, "rank %d has %ld in place of %d\n", rank, cells[i], i + 1);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
        cells[i] = 0;
    }
}

static void send_all(void) {
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Send(&outgoing[i], 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD));
    }
}

static void isend_all(void) {
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Isend(&outgoing[i], 1, MPI_LONG, OTHER, 0, MPI_COMM_WORLD, &requests[i]));
    }
    MPI_Status statuses[CALLS];
    MPI_Waitall(CALLS, requests, statuses);
}

static void receive_all(void) {
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Recv(&values[i], 1, MPI_LONG, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    check_and_clear(values);
}

static void post_all(void) {
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Irecv(&values[i], 1, MPI_LONG, OTHER, 0, MPI_COMM_WORLD, &requests[i]));
    }
}

static void wait_for_all(void) {
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    }
    check_and_clear(values);
}

static void gather_all(void) {
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        long both[2] = {0};
        COUNTED(MPI_Gather(&outgoing[i], 1, MPI_LONG, both, 1, MPI_LONG, OTHER, MPI_COMM_WORLD));
        values[i] = both[0];
    }
    check_and_clear(rank == OTHER ? values : outgoing);
}

static void pass_to_neighbor(void) {
    const int one[] = {1};
    const int start[] = {0};
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Neighbor_alltoallv(&outgoing[i], one, start, MPI_LONG, &values[i], one, start,
                                       MPI_LONG, one_way));
    }
    check_and_clear(rank == OTHER ? values : outgoing);
}

static void put_all(void) {
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        COUNTED(MPI_Put(&outgoing[i], 1, MPI_LONG, OTHER, i, 1, MPI_LONG, window));
    }
    MPI_Win_flush(OTHER, window);
}

static void flush_each(void) {
    long outgoing[CALLS];
    fill(outgoing);
    for (int i = 0; i < CALLS; i++) {
        MPI_Put(&outgoing[i], 1, MPI_LONG, OTHER, i, 1, MPI_LONG, window);
        COUNTED(MPI_Win_flush(OTHER, window));
    }
}

static void check_window(void) {
    MPI_Win_sync(window);
    check_and_clear(exposed);
}

static void count_nothing(void) {
    for (int i = 0; i < CALLS; i++) {
        COUNTED((void)0);
    }
}

// The other rank rests meanwhile.
static void turn(int whose, void (*act)(void)) {
    if (rank == whose) {
        act();
    }
    meet();
}

static void trade_messages(void) {
    turn(0, count_nothing);
    dump("nothing");

    turn(0, send_all);
    turn(OTHER, receive_all);
    dump("MPI_Send");

    turn(OTHER, send_all);
    turn(0, receive_all);
    dump("MPI_Recv");

    turn(0, isend_all);
    turn(OTHER, receive_all);
    dump("MPI_Isend");

    turn(0, post_all);
    turn(OTHER, send_all);
    turn(0, wait_for_all);
    dump("MPI_Irecv+MPI_Wait");
}

static void run_algorithms(void) {
    turn(0, gather_all);
    turn(OTHER, gather_all);
    dump("MPI_Gather");

    turn(0, pass_to_neighbor);
    turn(OTHER, pass_to_neighbor);
    dump("MPI_Neighbor_alltoallv");
}

static void put_into_window(void) {
    turn(0, put_all);
    turn(OTHER, check_window);
    dump("MPI_Put");

    turn(0, flush_each);
    turn(OTHER, check_window);
    dump("MPI_Win_flush");
}

static void take_rounds(void (*round)(void)) {
    MPI_Barrier(MPI_COMM_WORLD);
    meet();
    // The first thousand messages to a rank that has slept take a longer path.
    for (int i = 0; i < WARM_UP_ROUNDS; i++) {
        turn(0, send_all);
        turn(OTHER, receive_all);
    }
    CALLGRIND_START_INSTRUMENTATION;
    for (int i = 0; i < ROUNDS; i++) {
        round();
    }
    CALLGRIND_STOP_INSTRUMENTATION;
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    open_meeting_place();

    // Once there is a window, a receive polls for that too, more or less often as time passes.
    take_rounds(trade_messages);

    const int other = !rank;
    const int weight = 1;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, &other, &weight, other, &other, &weight,
                                   MPI_INFO_NULL, 0, &one_way);
    take_rounds(run_algorithms);
    MPI_Comm_free(&one_way);

    MPI_Win_allocate(sizeof values, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    MPI_Win_lock_all(0, window);
    take_rounds(put_into_window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
