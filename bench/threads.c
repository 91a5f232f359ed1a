// Workloads with several threads per rank, each with its own tag.
#include <pthread.h>

#include "bench.h"

enum { MAX_THREADS = 256, MESSAGE_SIZE = 8 };

typedef struct {
    pthread_t thread;
    Mailbox box;
    MPI_Comm own;  // For messages to itself.
    long count;
} Worker;

typedef struct {
    Worker workers[MAX_THREADS];
    int size;
    void* (*work)(void* worker);
} Team;

static void team_open(Team* team, const Trial* trial, void* (*work)(void*), int bytes) {
    require(trial->ranks <= 2, "this workload takes at most 2 ranks");
    require(trial->size <= MAX_THREADS, "too many threads");
    team->size = trial->size;
    team->work = work;
    for (int i = 0; i < team->size; i++) {
        team->workers[i].box = mailbox_open(trial->rank, bytes, i + 1);
    }
}

static void team_start(Team* team, long count) {
    for (int i = 0; i < team->size; i++) {
        Worker* worker = &team->workers[i];
        worker->count = count;
        require(pthread_create(&worker->thread, NULL, team->work, worker) == 0,
                "cannot start a thread");
    }
}

static void team_join(Team* team) {
    for (int i = 0; i < team->size; i++) {
        pthread_join(team->workers[i].thread, NULL);
    }
}

static void team_close(Team* team) {
    for (int i = 0; i < team->size; i++) {
        Mailbox* box = &team->workers[i].box;
        mailbox_close(box, 1 - box->rank);
    }
}

static void* wait_for_message(void* worker) {
    const Mailbox* box = &((Worker*)worker)->box;
    MPI_Recv(box->incoming, box->size, MPI_BYTE, 1 - box->rank, box->tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return NULL;
}

static void block_waiters(Team* team, const Trial* trial) {
    team_open(team, trial, wait_for_message, MESSAGE_SIZE);
    team_start(team, 1);
}

// Each rank releases those of the other.
static void release_waiters(Team* team) {
    for (int i = 0; i < team->size; i++) {
        const Mailbox* box = &team->workers[i].box;
        MPI_Send(box->outgoing, box->size, MPI_BYTE, 1 - box->rank, box->tag, MPI_COMM_WORLD);
    }
    team_join(team);
    team_close(team);
}

double ping_pong_beside_waiters(const Trial* trial) {
    Team team;
    block_waiters(&team, trial);
    Trial beside = *trial;
    beside.size = MESSAGE_SIZE;
    const double time = ping_pong(&beside);
    release_waiters(&team);
    return time;
}

// The figure includes the threads' start, and their spinning before they sleep.
double blocked_threads_cpu(const Trial* trial) {
    MPI_Barrier(MPI_COMM_WORLD);
    const CpuMeter meter = cpu_meter_start();
    Team team;
    block_waiters(&team, trial);
    sleep_for((int)(1e3 * trial->seconds));
    const double used = cpu_meter_read(&meter);
    MPI_Barrier(MPI_COMM_WORLD);
    release_waiters(&team);
    return used;
}

static void* bounce_in_thread(void* state) {
    Worker* worker = state;
    bounce(&worker->box, worker->count);
    return NULL;
}

static void work_in_all_threads(void* team, long count) {
    team_start(team, count);
    team_join(team);
}

double thread_pairs(const Trial* trial) {
    Team team;
    team_open(&team, trial, bounce_in_thread, MESSAGE_SIZE);
    const double time = time_steps(trial, work_in_all_threads, &team);
    team_close(&team);
    return time / (2 * team.size);
}

static void* stream_in_thread(void* state) {
    const Worker* worker = state;
    stream_messages(&worker->box, MAX_WINDOW, worker->count);
    return NULL;
}

double thread_streams(const Trial* trial) {
    Team team;
    team_open(&team, trial, stream_in_thread, MAX_WINDOW * MESSAGE_SIZE);
    const double time = time_steps(trial, work_in_all_threads, &team);
    for (int i = 0; i < team.size; i++) {
        stream_close(&team.workers[i].box);
    }
    return time / (MAX_WINDOW * team.size);
}

static void* send_to_self(void* state) {
    const Worker worker = *(Worker*)state;
    const Mailbox box = worker.box;
    for (long step = 0; step < worker.count; step++) {
        box.outgoing[0] = (unsigned char)step;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(box.incoming, box.size, MPI_BYTE, 0, box.tag, worker.own, &request);
        MPI_Send(box.outgoing, box.size, MPI_BYTE, 0, box.tag, worker.own);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require(box.incoming[0] == (unsigned char)step, "stale message received");
    }
    return NULL;
}

double threads_to_self(const Trial* trial) {
    Team team;
    team_open(&team, trial, send_to_self, MESSAGE_SIZE);
    for (int i = 0; i < team.size; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &team.workers[i].own);
    }
    const double time = time_steps(trial, work_in_all_threads, &team);
    for (int i = 0; i < team.size; i++) {
        MPI_Comm_free(&team.workers[i].own);
        mailbox_close(&team.workers[i].box, trial->rank);
    }
    return time / team.size;
}
