/* Finds a context id that is free on all the members of a new communicator. */
#pragma once

#include "adi/comm/id_search.h"

/* Collective over `comm`, and over both groups of an intercommunicator. A process that is no
 * `member` of the new communicator learns the id, but does not hold it. A failure gives id 0. */
int methane_adi_take_context_id(MPIR_Comm* comm, bool member, MPIR_Context_id_t* id);

/* Collective over a group within `comm`. */
int methane_adi_take_group_context_id(MPIR_Comm* comm, MPIR_Group* group, int tag,
                                      MPIR_Context_id_t* id);

/* Gives `copy` its ids and commits it, or frees it if that fails. */
int methane_adi_start_duplicate(MPIR_Comm* comm, MPIR_Comm* copy, MPIR_Request** request);
/* Frees a `copy` that will never get its id. */
void methane_adi_discard_duplicate(MPIR_Comm* copy);
