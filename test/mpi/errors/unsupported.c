// Recovery from failed ranks and some of MPICH 5's extensions are refused with an error that says
// who refused, and MPI carries on.
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdio.h>

#include "../support/traffic.h"

static void check_refused(const char* call, int error) {
    describe("%s", call);
    CHECK_EQUAL(error_class(error), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(error_says(error, "Methane"));
}

// mpi.h does not declare these. Each reads at most its communicator, so one signature serves: with
// the communicator in every place.
static void check_extension(const char* name) {
    int (*call)(long, long, long, long, long, long) = NULL;
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "MPIX_%s", name);
    *(void**)&call = dlsym(RTLD_DEFAULT, symbol);
    CHECK(call != NULL);
    const long self = MPI_COMM_SELF;
    const int error = call != NULL ? call(self, self, self, self, self, self) : MPI_SUCCESS;
    check_refused(symbol, error);
    CHECK(error_says(error, symbol));
}

static void check_extensions(void) {
    static const char* const names[] = {"Allreduce_enqueue",
                                        "Allreduce_enqueue_c",
                                        "Async_spawn",
                                        "Async_start",
                                        "Comm_get_stream",
                                        "Irecv_enqueue",
                                        "Irecv_enqueue_c",
                                        "Isend_enqueue",
                                        "Isend_enqueue_c",
                                        "Recv_enqueue",
                                        "Recv_enqueue_c",
                                        "Send_enqueue",
                                        "Send_enqueue_c",
                                        "Start_progress_thread",
                                        "Stop_progress_thread",
                                        "Stream_comm_create",
                                        "Stream_comm_create_multiplex",
                                        "Stream_create",
                                        "Stream_free",
                                        "Stream_irecv",
                                        "Stream_irecv_c",
                                        "Stream_isend",
                                        "Stream_isend_c",
                                        "Stream_progress",
                                        "Stream_recv",
                                        "Stream_recv_c",
                                        "Stream_send",
                                        "Stream_send_c",
                                        "Threadcomm_finish",
                                        "Threadcomm_free",
                                        "Threadcomm_init",
                                        "Threadcomm_start",
                                        "Wait_enqueue",
                                        "Waitall_enqueue"};
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int index = 0; index < LENGTH(names); index++) {
        check_extension(names[index]);
    }
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);

    check_extensions();

    random_traffic(world, 1, 3);
    return finish();
}
