/* Recovery from failed ranks, as the C adapter calls it. No function here throws.
 *
 * Ranks count a communicator's local group first, and its remote one on from there. */
#pragma once

#include "ch4/api/api.h"

__BEGIN_DECLS

/* The first follows `methane_start`. The second precedes `methane_finish`, and the third follows
 * it. */
methane_error methane_open_recovery(void);
methane_error methane_finish_recovery(void);
void methane_close_recovery(void);

/* For each communicator, just after it is made and just before it is freed. `outer` is its own id
 * for receiving, or that of the one inside which the host keeps it. */
methane_error methane_enrol_comm(methane_comm* comm, uint32_t outer);
void methane_dismiss_comm(const methane_comm* comm, uint32_t outer);

methane_error methane_revoke(const methane_comm* comm);
bool methane_is_revoked(const methane_comm* comm);

typedef struct methane_failures {
    const int* ranks; /* In the order of their finding. Valid until this thread's next call. */
    int count;
    int acknowledged; /* The first so many. */
} methane_failures;

/* First acknowledges up to `acknowledge` of them. */
methane_error methane_list_failures(const methane_comm* comm, int acknowledge,
                                    methane_failures* failures);

typedef struct methane_decision {
    const uint32_t* words; /* The AND of all contributions. */
    int count;             /* Zero if those have differed in length. */
    const int* failed;     /* Ascending. All who have not contributed are among them. */
    int failures;
    uint32_t unacknowledged; /* A failed peer that not all have acknowledged, or UINT32_MAX. */
} methane_decision;

/* Runs in a poll, with no lock held. For another round it sets `words`, and returns their number.
 */
typedef int methane_decided(void* owner, const methane_decision* decision, const uint32_t** words);

/* Begins an agreement, which all survivors end alike, revoked or not. */
methane_error methane_agree(const methane_comm* comm, const uint32_t* words, int count,
                            methane_decided* decided, void* owner);
/* Waits until that function has stored zero in `counter` with release order. */
methane_error methane_await_agreement(const int* counter);

__END_DECLS
