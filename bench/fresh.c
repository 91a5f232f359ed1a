// Each rank sends to the next and receives from the one before, in all the ways that programs do.
// The data is fresh: a rank writes all that it sends, and reads all that it receives.
#include <stdlib.h>

#include "bench.h"

enum { PARTITIONS = 8 };

typedef struct {
    long* outgoing;
    long* incoming;
    int count;  // Of the longs.
    int next;
    int previous;
    int rank;
    long step;
    MPI_Request requests[2];  // The receive, and the send.
} Exchange;

static Exchange exchange_open(const Trial* trial, int count) {
    return (Exchange){.outgoing = allocate(count * sizeof(long)),
                      .incoming = allocate(count * sizeof(long)),
                      .count = count,
                      .next = (trial->rank + 1) % trial->ranks,
                      .previous = (trial->rank + trial->ranks - 1) % trial->ranks,
                      .rank = trial->rank,
                      .requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
}

static void exchange_close(Exchange* exchange) {
    for (int i = 0; i < 2; i++) {
        if (exchange->requests[i] != MPI_REQUEST_NULL) {
            MPI_Request_free(&exchange->requests[i]);
        }
    }
    free(exchange->outgoing);
    free(exchange->incoming);
}

static void write_outgoing(const Exchange* exchange, int first, int end) {
    write_fresh(exchange->outgoing + first, end - first, exchange->step + exchange->rank + first);
}

static void read_incoming(Exchange* exchange) {
    read_fresh(exchange->incoming, exchange->count, exchange->step++ + exchange->previous);
}

static void post_receive(Exchange* exchange) {
    MPI_Irecv(exchange->incoming, exchange->count, MPI_LONG, exchange->previous, 0, MPI_COMM_WORLD,
              &exchange->requests[0]);
}

static void start_send(Exchange* exchange) {
    MPI_Isend(exchange->outgoing, exchange->count, MPI_LONG, exchange->next, 0, MPI_COMM_WORLD,
              &exchange->requests[1]);
}

static void begin_step(Exchange* exchange) {
    post_receive(exchange);
    write_outgoing(exchange, 0, exchange->count);
    start_send(exchange);
}

static void wait_for_both(Exchange* exchange) {
    MPI_Status statuses[2];
    MPI_Waitall(2, exchange->requests, statuses);
}

static void by_waitall(void* state, long count) {
    for (; count > 0; count--) {
        begin_step(state);
        wait_for_both(state);
        read_incoming(state);
    }
}

static void by_test(void* state, long count) {
    Exchange* exchange = state;
    for (; count > 0; count--) {
        begin_step(exchange);
        for (int finished = 0, done = 0; finished < 2; finished += done) {
            MPI_Test(&exchange->requests[finished], &done, MPI_STATUS_IGNORE);
        }
        read_incoming(exchange);
    }
}

static void by_testall(void* state, long count) {
    Exchange* exchange = state;
    MPI_Status statuses[2];
    for (; count > 0; count--) {
        begin_step(exchange);
        for (int done = 0; !done;) {
            MPI_Testall(2, exchange->requests, &done, statuses);
        }
        read_incoming(exchange);
    }
}

static void by_iprobe(void* state, long count) {
    Exchange* exchange = state;
    for (; count > 0; count--) {
        write_outgoing(exchange, 0, exchange->count);
        start_send(exchange);
        for (int found = 0; !found;) {
            MPI_Iprobe(exchange->previous, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
        post_receive(exchange);
        wait_for_both(exchange);
        read_incoming(exchange);
    }
}

static void by_start(void* state, long count) {
    Exchange* exchange = state;
    for (; count > 0; count--) {
        MPI_Start(&exchange->requests[0]);
        write_outgoing(exchange, 0, exchange->count);
        MPI_Start(&exchange->requests[1]);
        wait_for_both(exchange);
        read_incoming(exchange);
    }
}

static double time_and_close(const Trial* trial, Steps* steps, Exchange exchange) {
    const double time = time_steps(trial, steps, &exchange);
    exchange_close(&exchange);
    return time;
}

static double time_exchange(const Trial* trial, Steps* steps) {
    return time_and_close(trial, steps, exchange_open(trial, longs_in(trial->size)));
}

double fresh_exchange(const Trial* trial) { return time_exchange(trial, by_waitall); }
double exchange_by_test(const Trial* trial) { return time_exchange(trial, by_test); }
double exchange_by_testall(const Trial* trial) { return time_exchange(trial, by_testall); }
double exchange_by_iprobe(const Trial* trial) { return time_exchange(trial, by_iprobe); }

double persistent_exchange(const Trial* trial) {
    Exchange exchange = exchange_open(trial, longs_in(trial->size));
    MPI_Recv_init(exchange.incoming, exchange.count, MPI_LONG, exchange.previous, 0, MPI_COMM_WORLD,
                  &exchange.requests[0]);
    MPI_Send_init(exchange.outgoing, exchange.count, MPI_LONG, exchange.next, 0, MPI_COMM_WORLD,
                  &exchange.requests[1]);
    return time_and_close(trial, by_start, exchange);
}

static void by_partitions(void* state, long count) {
    Exchange* exchange = state;
    const int each = exchange->count / PARTITIONS;
    for (; count > 0; count--) {
        MPI_Startall(2, exchange->requests);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            write_outgoing(exchange, partition * each, (partition + 1) * each);
            MPI_Pready(partition, exchange->requests[1]);
        }
        wait_for_both(exchange);
        read_incoming(exchange);
    }
}

double partitioned_exchange(const Trial* trial) {
    const int each = longs_in((trial->size - 1) / PARTITIONS + 1);
    Exchange exchange = exchange_open(trial, PARTITIONS * each);
    MPI_Precv_init(exchange.incoming, PARTITIONS, each, MPI_LONG, exchange.previous, 0,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &exchange.requests[0]);
    MPI_Psend_init(exchange.outgoing, PARTITIONS, each, MPI_LONG, exchange.next, 0, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &exchange.requests[1]);
    return time_and_close(trial, by_partitions, exchange);
}

static void prepare_both(void* state) {
    const Exchange* exchange = state;
    write_outgoing(exchange, 0, exchange->count);
}

static void start_both(void* state) {
    post_receive(state);
    start_send(state);
}

static void finish_both(void* state) { wait_for_both(state); }
static void check_both(void* state) { read_incoming(state); }

double exchange_asleep(const Trial* trial) {
    Exchange exchange = exchange_open(trial, longs_in(trial->size));
    const double time = time_around_sleep(
        trial, (Overlap){prepare_both, start_both, finish_both, check_both}, &exchange);
    exchange_close(&exchange);
    return time;
}
