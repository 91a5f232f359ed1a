// The limits of docs/limits.md, each at the limit and past it. That on requests needs 7 GiB.
#include <stdlib.h>

#include "../support/traffic.h"
#include "../support/window.h"

static void returning_errors(void (*test)(void)) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    test();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    random_traffic(MPI_COMM_WORLD, 1, 2);
}

static void tags(void) {
    const int* highest = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    CHECK_EQUAL(*highest, 268435455);
    for (long size = 8; size <= MIB; size *= 256) {
        (world_rank() == 0 ? send_message : receive_message)(size, 1 - world_rank(), *highest,
                                                             MPI_COMM_WORLD);
    }
    const int past = *highest + 1;
    CHECK_EQUAL(error_class(MPI_Send(NULL, 0, MPI_BYTE, 0, past, MPI_COMM_WORLD)), MPI_ERR_TAG);
    CHECK_EQUAL(
        error_class(MPI_Recv(NULL, 0, MPI_BYTE, 0, past, MPI_COMM_WORLD, MPI_STATUS_IGNORE)),
        MPI_ERR_TAG);
}

static void communicators(void) {
    static MPI_Comm copies[32768];
    int made = 0;
    while (made < LENGTH(copies) &&
           agreed_class(MPI_Comm_dup(MPI_COMM_WORLD, &copies[made])) == MPI_SUCCESS) {
        made++;
    }
    CHECK(made >= 32000 && made < LENGTH(copies));
    random_traffic(copies[made - 1], 1, 1);
    while (made > 0) {
        MPI_Comm_free(&copies[--made]);
    }
}

// There is no limit. With a list in place of a tree, this would outlast the job's time.
static void regions(void) {
    enum { REGIONS = 300000 };
    long* cells = allocate(2L * REGIONS, sizeof(long));
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (long i = 0; i < REGIONS; i++) {
        MPI_Win_attach(win, &cells[2 * i], sizeof(long));
    }
    tell(1 - world_rank(), (long)cells);
    const MPI_Aint start = hear(1 - world_rank());
    const long one = 1;
    MPI_Win_fence(0, win);
    for (long i = 0; i < REGIONS; i++) {
        MPI_Put(&one, 1, MPI_LONG, 1 - world_rank(), start + 2 * i * (long)sizeof(long), 1,
                MPI_LONG, win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (long i = 0; i < REGIONS; i++) {
        CHECK(cells[2 * i] == 1 && cells[2 * i + 1] == 0);
        MPI_Win_detach(win, &cells[2 * i]);
    }
    MPI_Win_free(&win);
    free(cells);
}

// With no receive posted, sends complete up to the default of 32 MiB. The rest wait for theirs.
static void unexpected(void) {
    enum { SIZE = 16 * KIB, LIMIT = 32 * MIB / SIZE, MESSAGES = LIMIT + 100 };
    static MPI_Request requests[MESSAGES];
    if (world_rank() == 1) {
        hear(0);
        for (int i = 0; i < MESSAGES; i++) {
            receive_message(SIZE, 0, 0, MPI_COMM_WORLD);
        }
        return;
    }
    Buffer buffer = buffer_filled(SIZE, CONTIGUOUS, 0);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend_c(CONTENTS(buffer), 1, 0, MPI_COMM_WORLD, &requests[i]);
    }
    // Up to a quarter of the credit may not have come back from earlier messages.
    for (int i = 0; i < LIMIT * 7 / 10; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    sleep_seconds(0.1);
    CHECK(!test_request(&requests[LIMIT]));
    tell(1, 0);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    buffer_free(&buffer);
}

// A receive's buffer need only hold its message, so 2^62 bytes can be tried without having them.
static void datatypes(void) {
    MPI_Datatype vast = MPI_DATATYPE_NULL;
    MPI_Type_contiguous_c(1L << 62, MPI_BYTE, &vast);
    MPI_Type_commit(&vast);
    long word = 7 * world_rank();
    if (world_rank() == 1) {
        MPI_Send(&word, sizeof word, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    } else {
        CHECK_EQUAL(MPI_Recv(&word, 1, vast, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    CHECK_EQUAL(word, 7);
    Window window = window_open(ALLOCATED, 8);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, window.win);
    for (int count = 2; count <= 4; count += 2) {
        CHECK_EQUAL(error_class(MPI_Send(&word, count, vast, 0, 0, MPI_COMM_WORLD)), MPI_ERR_COUNT);
        CHECK_EQUAL(
            error_class(MPI_Recv(&word, count, vast, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)),
            MPI_ERR_COUNT);
        MPI_Request request = MPI_REQUEST_NULL;
        CHECK_EQUAL(error_class(MPI_Isend(&word, count, vast, 0, 0, MPI_COMM_WORLD, &request)),
                    MPI_ERR_COUNT);
        CHECK_EQUAL(error_class(MPI_Irecv(&word, count, vast, 0, 0, MPI_COMM_WORLD, &request)),
                    MPI_ERR_COUNT);
        CHECK_EQUAL(error_class(MPI_Put(&word, count, vast, 0, 0, count, vast, window.win)),
                    MPI_ERR_COUNT);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    window_close(&window);
    MPI_Type_free(&vast);
}

static void requests(void) {
    enum { LIMIT = 16515072 };
    if (world_rank() != 0) {
        return;
    }
    MPI_Request* pending = allocate(LIMIT + 1, sizeof(MPI_Request));
    for (int i = 0; i <= LIMIT; i++) {
        const int error = MPI_Irecv(NULL, 0, MPI_BYTE, 1, 99, MPI_COMM_WORLD, &pending[i]);
        CHECK_EQUAL(error_class(error), i < LIMIT ? MPI_SUCCESS : MPI_ERR_NO_MEM);
    }
    for (int i = 0; i < LIMIT; i++) {
        MPI_Cancel(&pending[i]);
        MPI_Wait(&pending[i], MPI_STATUS_IGNORE);
    }
    free(pending);
}

static void everyday_limits(void) {
    static void (*const tests[])(void) = {tags, communicators, regions, unexpected, datatypes};
    for (int i = 0; i < LENGTH(tests); i++) {
        returning_errors(tests[i]);
    }
}

static void request_limit(void) { returning_errors(requests); }

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"everyday", everyday_limits},
                                         {"requests", request_limit}};
    CHECK_EQUAL(argc, 2);
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
