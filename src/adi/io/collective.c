/* Blocking collective data access. Where the ranks' parts are interleaved, it goes through ROMIO's
 * collective buffering, in which a few aggregators move the data of all. */
#include "adi/errors/errors.h"
#include "adi/io/request.h"
#include "adi/request/wait.h"

/* What each rank tells the others. */
typedef struct {
    MPI_Offset first;
    MPI_Offset end;
    MPI_Offset ascending;
    MPI_Offset file_size;
} rank_part;

enum { PART_FIELDS = sizeof(rank_part) / sizeof(MPI_Offset) };

static int* buffering_hint(const methane_adi_transfer* transfer) {
    ADIOI_Hints* hints = transfer->fh->hints;
    return transfer->writing ? &hints->cb_write : &hints->cb_read;
}

/* Lustre's aggregators each write their own stripes, which pays even if no parts interleave. */
static bool writes_stripes(const methane_adi_transfer* transfer) {
    return transfer->writing && transfer->fh->file_system == ADIO_LUSTRE;
}

/* Aggregators take no locks, and need each rank's blocks in order. */
static bool is_buffered(const methane_adi_transfer* transfer, const rank_part* parts, int ranks) {
    bool interleaved = false;
    MPI_Offset end = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        if (!parts[rank].ascending) {
            return false;
        }
        interleaved |= parts[rank].first < end;
        end = MPL_MAX(end, parts[rank].end);
    }
    return !transfer->fh->atomicity && transfer->fh->hints->cb_buffer_size > 0 &&
           (interleaved || *buffering_hint(transfer) == ADIOI_HINT_ENABLE ||
            writes_stripes(transfer));
}

/* Aggregators do not tell where the file has ended, so a read asks for no more than there is. Any
 * rank may have just made the file longer, and on NFS only that rank is sure to know. */
static int plan(methane_adi_transfer* transfer, bool* buffered) {
    MPI_File fh = transfer->fh;
    const methane_adi_view_cursor cursor = methane_adi_transfer_cursor(transfer, transfer->size);
    const methane_adi_view_span span = methane_adi_view_measure(cursor, INT64_MAX);
    rank_part mine = {span.first, span.end, span.ascending, 0};
    if (!transfer->writing && fh->is_open &&
        methane_adi_io_file_size(fh, &mine.file_size) != MPI_SUCCESS) {
        mine.file_size = INT64_MAX;
    }
    int ranks = 0;
    PMPI_Comm_size(fh->comm, &ranks);
    rank_part* parts = ADIOI_Malloc(ranks * sizeof *parts);
    const int mpi_errno =
        PMPI_Allgather(&mine, PART_FIELDS, MPI_OFFSET, parts, PART_FIELDS, MPI_OFFSET, fh->comm);
    *buffered = mpi_errno == MPI_SUCCESS && is_buffered(transfer, parts, ranks);
    for (int rank = 0; *buffered && rank < ranks; ++rank) {
        mine.file_size = MPL_MAX(mine.file_size, parts[rank].file_size);
    }
    if (*buffered && !transfer->writing && span.end > mine.file_size) {
        transfer->size = methane_adi_view_measure(cursor, mine.file_size).size;
    }
    ADIOI_Free(parts);
    return mpi_errno;
}

static int move_piece(const methane_adi_transfer* transfer, char* piece, MPI_Aint* length) {
    MPI_File fh = transfer->fh;
    const MPI_Offset position = transfer->position + transfer->done;
    /* ROMIO's own test for interleaving compares only neighbours. A driver that declines to buffer
     * sieves by itself, which can put stray bytes in new holes and undo others' writes. */
    int* hint = buffering_hint(transfer);
    const int given = *hint;
    *hint = ADIOI_HINT_ENABLE;
    MPI_Status status;
    int mpi_errno = MPI_SUCCESS;
    methane_adi_outlasts_failures = true;
    if (transfer->writing) {
        ADIO_WriteStridedColl(fh, piece, (int)*length, MPI_BYTE, ADIO_EXPLICIT_OFFSET, position,
                              &status, &mpi_errno);
    } else {
        ADIO_ReadStridedColl(fh, piece, (int)*length, MPI_BYTE, ADIO_EXPLICIT_OFFSET, position,
                             &status, &mpi_errno);
    }
    methane_adi_outlasts_failures = false;
    *hint = given;
    return mpi_errno;
}

/* ROMIO sizes its buffer when it opens the file, but the hint may be raised later. */
static void fit_buffer(MPI_File fh) {
    if (fh->methane->collective_buffer_size < fh->hints->cb_buffer_size) {
        fh->methane->collective_buffer_size = fh->hints->cb_buffer_size;
        ADIOI_Free(fh->io_buf);
        fh->io_buf = ADIOI_Malloc(fh->hints->cb_buffer_size);
    }
}

/* All ranks take as many steps as the one with the most data, or until one has failed. */
static int move_buffered(methane_adi_transfer* transfer) {
    fit_buffer(transfer->fh);
    int mpi_errno = MPI_SUCCESS;
    for (;;) {
        int any[2] = {MPIR_ERR_GET_CLASS(mpi_errno), transfer->done < transfer->size};
        const int failure =
            PMPI_Allreduce(MPI_IN_PLACE, any, 2, MPI_INT, MPI_MAX, transfer->fh->comm);
        if (mpi_errno != MPI_SUCCESS || failure != MPI_SUCCESS) {
            return mpi_errno != MPI_SUCCESS ? mpi_errno : failure;
        }
        if (any[0] != MPI_SUCCESS || !any[1]) {
            return any[0] != MPI_SUCCESS ? methane_adi_io_remote_error(any[0]) : MPI_SUCCESS;
        }
        mpi_errno = methane_adi_transfer_step(transfer, move_piece);
    }
}

/* An aggregator writes back the holes between its blocks, so no other write may be under way. */
static int write_buffered(methane_adi_transfer* transfer) {
    pthread_mutex_lock(&transfer->fh->methane->mutex);
    methane_adi_io_drain_requests(transfer->fh);
    const int mpi_errno = move_buffered(transfer);
    pthread_mutex_unlock(&transfer->fh->methane->mutex);
    return mpi_errno;
}

int methane_adi_io_collective(methane_adi_transfer* transfer) {
    bool buffered = false;
    if (*buffering_hint(transfer) != ADIOI_HINT_DISABLE) {
        METHANE_TRY(plan(transfer, &buffered));
    }
    if (!buffered) {
        return methane_adi_io_independent(transfer);
    }
    return transfer->writing ? write_buffered(transfer) : move_buffered(transfer);
}
