// What the parts of the benchmark share: the workloads, the timing loop and checked buffers.
#ifndef METHANE_BENCH_BENCH_H_
#define METHANE_BENCH_BENCH_H_

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

// One measurement to take, on MPI_COMM_WORLD.
typedef struct {
    int rank;
    int ranks;
    int size;        // In bytes, unless the workload says otherwise.
    double seconds;  // Roughly how long to measure for.
    double started;  // The monotonic clock just before MPI_Init.
} Trial;

// A workload is collective, and returns its figure on rank 0. The table in main.c describes them.
double ping_pong(const Trial* trial);
double vector_ping_pong(const Trial* trial);
double stream(const Trial* trial);
double matching(const Trial* trial);
double ring(const Trial* trial);
double allreduce(const Trial* trial);
double ping_pong_beside_waiters(const Trial* trial);
double thread_pairs(const Trial* trial);
double startup_time(const Trial* trial);
double startup_memory(const Trial* trial);
double idle_cpu(const Trial* trial);
double put(const Trial* trial);
double scattered_puts(const Trial* trial);
double fetch_and_add(const Trial* trial);
double accumulate(const Trial* trial);
double locked_put(const Trial* trial);
double fenced_put(const Trial* trial);
double private_put(const Trial* trial);
double private_scattered_puts(const Trial* trial);
double private_fetch_and_add(const Trial* trial);
double busy_target(const Trial* trial);

// Runs `count` steps of a workload.
typedef void Steps(void* state, long count);

// Microseconds per step on the slowest rank: the median over batches of steps. Collective.
double time_steps(const Trial* trial, Steps* steps, void* state);
double read_clock(clockid_t clock);

// Ends the job.
_Noreturn void fail(const char* complaint);

static inline void require(bool condition, const char* complaint) {
    if (!condition) {
        fail(complaint);
    }
}

// Zeroed, page-aligned memory, for free().
void* allocate(size_t size);

// A rank's buffers for trading messages. The first byte of each message counts the steps and is
// checked on arrival. The others, which would take too long, are checked after the last step.
typedef struct {
    unsigned char* outgoing;
    unsigned char* incoming;
    int size;
    int rank;
    int tag;
} Mailbox;

Mailbox mailbox_open(int rank, int size, int tag);
// Checks that the incoming buffer holds what `sender` sends, and frees both buffers.
void mailbox_close(Mailbox* mailbox, int sender);

// Round trips between ranks 0 and 1; the state is a Mailbox.
void bounce(void* state, long count);

#endif  // METHANE_BENCH_BENCH_H_
