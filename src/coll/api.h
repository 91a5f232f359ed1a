/* Collectives, as the C adapter calls them. No function here throws. */
#pragma once

#include "ch4/api/api.h"
#include "coll/call/call.h"

__BEGIN_DECLS

/* Reads the settings, once the device has started. */
methane_error methane_open_collectives(void);

/* Whether the core has the operation for packed elements of this type. */
bool methane_can_reduce(methane_op op, methane_element element);
/* Combines `in` into `inout`, if that has said so. */
void methane_reduce_local(methane_op op, methane_element element, const void* in, void* inout,
                          uint64_t count);

/* A blocking collective. */
methane_error methane_run_collective(methane_comm* comm, const methane_collective* call);
/* For a member that cannot take part: the others get an error instead of waiting. */
void methane_abandon_collectives(methane_comm* comm);

/* The communicator may be null. */
bool methane_has_active_collectives(methane_comm* comm);

/* A nonblocking collective, which is started once, or a persistent one. It keeps a copy of the call
 * and of its lists of blocks, and holds the layouts. `done` runs as a `methane_completion` does. */
typedef struct methane_pending_collective methane_pending_collective;

methane_error methane_collective_create(methane_comm* comm, const methane_collective* call,
                                        bool persistent,
                                        void (*done)(void* owner, methane_error error), void* owner,
                                        methane_pending_collective** operation);
void methane_collective_start(methane_pending_collective* operation);
/* It is not active. */
void methane_collective_free(methane_pending_collective* operation);

/* While an operation is active whose terms the host combines, the host's progress function calls
 * this. Returns whether any were due. */
bool methane_combine_for_operations(void);

__END_DECLS
