#include "adi/io/transfer.h"

#include "adi/datatype/datatype.h"
#include "adi/datatype/pack.h"
#include "adi/errors/errors.h"
#include "adi/io/external.h"

/* ROMIO keeps two offsets for each block of a piece, and counts them in an int. */
enum { MAX_PIECE = 1 << 29, MAX_PACKED_PIECE = 1 << 26 };

static int allocate(methane_adi_transfer* transfer, methane_adi_staging staging, MPI_Aint size) {
    transfer->staging = staging;
    transfer->bytes = MPL_malloc(size, MPL_MEM_IO);
    return methane_adi_check(transfer->bytes != NULL ? METHANE_OK : METHANE_NO_MEMORY);
}

static int convert(methane_adi_transfer* transfer) {
    MPI_Aint size = 0;
    METHANE_TRY(methane_adi_external_size("external32", transfer->count, transfer->type, &size));
    transfer->size = size;
    METHANE_TRY(allocate(transfer, METHANE_IO_CONVERTED, size));
    MPI_Aint position = 0;
    return transfer->writing
               ? methane_adi_pack_external("external32", transfer->data, transfer->count,
                                           transfer->type, transfer->bytes, size, &position)
               : MPI_SUCCESS;
}

int methane_adi_transfer_open(methane_adi_transfer* transfer) {
    const methane_adi_file* file = transfer->fh->methane;
    methane_buffer buffer;
    methane_adi_describe(transfer->data, transfer->count, transfer->type, &buffer);
    if (buffer.size > INT64_MAX) {
        return methane_adi_refuse_buffer(&buffer);
    }
    if (buffer.size == 0 || file->view.size == 0) {
        return MPI_SUCCESS;
    }
    if (buffer.packer == NULL && buffer.base == NULL) {
        return methane_adi_fail(MPI_ERR_BUFFER, "the buffer is null");
    }
    if (file->representation == METHANE_EXTERNAL32) {
        return convert(transfer);
    }
    transfer->size = (MPI_Offset)buffer.size;
    if (buffer.packer != NULL) {
        return allocate(transfer, METHANE_IO_PACKED, MPL_MIN(transfer->size, MAX_PACKED_PIECE));
    }
    transfer->bytes = buffer.base;
    return MPI_SUCCESS;
}

int methane_adi_transfer_close(methane_adi_transfer* transfer, int earlier_errno, MPI_Aint* bytes) {
    int mpi_errno = MPI_SUCCESS;
    *bytes = transfer->done;
    if (transfer->staging == METHANE_IO_CONVERTED && transfer->done > 0) {
        if (transfer->writing) {
            MPIR_Datatype_get_size_macro(transfer->type, *bytes);
            *bytes *= transfer->done == transfer->size ? transfer->count : 0;
        } else {
            mpi_errno = methane_adi_io_unpack_external(transfer->bytes, transfer->done,
                                                       transfer->data, transfer->type, bytes);
        }
    }
    if (transfer->staging != METHANE_IO_IN_PLACE) {
        MPL_free(transfer->bytes);
    }
    return earlier_errno != MPI_SUCCESS ? earlier_errno : mpi_errno;
}

/* MPICH's engine stops between two elements, so it may take a little less than it is offered. */
int methane_adi_transfer_step(methane_adi_transfer* transfer, methane_adi_piece_mover move) {
    const MPI_Aint left = transfer->size - transfer->done;
    const bool packed = transfer->staging == METHANE_IO_PACKED && left > 0;
    char* piece = packed || left == 0 ? transfer->bytes : transfer->bytes + transfer->done;
    MPI_Aint offered = MPL_MIN(left, packed ? MAX_PACKED_PIECE : MAX_PIECE);
    int mpi_errno = MPI_SUCCESS;
    if (packed && transfer->writing) {
        mpi_errno = MPIR_Typerep_pack(transfer->data, transfer->count, transfer->type,
                                      transfer->done, piece, offered, &offered);
    }
    /* Other ranks may be waiting for this step, so it is taken whatever has happened. */
    MPI_Aint length = mpi_errno == MPI_SUCCESS ? offered : 0;
    const int failure = move(transfer, piece, &length);
    if (mpi_errno != MPI_SUCCESS || failure != MPI_SUCCESS) {
        return mpi_errno != MPI_SUCCESS ? mpi_errno : failure;
    }
    const bool is_last = length < offered || length == left;
    if (packed && !transfer->writing) {
        mpi_errno = MPIR_Typerep_unpack(piece, length, transfer->data, transfer->count,
                                        transfer->type, transfer->done, &length);
    }
    transfer->done += length;
    if (is_last) {
        transfer->size = transfer->done;
    }
    return mpi_errno;
}

methane_adi_view_cursor methane_adi_transfer_cursor(const methane_adi_transfer* transfer,
                                                    MPI_Offset size) {
    return methane_adi_view_seek(&transfer->fh->methane->view, transfer->position + transfer->done,
                                 size);
}
