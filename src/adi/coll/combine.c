#include "adi/coll/combine.h"

#include "adi/coll/buffers.h"
#include "adi/datatype/layout.h"

enum { ALIGNMENT = 64, ON_STACK = 1024, MAX_UNPACKED = 16 << 20, MAX_PADDING = 4096 };

static methane_error reduce(const methane_operator* reduction, const char* in, char* inout,
                            MPI_Aint count) {
    const int mpi_errno =
        MPIR_Reduce_local(in, inout, count, reduction->host_type, reduction->host_op);
    return mpi_errno == MPI_SUCCESS ? METHANE_OK : METHANE_BAD_OP;
}

/* The function overwrites its right operand. The two never change places, even if it commutes: a
 * tie might then be broken one way on one rank, and the other way on another. */
static methane_error combine_contiguous(const methane_operator* reduction, void* to,
                                        const void* left, const void* right, uint64_t size,
                                        MPI_Aint true_lb) {
    _Alignas(ALIGNMENT) char small[ON_STACK];
    char* result = to != left ? to : size <= sizeof small ? small : MPL_malloc(size, MPL_MEM_COLL);
    if (result == NULL) {
        return METHANE_NO_MEMORY;
    }
    if (result != right) {
        memcpy(result, right, size);
    }
    const methane_error error =
        reduce(reduction, MPIR_get_contig_ptr(left, -true_lb),
               MPIR_get_contig_ptr(result, -true_lb), (MPI_Aint)(size / reduction->unit));
    if (result != to) {
        memcpy(to, result, size);
        MPL_free(result == small ? NULL : result);
    }
    return error;
}

/* A function may copy whole structures, so their padding needs room too. */
static methane_error combine_unpacked(const methane_operator* reduction, char* to, const char* left,
                                      const char* right, MPI_Aint count, MPI_Aint extent) {
    const MPI_Datatype type = reduction->host_type;
    const MPI_Aint size = count * (MPI_Aint)reduction->unit;
    MPI_Aint true_lb = 0;
    MPI_Aint share = 0;
    MPID_Coll_get_bounds(count, type, &true_lb, &share);
    const MPI_Aint padding = MPL_ROUND_UP_ALIGN(MPL_MIN(extent, MAX_PADDING), ALIGNMENT);
    const MPI_Aint span = MPL_ROUND_UP_ALIGN(count * share, ALIGNMENT) + 2 * padding + ALIGNMENT;
    char* room = MPL_aligned_alloc(ALIGNMENT, 2 * span, MPL_MEM_COLL);
    if (room == NULL) {
        return METHANE_NO_MEMORY;
    }
    char* in = MPIR_get_contig_ptr(room, padding + (true_lb & (ALIGNMENT - 1)) - true_lb);
    char* inout = MPIR_get_contig_ptr(in, span);
    MPI_Aint moved = 0;
    methane_error error = METHANE_NO_MEMORY;
    if (MPIR_Typerep_unpack(left, size, in, count, type, 0, &moved) == MPI_SUCCESS &&
        MPIR_Typerep_unpack(right, size, inout, count, type, 0, &moved) == MPI_SUCCESS) {
        error = reduce(reduction, in, inout, count);
    }
    if (error == METHANE_OK &&
        MPIR_Typerep_pack(inout, count, type, 0, to, size, &moved) != MPI_SUCCESS) {
        error = METHANE_NO_MEMORY;
    }
    MPL_free(room);
    return error;
}

methane_error methane_adi_combine(const methane_operator* reduction, void* to, const void* left,
                                  const void* right, uint64_t size) {
    const MPIR_Datatype* type = methane_adi_derived(reduction->host_type);
    if (type == NULL || type->is_contig) {
        return combine_contiguous(reduction, to, left, right, size,
                                  type == NULL ? 0 : type->true_lb);
    }
    const MPI_Aint extent = labs(type->extent);
    const uint64_t step = MPL_MAX(MAX_UNPACKED / MPL_MAX(extent, 1), 1) * reduction->unit;
    methane_error error = METHANE_OK;
    for (uint64_t done = 0; done < size && error == METHANE_OK; done += step) {
        error = combine_unpacked(reduction, (char*)to + done, (const char*)left + done,
                                 (const char*)right + done,
                                 (MPI_Aint)(MPL_MIN(step, size - done) / reduction->unit), extent);
    }
    return error;
}
