// Programs that keep many requests pending, and a manager that deals out tasks.
#include <stdlib.h>

#include "bench.h"

// Rank 0 keeps a receive posted for each tag. It names a tag, and rank 1 answers with that one.
typedef struct {
    const Trial* trial;
    bool some;
    MPI_Request* requests;
    MPI_Status* statuses;
    int* indices;
    long* answers;
    long step;
} Listener;

static void post_for(Listener* listener, int tag) {
    MPI_Irecv(&listener->answers[tag], 1, MPI_LONG, 1, tag, MPI_COMM_WORLD,
              &listener->requests[tag]);
}

static void complete_one(Listener* listener, int tag) {
    int completed = 1;
    MPI_Send(&tag, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (listener->some) {
        MPI_Waitsome(listener->trial->size, listener->requests, &completed, listener->indices,
                     listener->statuses);
    } else {
        MPI_Waitany(listener->trial->size, listener->requests, listener->indices,
                    listener->statuses);
    }
    require(
        completed == 1 && listener->indices[0] == tag && listener->answers[tag] == listener->step,
        "wrong request completed");
    post_for(listener, tag);
}

static void one_at_a_time(void* state, long count) {
    enum { PRIME = 7919 };  // So that the tags come in no order that a library could exploit.
    Listener* listener = state;
    for (; count > 0; count--, listener->step++) {
        int tag = (int)(listener->step * PRIME % listener->trial->size);
        if (listener->trial->rank == 0) {
            complete_one(listener, tag);
        } else if (listener->trial->rank == 1) {
            MPI_Recv(&tag, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&listener->step, 1, MPI_LONG, 0, tag, MPI_COMM_WORLD);
        }
    }
}

static double time_listener(const Trial* trial, bool some) {
    const size_t tags = trial->size;
    Listener listener = {trial,
                         some,
                         allocate(tags * sizeof(MPI_Request)),
                         allocate(tags * sizeof(MPI_Status)),
                         allocate(tags * sizeof(int)),
                         allocate(tags * sizeof(long)),
                         0};
    for (int tag = 0; trial->rank == 0 && tag < trial->size; tag++) {
        post_for(&listener, tag);
    }
    const double time = time_steps(trial, one_at_a_time, &listener);
    for (int tag = 0; trial->rank == 0 && tag < trial->size; tag++) {
        MPI_Cancel(&listener.requests[tag]);
        MPI_Wait(&listener.requests[tag], MPI_STATUS_IGNORE);
    }
    free(listener.requests);
    free(listener.statuses);
    free(listener.indices);
    free(listener.answers);
    return time;
}

double waitany(const Trial* trial) { return time_listener(trial, false); }
double waitsome(const Trial* trial) { return time_listener(trial, true); }

typedef struct {
    const Trial* trial;
    MPI_Request* requests;
    int* sent;
    int* received;
} Pile;

static void pile_up(void* state, long count) {
    Pile* pile = state;
    const Trial* trial = pile->trial;
    const int next = (trial->rank + 1) % trial->ranks;
    const int previous = (trial->rank + trial->ranks - 1) % trial->ranks;
    MPI_Status* volatile ignored = MPI_STATUSES_IGNORE;  // Or GCC takes it for an empty array.
    for (; count > 0; count--) {
        for (int i = 0; i < trial->size; i++) {
            pile->sent[i] = i + (int)count;
            MPI_Isendrecv(&pile->sent[i], 1, MPI_INT, next, 0, &pile->received[i], 1, MPI_INT,
                          previous, 0, MPI_COMM_WORLD, &pile->requests[i]);
        }
        MPI_Waitall(trial->size, pile->requests, ignored);
        for (int i = 0; i < trial->size; i++) {
            require(pile->received[i] == i + (int)count, "wrong data received");
        }
    }
}

double pending_isendrecv(const Trial* trial) {
    const size_t count = trial->size;
    Pile pile = {trial, allocate(count * sizeof(MPI_Request)), allocate(count * sizeof(int)),
                 allocate(count * sizeof(int))};
    const double time = time_steps(trial, pile_up, &pile);
    free(pile.requests);
    free(pile.sent);
    free(pile.received);
    return time / trial->size;
}

enum { STOP, TASK };

typedef struct {
    const Trial* trial;
    long* data;
    int count;
} Farm;

// A worker answers each task with as much fresh data, which goes on from the task's first value.
static void work(const Farm* farm) {
    for (MPI_Status status;;) {
        MPI_Recv(farm->data, farm->count, MPI_LONG, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        if (status.MPI_TAG == STOP) {
            return;
        }
        read_fresh(farm->data, farm->count, farm->data[0]);
        write_fresh(farm->data, farm->count, farm->data[0] + 1);
        MPI_Send(farm->data, farm->count, MPI_LONG, 0, TASK, MPI_COMM_WORLD);
    }
}

// Returns the worker.
static int take_result(const Farm* farm, long* sum) {
    MPI_Status status;
    MPI_Recv(farm->data, farm->count, MPI_LONG, MPI_ANY_SOURCE, TASK, MPI_COMM_WORLD, &status);
    read_fresh(farm->data, farm->count, farm->data[0]);
    *sum += farm->data[0];
    return status.MPI_SOURCE;
}

static void deal_tasks(void* state, long count) {
    const Farm* farm = state;
    const int workers = farm->trial->ranks - 1;
    if (farm->trial->rank != 0) {
        work(farm);
        return;
    }
    long sum = 0;
    for (long task = 0; task < count; task++) {
        const int worker = task < workers ? (int)task + 1 : take_result(farm, &sum);
        write_fresh(farm->data, farm->count, task);
        MPI_Send(farm->data, farm->count, MPI_LONG, worker, TASK, MPI_COMM_WORLD);
    }
    for (long left = count < workers ? count : workers; left > 0; left--) {
        take_result(farm, &sum);
    }
    require(sum == count * (count + 1) / 2, "a task was lost");
    for (int worker = 1; worker <= workers; worker++) {
        MPI_Send(NULL, 0, MPI_LONG, worker, STOP, MPI_COMM_WORLD);
    }
}

double manager(const Trial* trial) {
    const int count = longs_in(trial->size);
    Farm farm = {trial, allocate(count * sizeof(long)), count};
    const double time = time_steps(trial, deal_tasks, &farm);
    free(farm.data);
    return time;
}
