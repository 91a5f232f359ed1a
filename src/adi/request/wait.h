/* Testing and waiting for the calls that need any one request or some. */
#pragma once

#include "adi/request/search.h"

/* The program's waits. A lost sender ends the first with an error. The second returns once any
 * request has failed or has a lost sender, and others may then be pending. */
int methane_adi_await(MPIR_Request* request);
int methane_adi_await_all(int count, MPIR_Request* requests[], int traits);
/* Set around ROMIO, which calls MPI_Waitall as a program does, and takes all for complete. */
extern _Thread_local bool methane_adi_outlasts_failures;

/* They go on with a search that has begun, and a wait needs an active request.
 * `call` is for stall reports. */
int methane_adi_test_for_some(methane_adi_search* search);
int methane_adi_wait_for_some(methane_adi_search* search, const char* call);
