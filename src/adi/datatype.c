#include "adi/datatype.h"

static int64_t pack(const methane_buffer* from, uint64_t offset, void* to, uint64_t room) {
    MPI_Aint packed = 0;
    const int mpi_errno = MPIR_Typerep_pack(from->base, from->count, from->type, (MPI_Aint)offset,
                                            to, (MPI_Aint)room, &packed);
    return mpi_errno == MPI_SUCCESS ? packed : -1;
}

static int64_t unpack(const methane_buffer* to, uint64_t offset, const void* from, uint64_t size) {
    MPI_Aint unpacked = 0;
    const int mpi_errno = MPIR_Typerep_unpack(from, (MPI_Aint)size, to->base, to->count, to->type,
                                              (MPI_Aint)offset, &unpacked);
    return mpi_errno == MPI_SUCCESS ? unpacked : -1;
}

static const methane_packer mpich_packer = {pack, unpack};

static MPIR_Datatype* derived(MPI_Datatype type) {
    MPIR_Datatype* object = NULL;
    if (type != MPI_DATATYPE_NULL && !HANDLE_IS_BUILTIN(type)) {
        MPIR_Datatype_get_ptr(type, object);
    }
    return object;
}

void methane_adi_describe_derived(const void* data, MPI_Aint count, MPI_Datatype type,
                                  methane_buffer* buffer) {
    const MPIR_Datatype* object = derived(type);
    *buffer = (methane_buffer){.base = (void*)data, .size = (uint64_t)count * object->size};
    if (object->is_contig) {
        buffer->base = MPIR_get_contig_ptr(data, object->true_lb);
    } else if (buffer->size != 0) {
        buffer->packer = &mpich_packer;
        buffer->count = count;
        buffer->type = type;
    }
}

void methane_adi_hold_type(MPI_Datatype type) {
    MPIR_Datatype* object = derived(type);
    if (object != NULL) {
        MPIR_Datatype_ptr_add_ref(object);
    }
}

void methane_adi_release_type(MPI_Datatype type) {
    MPIR_Datatype* object = derived(type);
    if (object != NULL) {
        MPIR_Datatype_ptr_release(object);
    }
}

/* The device keeps nothing of its own about operations. */

int MPID_Op_commit_hook(MPIR_Op* op ATTRIBUTE((unused))) { return MPI_SUCCESS; }
int MPID_Op_free_hook(MPIR_Op* op ATTRIBUTE((unused))) { return MPI_SUCCESS; }
