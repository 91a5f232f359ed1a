#include "threads.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    pthread_t thread;
    void (*work)(int index, MPI_Comm comm);
    int index;
    MPI_Comm comm;
} Worker;

static void* run_worker(void* state) {
    const Worker* worker = state;
    worker->work(worker->index, worker->comm);
    return NULL;
}

void in_threads(int count, void (*work)(int index, MPI_Comm comm)) {
    Worker* workers = allocate(count, sizeof(Worker));
    for (int i = 0; i < count; i++) {
        workers[i] = (Worker){.work = work, .index = i};
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    }
    for (int i = 0; i < count; i++) {
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (int i = 0; i < count; i++) {
        CHECK_EQUAL(pthread_join(workers[i].thread, NULL), 0);
        MPI_Comm_free(&workers[i].comm);
    }
    free(workers);
}
