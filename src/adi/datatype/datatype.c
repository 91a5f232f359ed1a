#include "adi/datatype/datatype.h"

#include "adi/datatype/layout.h"

/* How many of the `size` bytes from `offset` on come before the last boundary of elements. */
static uint64_t whole_elements(const MPIR_Datatype* type, uint64_t offset, uint64_t size) {
    const uint64_t beyond = (offset + size) % MPIR_Datatype_get_basic_size(type->basic_type);
    return size - MPL_MIN(size, beyond);
}

static methane_buffer by_layout(const methane_layout* layout, const methane_buffer* buffer) {
    methane_buffer laid_out;
    methane_layout_describe(layout, buffer->base, UINT64_MAX, &laid_out);
    return laid_out;
}

static int64_t pack(const methane_buffer* from, uint64_t offset, void* to, uint64_t room) {
    MPIR_Datatype* type = methane_adi_derived(from->type);
    const methane_layout* layout = methane_adi_layout_for_piece(type);
    MPI_Aint packed = 0;
    if (layout != NULL) {
        const methane_buffer laid_out = by_layout(layout, from);
        return laid_out.packer->pack(&laid_out, offset, to, whole_elements(type, offset, room));
    }
    const int mpi_errno = MPIR_Typerep_pack(from->base, from->count, from->type, (MPI_Aint)offset,
                                            to, (MPI_Aint)room, &packed);
    return mpi_errno == MPI_SUCCESS ? packed : -1;
}

static int64_t unpack(const methane_buffer* to, uint64_t offset, const void* from, uint64_t size) {
    MPIR_Datatype* type = methane_adi_derived(to->type);
    const methane_layout* layout = methane_adi_layout_for_piece(type);
    MPI_Aint unpacked = 0;
    if (layout != NULL) {
        const methane_buffer laid_out = by_layout(layout, to);
        return laid_out.packer->unpack(&laid_out, offset, from, whole_elements(type, offset, size));
    }
    const int mpi_errno = MPIR_Typerep_unpack(from, (MPI_Aint)size, to->base, to->count, to->type,
                                              (MPI_Aint)offset, &unpacked);
    return mpi_errno == MPI_SUCCESS ? unpacked : -1;
}

static const methane_packer packer = {pack, unpack};

void methane_adi_describe_derived(const void* data, MPI_Aint count, MPI_Datatype type,
                                  methane_buffer* buffer) {
    const MPIR_Datatype* object = methane_adi_derived(type);
    *buffer =
        (methane_buffer){.base = (void*)data, .size = methane_adi_total_size(count, object->size)};
    if (object->is_contig) {
        buffer->base = MPIR_get_contig_ptr(data, object->true_lb);
    } else if (buffer->size != 0) {
        buffer->packer = &packer;
        buffer->count = count;
        buffer->type = type;
    }
}

void methane_adi_hold_type(MPI_Datatype type) {
    MPIR_Datatype* object = methane_adi_derived(type);
    if (object != NULL) {
        MPIR_Datatype_ptr_add_ref(object);
    }
}

void methane_adi_release_type(MPI_Datatype type) {
    MPIR_Datatype* object = methane_adi_derived(type);
    if (object != NULL) {
        MPIR_Datatype_ptr_release(object);
    }
}
