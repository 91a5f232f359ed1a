/* Testing and waiting for the calls that need any one request or some. */
#pragma once

#include "adi/request/search.h"

/* They go on with a search that has begun, and a wait needs an active request.
 * `call` is for stall reports. */
int methane_adi_test_for_some(methane_adi_search* search);
int methane_adi_wait_for_some(methane_adi_search* search, const char* call);
