/* Failures that a Test or Wait call reports before all that it is for has completed. */
#pragma once

#include "adi/request/request.h"

/* Whether it is a pending wildcard receive that a lost rank could have matched, and the program has
 * not acknowledged that loss. `request` may be null. */
bool methane_adi_has_lost_sender(MPIR_Request* request);
/* MPIX_ERR_PROC_FAILED_PENDING if so, and else `otherwise`. */
int methane_adi_pending_error(MPIR_Request* request, int otherwise);

/* Whether any has a lost sender, or has completed with an error. */
bool methane_adi_any_has_failed(int count, MPIR_Request* requests[]);
