/* Finds the complete requests among many handles, for the calls that need any one or some. */
#pragma once

#include "adi/request/request.h"

typedef struct {
    methane_request_set set; /* Its `requests` are the handles. */
    int* chosen;       /* The indices of those that it has found, or that have a lost sender. */
    int wanted;        /* At most. */
    uint64_t began_at; /* The count of completions. */
    bool any_active;
    bool any_polled; /* A generalized request with a poll function is pending. */
} methane_adi_search;

/* Begins with one pass over the handles. */
int methane_adi_begin_search(methane_adi_search* search, int count, const MPI_Request handles[],
                             int wanted, int chosen[]);
