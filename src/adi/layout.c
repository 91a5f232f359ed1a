#include "adi/layout.h"

#include "adi/errors.h"

/* MPICH seeks from the datatype's start for each batch, so they are long. */
static int add_blocks(const MPIR_Datatype* type, methane_layout* layout) {
    const MPI_Aint capacity = MPL_MIN(MPL_MAX(type->typerep.num_contig_blocks, 2), 1 << 18);
    struct iovec* blocks = MPL_malloc(capacity * sizeof *blocks, MPL_MEM_DATATYPE);
    int mpi_errno = blocks == NULL ? methane_adi_check(METHANE_NO_MEMORY) : MPI_SUCCESS;
    for (MPI_Aint done = 0; done < type->size && mpi_errno == MPI_SUCCESS;) {
        MPI_Aint count = 0;
        MPI_Aint size = 0;
        mpi_errno = MPIR_Typerep_to_iov(NULL, 1, type->handle, done, blocks, capacity,
                                        type->size - done, &count, &size);
        for (MPI_Aint index = 0; index < count && mpi_errno == MPI_SUCCESS; ++index) {
            mpi_errno = methane_adi_check(
                methane_layout_add(layout, (int64_t)blocks[index].iov_base, blocks[index].iov_len));
            done += (MPI_Aint)blocks[index].iov_len;
        }
    }
    MPL_free(blocks);
    return mpi_errno;
}

/* Of threads that race here, the first to finish wins. */
static int make_layout(MPIR_Datatype* type) {
    methane_layout* layout = methane_layout_create(type->extent);
    const int mpi_errno =
        layout == NULL ? methane_adi_check(METHANE_NO_MEMORY) : add_blocks(type, layout);
    methane_layout* none = NULL;
    if (mpi_errno != MPI_SUCCESS ||
        !__atomic_compare_exchange_n(&type->dev, &none, layout, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE)) {
        methane_layout_free(layout);
    }
    return mpi_errno;
}

int methane_adi_lay_out(const void* base, MPI_Aint count, MPI_Datatype type, methane_data* data) {
    *data = (methane_data){(void*)base, 0, NULL};
    if (count == 0) {
        return MPI_SUCCESS;
    }
    MPIR_Datatype* object = NULL;
    if (!HANDLE_IS_BUILTIN(type)) {
        MPIR_Datatype_get_ptr(type, object);
    }
    MPI_Aint size = object == NULL ? MPIR_Datatype_get_basic_size(type) : object->size;
    if (__builtin_mul_overflow(count, size, &size)) {
        return methane_adi_fail(MPI_ERR_COUNT,
                                "the count and the datatype make 2^63 bytes or more");
    }
    data->size = (uint64_t)size;
    if (object == NULL || size == 0) {
        return MPI_SUCCESS;
    }
    if (object->is_contig) {
        data->base = MPIR_get_contig_ptr(base, object->true_lb);
        return MPI_SUCCESS;
    }
    const bool known = __atomic_load_n(&object->dev, __ATOMIC_ACQUIRE) != NULL;
    const int mpi_errno = known ? MPI_SUCCESS : make_layout(object);
    data->layout = object->dev;
    return mpi_errno;
}

int MPID_Type_commit_hook(MPIR_Datatype* type) {
    type->dev = NULL;
    return MPI_SUCCESS;
}

/* MPICH does not clear `dev` in a new datatype. */
int MPID_Type_free_hook(MPIR_Datatype* type) {
    if (type->is_committed) {
        methane_layout_free(type->dev);
    }
    return MPI_SUCCESS;
}
