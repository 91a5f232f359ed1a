/* Has the core do a planned collective: at once, or behind a request. */
#pragma once

#include "adi/coll/failure.h"
#include "adi/coll/plan.h"

/* Returns the error of a plan that has failed. Unless the other ranks must have the same, it fails
 * the communicator's collectives, so that they do not wait for this one. */
int methane_adi_refuse_plan(methane_plan* plan);

/* Both end the plan. `failure` says how earlier stages of a collective of MPICH's have failed. */
static inline int methane_adi_run_plan(methane_plan* plan, MPIR_Errflag_t* failure) {
    plan->call.errflags = *failure == MPIR_ERR_NONE          ? 0
                          : *failure == MPIR_ERR_PROC_FAILED ? METHANE_LOST_MEMBER
                                                             : METHANE_OTHER_FAILURE;
    const int mpi_errno =
        likely(plan->mpi_errno == MPI_SUCCESS)
            ? methane_adi_check(methane_run_collective(plan->comm->dev, &plan->call))
            : methane_adi_refuse_plan(plan);
    methane_plan_end(plan);
    return MPID_Coll_note_failure(mpi_errno, failure);
}
int methane_adi_request_for_plan(methane_plan* plan, bool persistent, MPIR_Request** request);

/* For any persistent collective. */
int methane_adi_restart_collective(MPIR_Request* request);
