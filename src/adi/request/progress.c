/* MPICH's share of the progress engine. */
#include "adi/request/free.h"
#include "adi/request/request.h"
#include "coll/api.h"

MPID_Thread_mutex_t methane_adi_schedule_mutex;

methane_error methane_adi_progress(bool* moved) {
    methane_adi_reap_orphans();
    /* MPICH's hooks return at once if another thread is in them, which may already have passed the
     * step that this thread has just completed. So this thread waits for its turn. */
    int progressed = 0;
    MPID_THREAD_CS_ENTER(VCI, methane_adi_schedule_mutex);
    const int mpi_errno = MPIR_Progress_hook_exec_all(&progressed);
    MPID_THREAD_CS_EXIT(VCI, methane_adi_schedule_mutex);
    progressed |= methane_combine_for_operations();
    *moved = methane_adi_advance_freed_requests() || progressed != 0;
    return methane_adi_keep(mpi_errno);
}

void MPID_Progress_start(MPID_Progress_state* state) { state->completions = methane_completions(); }

int MPID_Progress_wait(MPID_Progress_state* state) {
    return methane_adi_check(methane_wait_for_completion(&state->completions));
}

int MPID_Progress_test(MPID_Progress_state* state) { return MPID_Progress_poke(); }

int MPID_Progress_poke(void) { return methane_adi_check(methane_poll()); }

int MPID_Init_async_thread(void) { return methane_adi_check(methane_start_async_progress()); }

int MPID_Finalize_async_thread(void) {
    methane_stop_async_progress();
    return MPI_SUCCESS;
}
