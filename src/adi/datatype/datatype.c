#include "adi/datatype/datatype.h"

#include "adi/datatype/layout.h"
#include "adi/errors/errors.h"

/* Marks a buffer for whose layout there was no memory. */
static const methane_packer no_layout;

void methane_adi_describe_derived(const void* data, MPI_Aint count, MPI_Datatype type,
                                  methane_buffer* buffer) {
    MPIR_Datatype* object = methane_adi_derived(type);
    *buffer =
        (methane_buffer){.base = (void*)data, .size = methane_adi_total_size(count, object->size)};
    if (object->is_contig) {
        buffer->base = MPIR_get_contig_ptr(data, object->true_lb);
    } else if (buffer->size != 0) {
        const methane_layout* layout = methane_adi_layout_of(object);
        if (layout != NULL) {
            methane_layout_describe(layout, data, buffer->size, buffer);
        } else {
            *buffer = (methane_buffer){.size = UINT64_MAX, .packer = &no_layout};
        }
    }
}

int methane_adi_refuse_buffer(const methane_buffer* buffer) {
    return buffer->packer == &no_layout ? methane_adi_translate(METHANE_NO_MEMORY)
                                        : methane_adi_too_long();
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
