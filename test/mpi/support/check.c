#include "check.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static struct {
    int rank;
    int size;
    bool spawned;
    MPI_Comm words;
} world;

static _Thread_local char description[256];

void describe(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

// The launcher ends the other ranks. MPI_Abort is not used, since it is itself under test.
static _Noreturn void fail(const char* file, int line, const char* text, const char* finding) {
    (void)fprintf(stderr, "%s:%d: rank %d: %s %s [%s]\n", file, line, world.rank, text, finding,
                  description);
    _Exit(1);
}

void check(bool holds, const char* text, const char* file, int line) {
    if (!holds) {
        fail(file, line, text, "is false");
    }
}

void check_equal(long actual, long expected, const char* text, const char* file, int line) {
    if (actual != expected) {
        char finding[64];
        (void)snprintf(finding, sizeof finding, "is %ld, not %ld", actual, expected);
        fail(file, line, text, finding);
    }
}

void check_below(double actual, double bound, const char* text, const char* file, int line) {
    if (actual >= bound) {
        char finding[64];
        (void)snprintf(finding, sizeof finding, "is %g, not below %g", actual, bound);
        fail(file, line, text, finding);
    }
}

void say(const char* words) { CHECK(dprintf(STDOUT_FILENO, "%s\n", words) > 0); }

int world_rank(void) { return world.rank; }

int world_size(void) { return world.size; }

void start(int thread_level) {
    int provided = -1;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided >= thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_get_parent(&parent);
    world.spawned = parent != MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &world.words);
}

int finish(void) {
    MPI_Comm_free(&world.words);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    if (world.rank == 0 && !world.spawned) {
        say("passed");
    }
    return 0;
}

int run_scenarios(const char* only, int thread_level, const Scenario* scenarios, int count) {
    start(thread_level);
    int run = 0;
    for (int i = 0; i < count; i++) {
        if (!only || strcmp(only, scenarios[i].name) == 0) {
            describe("%s", scenarios[i].name);
            scenarios[i].run();
            MPI_Barrier(world.words);
            run++;
        }
    }
    CHECK(run > 0);
    return finish();
}

bool error_says(int error, const char* words) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(error, text, &length);
    describe("%s", text);
    return strstr(text, words) != NULL;
}

void check_loss(int error, int rank, const char* host) {
    char here[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(here, &length);
    char words[MPI_MAX_ERROR_STRING] = "";
    (void)snprintf(words, sizeof words, "rank %d of MPI_COMM_WORLD on host %s ", rank,
                   host != NULL ? host : here);
    CHECK(error_says(error, words));
    CHECK_EQUAL(error_class(error), MPIX_ERR_PROC_FAILED);
}

void end_as_survivor(void) {
    say("survived");
    _Exit(0);
}

int error_class(int error) {
    int result = -1;
    MPI_Error_class(error, &result);
    return result;
}

long received_bytes(const MPI_Status* status) {
    MPI_Count count = -1;
    MPI_Get_count_c(status, MPI_BYTE, &count);
    return count;
}

bool was_cancelled(const MPI_Status* status) {
    int flag = 0;
    MPI_Test_cancelled(status, &flag);
    return flag;
}

bool test_request(MPI_Request* request) {
    int flag = 0;
    MPI_Test(request, &flag, MPI_STATUS_IGNORE);
    return flag;
}

bool has_message(int source, int tag, MPI_Comm comm) {
    int flag = 0;
    MPI_Iprobe(source, tag, comm, &flag, MPI_STATUS_IGNORE);
    return flag;
}

void tell(int rank, long word) {
    CHECK_EQUAL(MPI_Send(&word, 1, MPI_LONG, rank, 0, world.words), MPI_SUCCESS);
}

long hear(int rank) {
    long word = 0;
    CHECK_EQUAL(MPI_Recv(&word, 1, MPI_LONG, rank, 0, world.words, MPI_STATUS_IGNORE), MPI_SUCCESS);
    return word;
}

// MPI_T stays initialized, since MPICH forgets every counter in the last MPI_T_finalize.
static long read_variable(const char* name, int kind) {
    int provided = 0;
    int index = -1;
    int count = 0;
    unsigned long long value = 0;
    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_get_index(name, kind, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQUAL(count, 1);
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    MPI_T_pvar_session_free(&session);
    return (long)value;
}

long read_counter(const char* name) { return read_variable(name, MPI_T_PVAR_CLASS_COUNTER); }
long read_level(const char* name) { return read_variable(name, MPI_T_PVAR_CLASS_LEVEL); }

static double read_clock(clockid_t clock) {
    struct timespec now;
    CHECK_EQUAL(clock_gettime(clock, &now), 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double wall_seconds(void) { return read_clock(CLOCK_MONOTONIC); }

double cpu_seconds(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void sleep_seconds(double seconds) {
    const time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)(1e9 * (seconds - (double)whole))};
    while (nanosleep(&left, &left) != 0) {
        CHECK_EQUAL(errno, EINTR);
    }
}

double peak_resident_mib(void) {
    struct rusage usage;
    CHECK_EQUAL(getrusage(RUSAGE_SELF, &usage), 0);
    return (double)usage.ru_maxrss / KIB;
}

void* allocate(size_t count, size_t size) {
    void* memory = calloc(count, size);
    if (!memory) {
        fail(__FILE__, __LINE__, "calloc", "found no memory");
    }
    if (count * size >= 32 * MIB) {  // Page faults would take most of the time of long messages.
        const uintptr_t page = (uintptr_t)memory - (uintptr_t)memory % getpagesize();
        madvise((void*)page, count * size, MADV_HUGEPAGE);
    }
    return memory;
}
