/* How the two groups of a new intercommunicator learn of each other. */
#include "adi/errors.h"

/* No collective uses this tag, and MPI_Intercomm_create's own messages have the collective bit. */
enum { EXCHANGE_TAG = 0 };

typedef struct {
    MPIR_Comm* local;
    int local_leader;
    MPIR_Comm* bridge;
    int remote_leader;
} leaders;

/* The leaders swap, and each tells its group what it got. Only a leader reads `ours`. */
static int swap(const leaders* via, const void* ours, int our_count, void* theirs, int their_count,
                MPI_Datatype type) {
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    int mpi_errno = MPI_SUCCESS;
    if (via->local->rank == via->local_leader) {
        mpi_errno = MPIC_Sendrecv(ours, our_count, type, via->remote_leader, EXCHANGE_TAG, theirs,
                                  their_count, type, via->remote_leader, EXCHANGE_TAG, via->bridge,
                                  MPI_STATUS_IGNORE, &failure);
        failure = mpi_errno == MPI_SUCCESS ? failure : MPIR_ERR_OTHER;
    }
    const int told = MPIR_Bcast(theirs, their_count, type, via->local_leader, via->local, &failure);
    mpi_errno = mpi_errno == MPI_SUCCESS ? told : mpi_errno;
    if (mpi_errno == MPI_SUCCESS && failure != MPIR_ERR_NONE) {
        return methane_adi_fail(MPI_ERR_OTHER,
                                "the two groups' leaders could not reach each other");
    }
    return mpi_errno;
}

static int compare_lpids(const void* left, const void* right) {
    const uint64_t a = *(const uint64_t*)left;
    const uint64_t b = *(const uint64_t*)right;
    return (a > b) - (a < b);
}

/* Sorts `ours`. */
static int check_disjoint(uint64_t* ours, int our_size, const uint64_t* theirs, int their_size) {
    qsort(ours, our_size, sizeof *ours, compare_lpids);
    for (int rank = 0; rank < their_size; ++rank) {
        if (bsearch(&theirs[rank], ours, our_size, sizeof *ours, compare_lpids) != NULL) {
            return methane_adi_fail(MPI_ERR_COMM,
                                    "rank %d of the remote group is also in the local group", rank);
        }
    }
    return MPI_SUCCESS;
}

int MPID_Intercomm_exchange_map(MPIR_Comm* local, int local_leader, MPIR_Comm* bridge,
                                int remote_leader, int* remote_size, uint64_t** remote_lpids,
                                int* is_low_group) {
    const leaders via = {local, local_leader, bridge, remote_leader};
    const int size = local->local_size;
    int mpi_errno = swap(&via, &size, 1, remote_size, 1, MPI_INT);
    if (mpi_errno != MPI_SUCCESS) {
        return mpi_errno;
    }
    uint64_t* ours = MPL_malloc(size * sizeof *ours, MPL_MEM_COMM);
    uint64_t* theirs = MPL_calloc(*remote_size, sizeof *theirs, MPL_MEM_COMM);
    if (ours == NULL || theirs == NULL) {
        mpi_errno = methane_adi_translate(METHANE_NO_MEMORY);
    } else {
        for (int rank = 0; rank < size; ++rank) {
            ours[rank] = methane_comm_peer(local->dev, rank, false);
        }
        mpi_errno = swap(&via, ours, size, theirs, *remote_size, MPI_UINT64_T);
        *is_low_group = ours[0] < theirs[0];
        if (mpi_errno == MPI_SUCCESS) {
            mpi_errno = check_disjoint(ours, size, theirs, *remote_size);
        }
    }
    MPL_free(ours);
    if (mpi_errno != MPI_SUCCESS) {
        MPL_free(theirs);
        theirs = NULL;
    }
    *remote_lpids = theirs;
    return mpi_errno;
}

/* MPICH has already waited for the communicator's pending operations. */
int MPID_Comm_disconnect(MPIR_Comm* comm) { return MPIR_Comm_free_impl(comm); }
