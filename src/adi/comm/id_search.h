/* One process's part in the search for a context id, apart from how its reductions are done.
 *
 * The members go through rounds. In each, every member claims one id for itself, and a reduction
 * tells them whether all have claimed the same. If not, they let go, and next try an id that was
 * free on all of them. The first claim is a guess, which is right while their histories are alike.
 *
 * Any number of searches may be under way in a process, and those that collide part ways at random.
 * None waits for another, except that an MPI_Comm_idup leaves the last ids to earlier ones of the
 * same communicator. All members have started those first, so that cannot deadlock. */
#pragma once

#include "mpidimpl.h"

/* Reduced with a bitwise AND. A process that has no say in a field leaves all its bits set. */
typedef struct {
    uint32_t claim;
    uint32_t inverse_claim;
    uint32_t inverse_generation;
    uint32_t unlike_last; /* The generations below 32 that the id has not had last. */
    uint32_t random;
    uint32_t free[MPIR_MAX_CONTEXT_MASK];
} methane_id_ballot;

typedef struct methane_id_search {
    bool member;
    bool leader; /* The one process that draws the random numbers. */
    int round;
    int picks; /* The rounds so far that have had free ids to pick from. */
    int claim;
    methane_id_ballot votes;
    bool over;
    MPIR_Context_id_t id; /* With its generation. Zero if there is none. */
    /* Only for MPI_Comm_idup. */
    const MPIR_Comm* parent;
    struct methane_id_search* older;
} methane_id_search;

/* Fills in `votes`, and returns how many of their words are to be reduced. */
int methane_adi_open_round(methane_id_search* state);
/* Takes the outcome of the reduction. Unless that has failed, all members come to the same end. */
int methane_adi_close_round(methane_id_search* state, int mpi_errno);

/* For MPI_Comm_idup, around its rounds. */
void methane_adi_enlist_search(methane_id_search* state);
void methane_adi_delist_search(const methane_id_search* state);

void methane_adi_free_context_id(MPIR_Context_id_t id);
