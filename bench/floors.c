// What the machine takes for the things that a library is made of. MPI only introduces the two
// processes to each other, and agrees on when to stop.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench.h"

enum { PAGE = 4096 };

typedef enum { TWO_CORES, ONE_CORE } Placement;

static double time_pinned(const Trial* trial, Placement placement, Steps* steps, void* state) {
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "cannot tell the usable cores");
    const int place = placement == TWO_CORES ? trial->rank : 0;
    require(trial->ranks == 2 && place < CPU_COUNT(&allowed), "this takes 2 ranks and 2 cores");
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (int core = 0, passed = 0; passed <= place; core++) {
        if (CPU_ISSET(core, &allowed) && passed++ == place) {
            CPU_SET(core, &chosen);
        }
    }
    require(sched_setaffinity(0, sizeof chosen, &chosen) == 0, "cannot pin a rank");
    const double time = time_steps(trial, steps, state);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return time;
}

// The ranks take turns to count, each in a cache line of its own.
typedef enum { SPIN, YIELD, SLEEP } Waiting;

typedef struct {
    atomic_uint* mine;
    atomic_uint* theirs;
    unsigned turn;
    int rank;
    Waiting waiting;
} Counters;

static void await_count(const Counters* counters, unsigned count) {
    while (atomic_load_explicit(counters->theirs, memory_order_acquire) != count) {
        if (counters->waiting == YIELD) {
            sched_yield();
        } else if (counters->waiting == SLEEP) {
            syscall(SYS_futex, counters->theirs, FUTEX_WAIT, count - 1, NULL);
        }
    }
}

static void take_turns(void* state, long count) {
    Counters counters = *(Counters*)state;
    for (long step = 0; step < count; step++) {
        await_count(&counters, counters.turn + counters.rank);
        atomic_store_explicit(counters.mine, ++counters.turn, memory_order_release);
        if (counters.waiting == SLEEP) {
            syscall(SYS_futex, counters.mine, FUTEX_WAKE, 1);
        }
    }
    *(Counters*)state = counters;
}

static double time_turns(const Trial* trial, Placement placement, Waiting waiting) {
    Counters counters = {.rank = trial->rank, .waiting = waiting};
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint size = PAGE;
    int unit = 1;
    MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &counters.mine, &window);
    MPI_Win_shared_query(window, !trial->rank, &size, &unit, &counters.theirs);
    atomic_store(counters.mine, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    const double round_trip = time_pinned(trial, placement, take_turns, &counters);
    MPI_Win_free(&window);
    return round_trip / 2;
}

double cache_line_floor(const Trial* trial) { return time_turns(trial, TWO_CORES, SPIN); }

double yield_floor(const Trial* trial) { return time_turns(trial, ONE_CORE, YIELD); }

double futex_floor(const Trial* trial) { return time_turns(trial, TWO_CORES, SLEEP); }

static void copy(void* state, long count) {
    const Mailbox* box = state;
    for (long step = 0; step < count && box->rank == 1; step++) {
        box->outgoing[0] = (unsigned char)step;
        memcpy(box->incoming, box->outgoing, box->size);
        atomic_signal_fence(memory_order_seq_cst);  // Or the compiler keeps only the last copy.
    }
}

double memcpy_floor(const Trial* trial) {
    Mailbox box = mailbox_open(trial->rank, trial->rank == 1 ? trial->size : 1, 0);
    const double time = time_pinned(trial, TWO_CORES, copy, &box);
    mailbox_close(&box, trial->rank);
    return time;
}

// Rank 0's bytes go to rank 1, which reads those that rank 0 does not write.
typedef struct {
    Mailbox box;
    pid_t process;
} Side;

typedef struct {
    Side mine;
    Side theirs;
    int written;
} Crossing;

static void cross(void* state, long count) {
    const Crossing* crossing = state;
    const Mailbox* mine = &crossing->mine.box;
    const Mailbox* theirs = &crossing->theirs.box;
    const bool writes = mine->rank == 0;
    const int start = writes ? 0 : crossing->written;
    const ssize_t size = writes ? crossing->written : mine->size - start;
    const struct iovec local = {(writes ? mine->outgoing : mine->incoming) + start, size};
    const struct iovec remote = {(writes ? theirs->incoming : theirs->outgoing) + start, size};
    for (long step = 0; step < count && size > 0; step++) {
        require((writes ? process_vm_writev : process_vm_readv)(crossing->theirs.process, &local, 1,
                                                                &remote, 1, 0) == size,
                "the kernel refuses to copy between processes");
    }
}

static double time_crossing(const Trial* trial, int written) {
    Crossing crossing = {.mine = {mailbox_open(trial->rank, trial->size, 0), getpid()},
                         .written = written};
    MPI_Sendrecv(&crossing.mine, sizeof(Side), MPI_BYTE, !trial->rank, 0, &crossing.theirs,
                 sizeof(Side), MPI_BYTE, !trial->rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    prctl(PR_SET_PTRACER, (unsigned long)crossing.theirs.process);  // For Yama, if it is there.
    MPI_Barrier(MPI_COMM_WORLD);
    const double time = time_pinned(trial, TWO_CORES, cross, &crossing);
    stream_close(&crossing.mine.box);
    return time;
}

double single_copy_floor(const Trial* trial) { return time_crossing(trial, 0); }

double split_copy_floor(const Trial* trial) { return time_crossing(trial, trial->size / 2); }

static int connect_ranks(int rank) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr* name = (struct sockaddr*)&address;
    socklen_t size = sizeof address;
    const int opened = socket(AF_INET, SOCK_STREAM, 0);
    require(rank != 0 || (bind(opened, name, size) == 0 && listen(opened, 1) == 0 &&
                          getsockname(opened, name, &size) == 0),
            "cannot listen on loopback");
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != 0) {
        require(connect(opened, name, size) == 0, "cannot connect over loopback");
        return opened;
    }
    const int accepted = accept(opened, NULL, NULL);
    close(opened);
    return accepted;
}

typedef struct {
    Mailbox box;
    int socket;
} Connection;

// It spins, as a library does: a blocking call would add a wake-up.
static void receive_all(const Connection* connection) {
    const Mailbox* box = &connection->box;
    for (ssize_t done = 0; done < box->size;) {
        const ssize_t got =
            recv(connection->socket, box->incoming + done, box->size - done, MSG_DONTWAIT);
        require(got > 0 || (got < 0 && errno == EAGAIN), "cannot receive from the socket");
        done += got > 0 ? got : 0;
    }
}

static void bounce_over_socket(void* state, long count) {
    const Connection* connection = state;
    const Mailbox* box = &connection->box;
    for (long leg = 0; leg < 2 * count; leg++) {
        if (leg % 2 == box->rank) {
            box->outgoing[0] = (unsigned char)leg;
            require(send(connection->socket, box->outgoing, box->size, 0) == box->size,
                    "cannot send to the socket");
        } else {
            receive_all(connection);
            require(box->incoming[0] == (unsigned char)leg, "stale message received");
        }
    }
}

double tcp_floor(const Trial* trial) {
    Connection connection = {mailbox_open(trial->rank, trial->size, 0), connect_ranks(trial->rank)};
    require(setsockopt(connection.socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0,
            "cannot set up the socket");
    const double round_trip = time_pinned(trial, TWO_CORES, bounce_over_socket, &connection);
    close(connection.socket);
    mailbox_close(&connection.box, !trial->rank);
    return round_trip / 2;
}
