#include "adi/ft/failures.h"

#include "adi/errors/errors.h"
#include "ft/api.h"

int MPID_Comm_revoke(MPIR_Comm* comm, int is_remote) {
    return methane_adi_check(methane_revoke(comm->dev));
}

/* A program may do nothing but ask, so these poll. */
int methane_adi_is_revoked(MPIR_Comm* comm, int* revoked) {
    METHANE_TRY(MPID_Progress_poke());
    *revoked = methane_is_revoked(comm->dev);
    return MPI_SUCCESS;
}

static int list_failures(MPIR_Comm* comm, int acknowledge, methane_failures* failures) {
    METHANE_TRY(MPID_Progress_poke());
    return methane_adi_check(methane_list_failures(comm->dev, acknowledge, failures));
}

static int group_of(MPIR_Comm* comm, const int ranks[], int size, MPIR_Group** group) {
    if (size == 0) {
        *group = MPIR_Group_empty;
        return MPI_SUCCESS;
    }
    METHANE_TRY(MPIR_Group_create(size, group));
    (*group)->rank = MPI_UNDEFINED;
    (*group)->session = comm->part.session;
    for (int index = 0; index < size; ++index) {
        const bool remote = ranks[index] >= comm->local_size;
        (*group)->lrank_to_lpid[index].lpid =
            methane_comm_peer(comm->dev, ranks[index] - (remote ? comm->local_size : 0), remote);
    }
    return MPI_SUCCESS;
}

int methane_adi_get_failed(MPIR_Comm* comm, MPI_Group* failed) {
    methane_failures failures;
    MPIR_Group* group = NULL;
    METHANE_TRY(list_failures(comm, 0, &failures));
    METHANE_TRY(group_of(comm, failures.ranks, failures.count, &group));
    *failed = group->handle;
    return MPI_SUCCESS;
}

int methane_adi_ack_failed(MPIR_Comm* comm, int wanted, int* acknowledged) {
    methane_failures failures;
    METHANE_TRY(list_failures(comm, wanted, &failures));
    *acknowledged = failures.acknowledged;
    return MPI_SUCCESS;
}

int MPID_Comm_failure_ack(MPIR_Comm* comm) {
    int acknowledged = 0;
    return methane_adi_ack_failed(comm, INT_MAX, &acknowledged);
}

int MPID_Comm_failure_get_acked(MPIR_Comm* comm, MPIR_Group** failed) {
    methane_failures failures;
    METHANE_TRY(list_failures(comm, 0, &failures));
    return group_of(comm, failures.ranks, failures.acknowledged, failed);
}
