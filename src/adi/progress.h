/* MPICH's share of the progress engine. */
#ifndef METHANE_ADI_PROGRESS_H
#define METHANE_ADI_PROGRESS_H

#include "base/types.h"

/* The host's `progress` function: frees orphaned requests and advances MPICH's schedules. */
methane_error methane_adi_progress(bool* moved);

#endif
