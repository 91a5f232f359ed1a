// What the parts of the benchmark share: the workloads, the timing loop and checked buffers.
#ifndef METHANE_BENCH_BENCH_H_
#define METHANE_BENCH_BENCH_H_

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

// One measurement to take, on MPI_COMM_WORLD.
typedef struct {
    MPI_Comm timed;  // The ranks that run the timing loop.
    int rank;
    int ranks;
    int size;        // In bytes, unless the workload says otherwise.
    double seconds;  // Roughly how long to measure for.
    double started;  // The monotonic clock just before MPI_Init.
} Trial;

// A workload is collective, and returns its figure on rank 0. The table in main.c describes them.
double ping_pong(const Trial* trial);
double ping_pong_among_bystanders(const Trial* trial);
double vector_ping_pong(const Trial* trial);
double stream(const Trial* trial);
double matching(const Trial* trial);
double ring(const Trial* trial);
double fresh_exchange(const Trial* trial);
double exchange_by_test(const Trial* trial);
double exchange_by_testall(const Trial* trial);
double exchange_by_iprobe(const Trial* trial);
double persistent_exchange(const Trial* trial);
double partitioned_exchange(const Trial* trial);
double exchange_asleep(const Trial* trial);
double halo_2d(const Trial* trial);
double halo_3d(const Trial* trial);
double halo_with_new_types(const Trial* trial);
double particles(const Trial* trial);
double waitany(const Trial* trial);
double waitsome(const Trial* trial);
double pending_isendrecv(const Trial* trial);
double manager(const Trial* trial);
double barrier(const Trial* trial);
double broadcast(const Trial* trial);
double reduce(const Trial* trial);
double allreduce(const Trial* trial);
double allreduce_maxloc(const Trial* trial);
double iallreduce(const Trial* trial);
double iallreduce_asleep(const Trial* trial);
double reduce_scatter(const Trial* trial);
double reduce_scatter_block(const Trial* trial);
double scan(const Trial* trial);
double exscan(const Trial* trial);
double gather(const Trial* trial);
double gatherv(const Trial* trial);
double scatter(const Trial* trial);
double scatterv(const Trial* trial);
double allgather(const Trial* trial);
double allgatherv(const Trial* trial);
double alltoall(const Trial* trial);
double alltoallv(const Trial* trial);
double alltoallw(const Trial* trial);
double neighbor_allgather(const Trial* trial);
double neighbor_allgatherv(const Trial* trial);
double neighbor_alltoall(const Trial* trial);
double neighbor_alltoallv(const Trial* trial);
double neighbor_alltoallw(const Trial* trial);
double ping_pong_beside_waiters(const Trial* trial);
double blocked_threads_cpu(const Trial* trial);
double thread_pairs(const Trial* trial);
double thread_streams(const Trial* trial);
double threads_to_self(const Trial* trial);
double startup_time(const Trial* trial);
double startup_memory(const Trial* trial);
double memory_after_alltoall(const Trial* trial);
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
double private_get(const Trial* trial);
double patch_get(const Trial* trial);
double patch_accumulate(const Trial* trial);
double busy_target(const Trial* trial);
double cache_line_floor(const Trial* trial);
double yield_floor(const Trial* trial);
double futex_floor(const Trial* trial);
double memcpy_floor(const Trial* trial);
double single_copy_floor(const Trial* trial);
double split_copy_floor(const Trial* trial);
double tcp_floor(const Trial* trial);

// Runs `count` steps of a workload.
typedef void Steps(void* state, long count);

// Microseconds per step on the slowest rank: the median over batches of steps. Collective.
double time_steps(const Trial* trial, Steps* steps, void* state);

// A nonblocking operation. Only `start` and `finish` are timed.
typedef struct {
    void (*prepare)(void* state);
    void (*start)(void* state);
    void (*finish)(void* state);
    void (*check)(void* state);
} Overlap;

// The same for an operation with 30 ms of sleep between its start and its finish.
double time_around_sleep(const Trial* trial, Overlap operation, void* state);

// Sorts the samples.
double median_of(double* samples, int count);
double read_clock(clockid_t clock);
void sleep_for(int milliseconds);

// The root of a collective moves on with each step, as in the Intel MPI Benchmarks: a fixed one
// could run ahead, and the figure would be that of a stream.
static inline int next_root(int root, const Trial* trial) {
    return root + 1 == trial->ranks ? 0 : root + 1;
}

// The percentage of a core that this process has used since the meter was started.
typedef struct {
    double wall;
    double cpu;
} CpuMeter;

CpuMeter cpu_meter_start(void);
double cpu_meter_read(const CpuMeter* meter);

// Ends the job.
_Noreturn void fail(const char* complaint);

static inline void require(bool condition, const char* complaint) {
    if (!condition) {
        fail(complaint);
    }
}

// Zeroed, page-aligned memory, for free().
void* allocate(size_t size);

// Bytes that tell their sender and tag. The first is not checked, since it counts the steps.
void fill_bytes(unsigned char* bytes, int size, int sender, int tag);
void check_bytes(const unsigned char* bytes, int size, int sender, int tag);

// Write and check consecutive numbers, all of them in every step.
void write_fresh(long* numbers, int count, long first);
void read_fresh(const long* numbers, int count, long first);

static inline int longs_in(int bytes) { return (bytes - 1) / (int)sizeof(long) + 1; }

// The terms of a sum: doubles or longs, or unsigned chars in less room than one. They are whole
// numbers, so a sum is exact in any order.
typedef struct {
    void* at;
    int count;
    MPI_Datatype type;
} Numbers;

// Doubles, where they fit. The memory must hold longs_in(bytes) longs.
Numbers numbers_at(void* memory, int bytes);

static inline void set_number(const Numbers* numbers, int index, long value) {
    if (numbers->type == MPI_DOUBLE) {
        ((double*)numbers->at)[index] = (double)value;
    } else if (numbers->type == MPI_LONG) {
        ((long*)numbers->at)[index] = value;
    } else {
        ((unsigned char*)numbers->at)[index] = (unsigned char)value;
    }
}

static inline void check_sum(const Numbers* sums, int index, long value) {
    require(sums->type == MPI_DOUBLE ? ((double*)sums->at)[index] == (double)value
            : sums->type == MPI_LONG ? ((long*)sums->at)[index] == value
                                     : ((unsigned char*)sums->at)[index] == (unsigned char)value,
            "wrong sum");
}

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

enum { MAX_WINDOW = 64 };

// Windows of messages, which lie side by side in the mailbox, from rank 0 to rank 1.
void stream_messages(const Mailbox* mailbox, int messages, long windows);
void stream_close(Mailbox* mailbox);

// One all-to-all with checked data, whose buffers are freed again.
void exchange_with_all(const Trial* trial);

#endif  // METHANE_BENCH_BENCH_H_
