#include "adi/mends.h"

#include <stdalign.h>

#include "adi/errors.h"

/* MPIR_Waitall stops at the first request that has failed. */
int MPID_Coll_waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
    const int mpi_errno = MPIR_Waitall(count, requests, statuses);
    for (int index = 0; mpi_errno == MPI_ERR_IN_STATUS && index < count; ++index) {
        if (requests[index] != MPI_REQUEST_NULL) {
            statuses[index].MPI_ERROR = MPIR_Wait(&requests[index], &statuses[index]);
        }
    }
    return mpi_errno;
}

/* MPICH's algorithms keep their counts at the start of a block, and any data after them. */
typedef struct {
    size_t kept_size;
    bool kept;
    char at_first_start[128];
    alignas(max_align_t) char state[];
} block_t;

void* MPID_Sched_block(MPI_Aint size, void** state) {
    block_t* block = size < 0 ? NULL : MPL_malloc(sizeof *block + size, MPL_MEM_OTHER);
    if (block != NULL) {
        block->kept_size = MPL_MIN((size_t)size, sizeof block->at_first_start);
        block->kept = false;
        *state = block->state;
    }
    return block;
}

void MPID_Sched_rewind(UT_array* blocks) {
    for (unsigned index = 0; blocks != NULL && index < utarray_len(blocks); ++index) {
        block_t* block = ((block_t**)blocks->d)[index];
        if (block->kept) {
            memcpy(block->state, block->at_first_start, block->kept_size);
        } else {
            memcpy(block->at_first_start, block->state, block->kept_size);
        }
        block->kept = true;
    }
}

int MPID_Sched_irecv(MPIR_Request* whole, void* data, MPI_Aint count, MPI_Datatype type, int rank,
                     int tag, MPIR_Comm* comm, int offset, MPIR_Request** request) {
    if (rank == MPI_PROC_NULL) {
        *request = MPIR_Request_create_null_recv();
        return MPI_SUCCESS;
    }
    const int mpi_errno = MPID_Irecv(data, count, type, rank, tag, comm, offset, request);
    if (mpi_errno != MPI_SUCCESS) {
        whole->status.MPI_ERROR = mpi_errno;
    }
    return mpi_errno;
}

int MPID_Bsend_check(MPI_Aint count) {
    return count <= INT_MAX
               ? MPI_SUCCESS
               : methane_adi_fail(MPI_ERR_COUNT, "a buffered send takes at most %d elements",
                                  INT_MAX);
}
