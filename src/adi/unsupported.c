/* The calls that the device refuses, each with an error that says so. */
#include "adi/errors.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

static int no_windows(void) { return methane_adi_unsupported("one-sided communication is"); }
static int no_recovery(void) { return methane_adi_unsupported("recovery from failed ranks is"); }

int MPID_Win_create(void* base, MPI_Aint size, MPI_Aint unit, MPIR_Info* info, MPIR_Comm* comm,
                    MPIR_Win** win) {
    return no_windows();
}
int MPID_Win_allocate(MPI_Aint size, MPI_Aint unit, MPIR_Info* info, MPIR_Comm* comm, void* base,
                      MPIR_Win** win) {
    return no_windows();
}
int MPID_Win_allocate_shared(MPI_Aint size, MPI_Aint unit, MPIR_Info* info, MPIR_Comm* comm,
                             void* base, MPIR_Win** win) {
    return no_windows();
}
int MPID_Win_create_dynamic(MPIR_Info* info, MPIR_Comm* comm, MPIR_Win** win) {
    return no_windows();
}
int MPID_Win_free(MPIR_Win** win) { return no_windows(); }
int MPID_Win_attach(MPIR_Win* win, void* base, MPI_Aint size) { return no_windows(); }
int MPID_Win_detach(MPIR_Win* win, const void* base) { return no_windows(); }
int MPID_Win_shared_query(MPIR_Win* win, int rank, MPI_Aint* size, int* unit, void* base) {
    return no_windows();
}
int MPID_Win_get_info(MPIR_Win* win, MPIR_Info** info) { return no_windows(); }
int MPID_Win_set_info(MPIR_Win* win, MPIR_Info* info) { return no_windows(); }
int MPID_Win_fence(int assertions, MPIR_Win* win) { return no_windows(); }
int MPID_Win_post(MPIR_Group* group, int assertions, MPIR_Win* win) { return no_windows(); }
int MPID_Win_start(MPIR_Group* group, int assertions, MPIR_Win* win) { return no_windows(); }
int MPID_Win_complete(MPIR_Win* win) { return no_windows(); }
int MPID_Win_wait(MPIR_Win* win) { return no_windows(); }
int MPID_Win_test(MPIR_Win* win, int* done) { return no_windows(); }
int MPID_Win_lock(int kind, int rank, int assertions, MPIR_Win* win) { return no_windows(); }
int MPID_Win_unlock(int rank, MPIR_Win* win) { return no_windows(); }
int MPID_Win_lock_all(int assertions, MPIR_Win* win) { return no_windows(); }
int MPID_Win_unlock_all(MPIR_Win* win) { return no_windows(); }
int MPID_Win_flush(int rank, MPIR_Win* win) { return no_windows(); }
int MPID_Win_flush_all(MPIR_Win* win) { return no_windows(); }
int MPID_Win_flush_local(int rank, MPIR_Win* win) { return no_windows(); }
int MPID_Win_flush_local_all(MPIR_Win* win) { return no_windows(); }
int MPID_Win_sync(MPIR_Win* win) { return no_windows(); }
int MPID_Put(METHANE_ORIGIN, METHANE_TARGET, MPIR_Win* win) { return no_windows(); }
int MPID_Rput(METHANE_ORIGIN, METHANE_TARGET, MPIR_Win* win, MPIR_Request** request) {
    return no_windows();
}
int MPID_Get(METHANE_RESULT, METHANE_TARGET, MPIR_Win* win) { return no_windows(); }
int MPID_Rget(METHANE_RESULT, METHANE_TARGET, MPIR_Win* win, MPIR_Request** request) {
    return no_windows();
}
int MPID_Accumulate(METHANE_ORIGIN, METHANE_TARGET, MPI_Op op, MPIR_Win* win) {
    return no_windows();
}
int MPID_Raccumulate(METHANE_ORIGIN, METHANE_TARGET, MPI_Op op, MPIR_Win* win,
                     MPIR_Request** request) {
    return no_windows();
}
int MPID_Get_accumulate(METHANE_ORIGIN, METHANE_RESULT, METHANE_TARGET, MPI_Op op, MPIR_Win* win) {
    return no_windows();
}
int MPID_Rget_accumulate(METHANE_ORIGIN, METHANE_RESULT, METHANE_TARGET, MPI_Op op, MPIR_Win* win,
                         MPIR_Request** request) {
    return no_windows();
}
int MPID_Fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank,
                      MPI_Aint displacement, MPI_Op op, MPIR_Win* win) {
    return no_windows();
}
int MPID_Compare_and_swap(const void* origin, const void* expected, void* result, MPI_Datatype type,
                          int rank, MPI_Aint displacement, MPIR_Win* win) {
    return no_windows();
}

int MPID_Comm_failure_ack(MPIR_Comm* comm) { return no_recovery(); }
int MPID_Comm_failure_get_acked(MPIR_Comm* comm, MPIR_Group** failed) { return no_recovery(); }
int MPID_Comm_get_all_failed_procs(MPIR_Comm* comm, MPIR_Group** failed, int tag) {
    return no_recovery();
}
int MPID_Comm_revoke(MPIR_Comm* comm, int is_remote) { return no_recovery(); }

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
