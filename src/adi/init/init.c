/* Starting, finishing and aborting a process, and what it knows of its job. */
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adi/comm/comm.h"
#include "adi/datatype/element.h"
#include "adi/errors/added_errors.h"
#include "adi/errors/caller.h"
#include "adi/init/dynamic.h"
#include "adi/init/lifetime.h"
#include "adi/launcher/launcher.h"
#include "adi/mpit/counters.h"
#include "adi/request/request.h"
#include "ch4/counters.h"
#include "coll/api.h"
#include "ft/api.h"

static void abort_job(const char* reason) { MPID_Abort(NULL, MPI_SUCCESS, EXIT_FAILURE, reason); }

int MPID_Init(int required, int* provided) {
    if (required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE) {
        return methane_adi_fail(MPI_ERR_ARG, "%d is no level of thread support", required);
    }
    /* The progress thread is one more that calls MPICH. */
    *provided = MPIR_CVAR_ASYNC_PROGRESS ? MPI_THREAD_MULTIPLE : required;
    METHANE_TRY(methane_adi_connect_launcher());
    MPIR_Process.tag_bits = METHANE_TAG_BITS + MPIR_TAG_ERROR_BITS;
    MPIR_Process.attrs.appnum = MPIR_Process.appnum;
    MPIR_Process.attrs.io = MPI_ANY_SOURCE;
    MPIR_Comm_fns = &methane_adi_comm_functions;
    int error = 0;
    MPID_Thread_mutex_create(&methane_adi_schedule_mutex, &error);
    methane_adi_open_pools();
    methane_adi_register_counters();
    methane_adi_register_hints();
    methane_adi_list_elements();
    methane_adi_restore_last_class();

    const methane_host host = {.rank = MPIR_Process.rank,
                               .size = MPIR_Process.size,
                               .node_of = MPIR_Process.node_map,
                               .threaded = *provided == MPI_THREAD_MULTIPLE,
                               .share = methane_adi_share,
                               .publish = methane_adi_publish,
                               .look_up = methane_adi_look_up,
                               .progress = methane_adi_progress,
                               .describe_call = methane_adi_describe_call,
                               .abort = abort_job};
    METHANE_TRY(methane_adi_check(methane_start(&host)));
    METHANE_TRY(methane_adi_check(methane_open_collectives()));
    METHANE_TRY(methane_adi_check(methane_open_recovery()));
    return methane_adi_open_statistics();
}

int MPID_InitCompleted(void) {
    return MPIR_Process.has_parent ? methane_adi_join_parent() : MPI_SUCCESS;
}

int MPID_Finalize(void) {
    int mpi_errno = methane_adi_check(methane_finish_recovery());
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_check(methane_write_statistics());
    }
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_check(methane_finish(methane_adi_world_errors_returned()));
    }
    if (mpi_errno != MPI_SUCCESS) {
        return MPID_Abort(NULL, mpi_errno, EXIT_FAILURE, "cannot finalize");
    }
    methane_close_recovery();
    methane_adi_reap_orphans();
    methane_adi_close_pools();
    int error = 0;
    MPID_Thread_mutex_destroy(&methane_adi_schedule_mutex, &error);
    methane_adi_disconnect_launcher();
    return MPI_SUCCESS;
}

/* A launcher that hears of an abort drops the output that it has not yet read. */
static void wait_until_read(int descriptor) {
    struct stat facts;
    const bool piped = fstat(descriptor, &facts) == 0 && S_ISFIFO(facts.st_mode);
    int unread = 0;
    for (int waited_ms = 0; piped && waited_ms < 1000; ++waited_ms) {
        if (ioctl(descriptor, FIONREAD, &unread) != 0 || unread == 0) {
            return;
        }
        usleep(1000);
    }
}

/* Ends the whole job, whatever the communicator: its other ranks could only wait for this one. */
int MPID_Abort(MPIR_Comm* comm, int mpi_errno, int exit_code, const char* message) {
    char cause[MPI_MAX_ERROR_STRING] = "";
    /* MPICH's message only points to the statuses, which the program will never see. */
    if (exit_code == MPI_ERR_IN_STATUS && message != NULL && strstr(message, "MPI_ERROR") != NULL) {
        mpi_errno = methane_adi_latest_outcome_error();
    }
    if (mpi_errno != MPI_SUCCESS) {
        MPIR_Err_get_string(mpi_errno, cause, sizeof cause, NULL);
    }
    methane_adi_cancel_stop_at_exit();
    (void)fflush(stdout);
    (void)fprintf(stderr, "Abort(%d) on rank %d: %s%s%s\n", exit_code, MPIR_Process.rank,
                  message != NULL ? message : "internal error", cause[0] != '\0' ? ": " : "",
                  cause);
    (void)fflush(stderr);
    methane_write_own_statistics();
    if (MPIR_CVAR_COREDUMP_ON_ABORT) {
        abort();
    }
    wait_until_read(STDOUT_FILENO);
    wait_until_read(STDERR_FILENO);
    methane_adi_abort_job(exit_code);
    MPL_exit(exit_code);
    return MPI_ERR_INTERN;
}

int MPID_Get_processor_name(char* name, int capacity, int* length) {
    if (gethostname(name, capacity) != 0 && errno != ENAMETOOLONG) {
        return methane_adi_fail(MPI_ERR_OTHER, "cannot read the host's name: gethostname: %s",
                                strerror(errno));
    }
    name[capacity - 1] = '\0';
    if (length != NULL) {
        *length = (int)strlen(name);
    }
    return MPI_SUCCESS;
}
