#include "adi/coll/failure.h"

#include "adi/errors/errors.h"

static bool is_loss_or_revocation(int mpi_errno) {
    const int error_class = MPIR_ERR_GET_CLASS(mpi_errno);
    return error_class == MPIX_ERR_PROC_FAILED || error_class == MPIX_ERR_REVOKED;
}

/* An error that follows a failure is taken for its effect, such as a message that is too short,
 * unless it names a lost rank or a revocation. */
void MPID_Sched_note_failure(int mpi_errno, MPIR_Request* request) {
    MPIR_Errflag_t* failure = &request->u.nbc.errflag;
    if (request->status.MPI_ERROR == MPI_SUCCESS &&
        (*failure == MPIR_ERR_NONE || is_loss_or_revocation(mpi_errno))) {
        request->status.MPI_ERROR = MPID_Coll_note_failure(mpi_errno, failure);
    }
}

int MPID_Coll_outcome(int mpi_errno, MPIR_Errflag_t failure) {
    if (failure == MPIR_ERR_PROC_FAILED && !is_loss_or_revocation(mpi_errno)) {
        return methane_adi_fail(MPIX_ERR_PROC_FAILED,
                                "another rank has lost a member of the collective");
    }
    if (failure != MPIR_ERR_NONE && mpi_errno == MPI_SUCCESS) {
        return methane_adi_fail(MPI_ERR_OTHER, "the collective has failed on another rank");
    }
    return mpi_errno;
}

int MPID_Coll_waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
    const int mpi_errno = MPIR_Waitall(count, requests, statuses);
    for (int index = 0; mpi_errno == MPI_ERR_IN_STATUS && index < count; ++index) {
        if (requests[index] != MPI_REQUEST_NULL) {
            statuses[index].MPI_ERROR = MPIR_Wait(&requests[index], &statuses[index]);
        }
    }
    return mpi_errno;
}
