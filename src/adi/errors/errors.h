/* Turns the core's failures into MPI errors whose text names the cause. */
#pragma once

#include "ch4/api/api.h"
#include "mpidimpl.h"

/* Returns from the calling function if `step` gives an MPI error. */
#define METHANE_TRY(step)                          \
    do {                                           \
        const int step_errno = (step);             \
        if (unlikely(step_errno != MPI_SUCCESS)) { \
            return step_errno;                     \
        }                                          \
    } while (0)

__attribute__((format(printf, 2, 3), cold)) int methane_adi_fail(int error_class,
                                                                 const char* format, ...);

/* Whether that has ever been called. If not, there is no need to look for failed requests. */
bool methane_adi_any_error(void);

/* For a feature that the device lacks. */
int methane_adi_unsupported(const char* feature);

/* For a count and a datatype whose bytes an MPI_Aint cannot count. */
int methane_adi_too_long(void);

/* Passes an error of MPICH's through the core, as METHANE_HOST. */
methane_error methane_adi_keep(int mpi_errno);

int methane_adi_translate(methane_error error);

static inline int methane_adi_check(methane_error error) {
    return likely(error == METHANE_OK) ? MPI_SUCCESS : methane_adi_translate(error);
}

/* `room` is the size of the receive buffer. */
int methane_adi_outcome_error(const methane_outcome* outcome, uint64_t room);

/* What that last returned, in any thread. */
int methane_adi_latest_outcome_error(void);
