#include "adi/init/lifetime.h"

#include <unistd.h>

#include "adi/comm/attribute.h"
#include "adi/comm/private_world.h"
#include "adi/errors/errors.h"
#include "adi/init/session.h"
#include "adi/launcher/launcher.h"
#include "adi/p2p/bsend.h"
#include "adi/request/free.h"
#include "mpi_init.h"

static pthread_mutex_t lifetime_mutex = PTHREAD_MUTEX_INITIALIZER;
static enum { NOT_STARTED, RUNNING, STOPPED, FAILED } device;
static int users;           /* The open sessions, and the world model. */
static pid_t stops_at_exit; /* Not a child that it forks. */
static bool world_errors_returned;

static void set_threaded(bool allowed) {
    MPIR_ThreadInfo.isThreaded = allowed && MPIR_ThreadInfo.thread_provided == MPI_THREAD_MULTIPLE;
}

/* Sessions need them too, as MPICH builds communicators and files from them. Making them takes no
 * messages. */
static int create_predefined_comms(void) {
    const int mpi_errno = MPIR_Process.comm_world == NULL ? MPIR_init_comm_world() : MPI_SUCCESS;
    return mpi_errno == MPI_SUCCESS && MPIR_Process.comm_self == NULL ? MPIR_init_comm_self()
                                                                      : mpi_errno;
}

static int restart_device(int required) {
    MPL_atomic_store_int(&MPIR_Process.mpich_state, MPICH_MPI_STATE__MPIR_INITIALIZED);
    int mpi_errno = MPID_Init(required, &MPIR_ThreadInfo.thread_provided);
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_launcher_barrier();
    }
    MPL_atomic_store_int(&MPIR_Process.mpich_state, MPICH_MPI_STATE__INITIALIZED);
    set_threaded(true);
    return mpi_errno;
}

static int stop_device(void) {
    for (int index = 0; index < MPIR_DATATYPE_N_BUILTIN; ++index) {
        MPIR_Datatype* type = &MPIR_Datatype_builtin[index];
        methane_adi_delete_attributes(type->handle, &type->attributes);
    }
    set_threaded(false);
    MPII_Call_finalize_callbacks(MPIR_FINALIZE_CALLBACK_PRIO, MPIR_FINALIZE_CALLBACK_MAX_PRIO);
    int mpi_errno = methane_adi_free_private_world();
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPIR_finalize_builtin_comms();
    }
    MPIR_Process.comm_parent = NULL;
    MPIR_Debugger_set_aborting(NULL);
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPID_Finalize();
    }
    MPL_atomic_store_int(&MPIR_Process.mpich_state, MPICH_MPI_STATE__UNINITIALIZED);
    device = STOPPED;
    return mpi_errno;
}

/* A process that exits in the middle of a session has failed, and must not wait for the others. */
static void stop_at_exit(void) {
    if (stops_at_exit == getpid() && device == RUNNING && users == 0) {
        stop_device();
    }
}

static void defer_stop(void) {
    static bool registered;
    registered = registered || atexit(stop_at_exit) == 0;
    stops_at_exit = getpid();
}

void methane_adi_cancel_stop_at_exit(void) { stops_at_exit = 0; }

/* A null `session` stands for the world model. */
static int add_user(int* argc, char*** argv, int required, int* provided, MPIR_Session** session) {
    if (device == FAILED) {
        return methane_adi_fail(MPI_ERR_OTHER, "an earlier attempt to start MPI has failed");
    }
    int mpi_errno = device == STOPPED ? restart_device(required) : MPI_SUCCESS;
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPII_Init_thread(argc, argv, required, provided, session);
    }
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = create_predefined_comms();
    }
    /* The parent waits for this in its spawn, whichever model the child uses. */
    if (mpi_errno == MPI_SUCCESS && device == NOT_STARTED && session != NULL) {
        mpi_errno = MPID_InitCompleted();
    }
    if (mpi_errno == MPI_SUCCESS) {
        device = RUNNING;
        ++users;
    } else if (device != RUNNING) {
        device = FAILED;
    }
    return mpi_errno;
}

