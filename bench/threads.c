// Workloads with several threads per rank on one communicator, each thread with its own tag.
#include <pthread.h>

#include "bench.h"

enum { MAX_THREADS = 256, MESSAGE_SIZE = 8 };

typedef struct {
    pthread_t thread;
    Mailbox box;
    long count;
} Worker;

typedef struct {
    Worker workers[MAX_THREADS];
    int size;
} Team;

static void team_open(Team* team, const Trial* trial) {
    require(trial->ranks == 2, "this workload takes 2 ranks");
    require(trial->size <= MAX_THREADS, "too many threads");
    team->size = trial->size;
    for (int i = 0; i < team->size; i++) {
        team->workers[i].box = mailbox_open(trial->rank, MESSAGE_SIZE, i + 1);
    }
}

static void team_start(Team* team, void* (*work)(void*), long count) {
    for (int i = 0; i < team->size; i++) {
        Worker* worker = &team->workers[i];
        worker->count = count;
        require(pthread_create(&worker->thread, NULL, work, worker) == 0, "cannot start a thread");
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

double ping_pong_beside_waiters(const Trial* trial) {
    Team team;
    team_open(&team, trial);
    team_start(&team, wait_for_message, 1);

    Trial beside = *trial;
    beside.size = MESSAGE_SIZE;
    const double time = ping_pong(&beside);

    for (int i = 0; i < team.size; i++) {
        const Mailbox* box = &team.workers[i].box;
        MPI_Send(box->outgoing, box->size, MPI_BYTE, 1 - box->rank, box->tag, MPI_COMM_WORLD);
    }
    team_join(&team);
    team_close(&team);
    return time;
}

static void* bounce_in_thread(void* state) {
    Worker* worker = state;
    bounce(&worker->box, worker->count);
    return NULL;
}

static void bounce_in_all_threads(void* team, long count) {
    team_start(team, bounce_in_thread, count);
    team_join(team);
}

double thread_pairs(const Trial* trial) {
    Team team;
    team_open(&team, trial);
    const double time = time_steps(trial, bounce_in_all_threads, &team);
    team_close(&team);
    return time / (2 * team.size);
}
