// Jobs for the tests of settings and counters. Most look at the device through MPI_T.
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../mpi/support/check.h"

static char* program;
static char bytes[2 * MIB];

static void start_tools(void) {
    int provided = 0;
    CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided), MPI_SUCCESS);
}

static MPI_T_cvar_handle control(const char* name) {
    int index = -1;
    int count = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    describe("%s", name);
    CHECK_EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

static long number_in(const char* name) {
    unsigned long long value = 0;
    CHECK_EQUAL(MPI_T_cvar_read(control(name), &value), MPI_SUCCESS);
    return (long)value;
}

static int write_number(const char* name, unsigned long long value) {
    return MPI_T_cvar_write(control(name), &value);
}

static void pass(int count, MPI_Datatype type) {
    if (world_rank() == 0) {
        MPI_Send(bytes, count, type, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(bytes, count, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void write_controls(void) {
    start_tools();
    CHECK_EQUAL(number_in("METHANE_SHM_RINGS"), 5);
    CHECK_EQUAL(number_in("METHANE_SPIN_US"), 77);
    CHECK_EQUAL(number_in("METHANE_NET_EAGER_LIMIT"), (long)ULLONG_MAX);
    CHECK_EQUAL(write_number("METHANE_SPIN_US", 88), MPI_SUCCESS);
    CHECK_EQUAL(write_number("METHANE_NET_EAGER_LIMIT", 100), MPI_SUCCESS);
    CHECK_EQUAL(write_number("METHANE_VCIS", 0), MPI_T_ERR_INVALID);
    CHECK_EQUAL(MPI_T_cvar_write(control("METHANE_SINGLE_COPY"), &(int){0}), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_write(control("METHANE_RMA_PATH"), "messages"), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_write(control("METHANE_RMA_PATH"), "fast"), MPI_T_ERR_INVALID);
}

static void controls(void) {
    static char text[4096];
    int flag = -1;
    CHECK_EQUAL(number_in("METHANE_SPIN_US"), 88);
    CHECK_EQUAL(number_in("METHANE_VCIS"), 8);
    CHECK_EQUAL(number_in("METHANE_NET_FRAMES"), 9);
    MPI_T_cvar_read(control("METHANE_SINGLE_COPY"), &flag);
    CHECK_EQUAL(flag, 0);
    MPI_T_cvar_read(control("METHANE_RMA_PATH"), text);
    CHECK(strcmp(text, "messages") == 0);
    CHECK_EQUAL(write_number("METHANE_SPIN_US", 99), MPI_T_ERR_CVAR_SET_NOT_NOW);

    const long before = read_counter("methane_net_rendezvous_bytes");
    pass(100, MPI_BYTE);
    pass(101, MPI_BYTE);
    CHECK_EQUAL(read_counter("methane_net_rendezvous_bytes") - before, world_rank() == 0 ? 101 : 0);

    MPI_T_cvar_read(control("methane_network"), text);
    CHECK(strstr(text, " netmod: ") != NULL);
    CHECK_EQUAL(MPI_T_cvar_write(control("methane_network"), "other"), MPI_T_ERR_CVAR_SET_NOT_NOW);

    // MPICH's own still work.
    CHECK_EQUAL(MPI_T_cvar_write(control("MPIR_CVAR_BCAST_MIN_PROCS"), &(int){5}), MPI_SUCCESS);
    MPI_T_cvar_read(control("MPIR_CVAR_BCAST_MIN_PROCS"), &flag);
    CHECK_EQUAL(flag, 5);
}

static void list(void) {
    int count = 0;
    start_tools();
    MPI_T_pvar_get_num(&count);
    for (int index = 0; index < count; index++) {
        char name[100];
        char meaning[200];
        int kind = 0;
        MPI_T_pvar_get_info(index, name, &(int){sizeof name}, NULL, &kind, NULL, NULL, meaning,
                            &(int){sizeof meaning}, NULL, NULL, NULL, NULL);
        if (strncmp(name, "methane_", 8) == 0) {
            printf("%s\t%s\t%s\n", name, kind == MPI_T_PVAR_CLASS_LEVEL ? "level" : "counter",
                   meaning);
        }
    }
}

static long eager(const char* unit) {
    char shm[64];
    char net[64];
    (void)snprintf(shm, sizeof shm, "methane_shm_eager_%s", unit);
    (void)snprintf(net, sizeof net, "methane_net_eager_%s", unit);
    return read_counter(shm) + read_counter(net);
}

// Ten short messages, three long ones, and two long ones with gaps.
static void traffic(void) {
    const long messages_before = eager("messages");
    const long bytes_before = eager("bytes");
    for (int i = 0; i < 10; i++) {
        pass(100, MPI_BYTE);
    }
    const long sent = world_rank() == 0 && number_in("METHANE_NET_EAGER_LIMIT") != 0 ? 10 : 0;
    CHECK_EQUAL(eager("messages") - messages_before, sent);
    CHECK_EQUAL(eager("bytes") - bytes_before, 100 * sent);
    MPI_Datatype gapped = MPI_DATATYPE_NULL;
    MPI_Type_vector(KIB, KIB, 2 * KIB, MPI_BYTE, &gapped);
    MPI_Type_commit(&gapped);
    for (int i = 0; i < 5; i++) {
        pass(i < 3 ? MIB : 1, i < 3 ? MPI_BYTE : gapped);
    }
    MPI_Type_free(&gapped);
}

static void long_message(void) {
    pass(MIB, MPI_BYTE);
    if (world_rank() == 0) {
        printf("streamed %ld\n", read_counter("methane_shm_streamed_messages"));
    }
}

// A rank that sends to itself meets a full ring, and then its limit of 1 MiB, whatever the timing.
static void pressure(void) {
    enum { MESSAGES = 200, RECEIVES = 7, SIZE = 8 * KIB };
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(bytes, SIZE, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[i]);
    }
    CHECK(read_counter("methane_shm_retries") > 0);
    const long throttled = read_counter("methane_shm_throttled_messages");
    CHECK(throttled >= MESSAGES - MIB / SIZE && throttled < MESSAGES / 2);
    MPI_Probe(0, MESSAGES - 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(read_level("methane_unexpected_depth") >= MESSAGES);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(bytes + MIB, SIZE, MPI_BYTE, 0, i, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(read_level("methane_unexpected_depth"), 0);
    CHECK(read_level("methane_unexpected_peak") >= MESSAGES);

    for (int i = 0; i < RECEIVES; i++) {
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &requests[i]);
    }
    CHECK_EQUAL(read_level("methane_posted_depth"), RECEIVES);
    for (int i = 0; i < RECEIVES; i++) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(read_level("methane_posted_depth"), 0);
    CHECK_EQUAL(read_level("methane_posted_peak"), RECEIVES);
}

static void* wake_once_asleep(void* sleeps_before) {
    while (read_counter("methane_sleeps") == *(long*)sleeps_before) {
        sleep_seconds(0.001);
    }
    tell(world_rank(), 0);
    return NULL;
}

static void sleeper(void) {
    long sleeps = read_counter("methane_sleeps");
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, wake_once_asleep, &sleeps), 0);
    hear(world_rank());
    pthread_join(thread, NULL);
}

static void* operate_thrice(void* window) {
    const MPI_Win win = *(MPI_Win*)window;
    long values[2] = {1, 2};
    long result = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    MPI_Put(values, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
    MPI_Accumulate(values, 2, MPI_LONG, 1, 1, 2, MPI_LONG, MPI_SUM, win);
    MPI_Fetch_and_op(values, &result, MPI_LONG, 1, 3, MPI_SUM, win);
    MPI_Win_unlock(1, win);
    return NULL;
}

// What threads have counted outlives them.
static void one_sided(void) {
    long* base = NULL;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_allocate(4 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    for (int i = 0; i < 2 && world_rank() == 0; i++) {
        pthread_t thread;
        CHECK_EQUAL(pthread_create(&thread, NULL, operate_thrice, &win), 0);
        pthread_join(thread, NULL);
    }
    if (world_rank() == 0) {
        operate_thrice(&win);
    }
    MPI_Win_free(&win);
}

static void by_rank(void) {
    for (int i = 0; i < world_rank(); i++) {
        MPI_Sendrecv(bytes, MIB, MPI_BYTE, 0, 0, bytes + MIB, MIB, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    }
}

static void spawn(void) {
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, (char*[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                       &other, MPI_ERRCODES_IGNORE);
    }
    MPI_Comm_disconnect(&other);
}

// The last rank sends itself a long message, leaves its folder, and ends the job.
static void end_job(void (*how)(void)) {
    if (world_rank() == world_size() - 1) {
        by_rank();
        CHECK_EQUAL(chdir("/"), 0);
        how();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void call_abort(void) { MPI_Abort(MPI_COMM_WORLD, 3); }
static void send_to_nobody(void) { MPI_Send(bytes, 1, MPI_BYTE, world_size(), 0, MPI_COMM_WORLD); }
static void die(void) { _exit(3); }

static void aborting(void) { end_job(call_abort); }
static void fatal_error(void) { end_job(send_to_nobody); }
static void dying(void) { end_job(die); }

static void nothing(void) {}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"nothing", nothing},
                                         {"controls", controls},
                                         {"list", list},
                                         {"traffic", traffic},
                                         {"long-message", long_message},
                                         {"pressure", pressure},
                                         {"sleeper", sleeper},
                                         {"one-sided", one_sided},
                                         {"by-rank", by_rank},
                                         {"spawn", spawn},
                                         {"abort", aborting},
                                         {"all-abort", call_abort},
                                         {"fatal-error", fatal_error},
                                         {"die", dying}};
    program = argv[0];
    if (argc > 1 && strcmp(argv[1], "controls") == 0) {
        write_controls();
    }
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_MULTIPLE, scenarios);
}