int methane_adi_init_world(int* argc, char*** argv, int required, int* provided) {
    pthread_mutex_lock(&lifetime_mutex);
    MPID_Thread_self(&MPIR_ThreadInfo.main_thread);
    const int mpi_errno = add_user(argc, argv, required, provided, NULL);
    pthread_mutex_unlock(&lifetime_mutex);
    return mpi_errno;
}

/* The standard puts MPI_COMM_SELF's first. All of MPI must still work in their callbacks, sessions
 * too, so this runs without the mutex. */
static int delete_world_attributes(void) {
    const int self_errno =
        methane_adi_delete_attributes(MPI_COMM_SELF, &MPIR_Process.comm_self->attributes);
    const int world_errno =
        methane_adi_delete_attributes(MPI_COMM_WORLD, &MPIR_Process.comm_world->attributes);
    return self_errno != MPI_SUCCESS ? self_errno : world_errno;
}

bool methane_adi_world_errors_returned(void) { return world_errors_returned; }

/* The program may release its buffers next. Stopping the device sees the sends out, but that is put
 * off while a session is open. */
static int finish_world_transfers(void) {
    pthread_mutex_lock(&lifetime_mutex);
    const bool is_last_user = users == 1;
    pthread_mutex_unlock(&lifetime_mutex);
    methane_adi_forget(&methane_adi_process_buffer);
    return is_last_user ? methane_adi_wait_for_freed_requests()
                        : methane_adi_wait_for_freed_sends(true);
}

int methane_adi_finalize_world(void) {
    if (!MPII_world_is_initialized() || MPII_world_is_finalized()) {
        return methane_adi_fail(
            MPI_ERR_OTHER, "MPI_Finalize %s",
            MPII_world_is_finalized() ? "has already been called" : "was called without MPI_Init");
    }
    const int callback_errno = delete_world_attributes();
    int mpi_errno = finish_world_transfers();
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = MPII_finalize_async();
    }
    mpi_errno = callback_errno != MPI_SUCCESS ? callback_errno : mpi_errno;
    pthread_mutex_lock(&lifetime_mutex);
    const MPIR_Errhandler* handler = MPIR_Process.comm_world->errhandler;
    world_errors_returned = handler != NULL && handler->handle == MPI_ERRORS_RETURN;
    /* An error needs the handlers, which go when the device stops. */
    if (--users == 0 && mpi_errno == MPI_SUCCESS) {
        mpi_errno = stop_device();
    } else {
        defer_stop();
    }
    MPII_world_set_finalized();
    pthread_mutex_unlock(&lifetime_mutex);
    return mpi_errno;
}

int methane_adi_init_session(const MPIR_Info* hints, MPIR_Errhandler* handler,
                             MPIR_Session** session) {
    METHANE_TRY(methane_adi_check_session_hints(hints));
    int provided = MPI_THREAD_SINGLE;
    pthread_mutex_lock(&lifetime_mutex);
    const int mpi_errno = add_user(NULL, NULL, MPI_THREAD_MULTIPLE, &provided, session);
    if (mpi_errno == MPI_SUCCESS) {
        (*session)->thread_level = provided;
        MPIR_Session_set_errhandler_impl(*session, handler);
        methane_adi_open_session(*session, hints);
    }
    pthread_mutex_unlock(&lifetime_mutex);
    return mpi_errno;
}

int methane_adi_finalize_session(MPIR_Session* session) {
    if (session->part.id == 0) {
        return methane_adi_fail(MPI_ERR_SESSION, "the session has already been finalized");
    }
    METHANE_TRY(methane_adi_wait_for_freed_sends(false));
    methane_adi_close_session(session);
    int error = 0;
    pthread_mutex_lock(&lifetime_mutex);
    MPIR_Errhandler_free_impl(session->errhandler);
    MPID_Thread_mutex_destroy(&session->mutex, &error);
    MPIR_Handle_obj_free(&MPIR_Session_mem, session);
    if (--users == 0) {
        methane_adi_forget(&methane_adi_process_buffer);
    }
    defer_stop();
    pthread_mutex_unlock(&lifetime_mutex);
    return MPI_SUCCESS;
}
