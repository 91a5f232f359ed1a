#include "adi/datatype/layout.h"

#include "adi/errors/errors.h"

#if MPICH_DATATYPE_ENGINE != MPICH_DATATYPE_ENGINE_DATALOOP
#error "the methane device needs --with-datatype-engine=dataloop"
#endif
#include "dataloop_internal.h"

/* MPICH seeks from the datatype's start for each batch, so they are long. */
bool methane_adi_visit_blocks(const MPIR_Datatype* type, methane_adi_block_visitor visit,
                              void* state) {
    const MPI_Aint capacity = MPL_MIN(MPL_MAX(type->typerep.num_contig_blocks, 2), 1 << 18);
    struct iovec* blocks = MPL_malloc(capacity * sizeof *blocks, MPL_MEM_DATATYPE);
    bool going = blocks != NULL;
    for (MPI_Aint done = 0; going && done < type->size;) {
        MPI_Aint count = 0;
        MPI_Aint size = 0;
        going = MPIR_Typerep_to_iov(NULL, 1, type->handle, done, blocks, capacity,
                                    type->size - done, &count, &size) == MPI_SUCCESS;
        for (MPI_Aint index = 0; going && index < count; ++index) {
            going = visit(state, (int64_t)blocks[index].iov_base, blocks[index].iov_len);
            done += (MPI_Aint)blocks[index].iov_len;
        }
    }
    MPL_free(blocks);
    return going;
}

/* MPICH has a loop for each step that has made a datatype. It flattens structs, so each loop
 * repeats one other, or a basic type. */
static methane_layout* follow(const MPII_Dataloop* loop, MPI_Aint extent, uint32_t element) {
    /* The last loop's elements have no gaps, whatever extent a resized type has left there. */
    const bool last = (loop->kind & MPII_DATALOOP_FINAL_MASK) != 0;
    methane_level level = {.unit = loop->el_size,
                           .count = loop->loop_params.count,
                           .length = 1,
                           .step = last ? loop->el_size : loop->el_extent,
                           .extent = extent,
                           .element = element};
    const int kind = loop->kind & MPII_DATALOOP_KIND_MASK;
    MPIR_Assert(kind != MPII_DATALOOP_KIND_STRUCT);
    if (kind == MPII_DATALOOP_KIND_VECTOR) {
        level.length = loop->loop_params.v_t.blocksize;
        level.step = loop->loop_params.v_t.stride;
    } else if (kind == MPII_DATALOOP_KIND_BLOCKINDEXED) {
        level.length = loop->loop_params.bi_t.blocksize;
        level.offsets = loop->loop_params.bi_t.offset_array;
    } else if (kind == MPII_DATALOOP_KIND_INDEXED) {
        level.lengths = loop->loop_params.i_t.blocksize_array;
        level.offsets = loop->loop_params.i_t.offset_array;
    }
    if (last) {
        return methane_layout_create(&level);
    }
    methane_layout* inner = follow(loop->loop_params.cm_t.dataloop, loop->el_extent, element);
    level.inner = inner;
    methane_layout* layout = inner != NULL ? methane_layout_create(&level) : NULL;
    methane_layout_free(inner);
    return layout;
}

/* Of threads that race here, the first to finish wins. */
const methane_layout* methane_adi_layout_of(MPIR_Datatype* type) {
    methane_layout* known = __atomic_load_n(&type->dev, __ATOMIC_ACQUIRE);
    if (likely(known != NULL)) {
        return known;
    }
    const int basic =
        HANDLE_IS_BUILTIN(type->basic_type) ? MPIR_Datatype_get_basic_size(type->basic_type) : 0;
    methane_layout* fresh = follow(type->typerep.handle, type->extent,
                                   basic != 0 && type->size % basic == 0 ? basic : 1);
    if (__atomic_compare_exchange_n(&type->dev, &known, fresh, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        return fresh;
    }
    methane_layout_free(fresh);
    return known;
}

int methane_adi_lay_out(const void* base, MPI_Aint count, MPI_Datatype type, methane_data* data) {
    *data = (methane_data){(void*)base, 0, NULL};
    if (count == 0) {
        return MPI_SUCCESS;
    }
    MPIR_Datatype* object = methane_adi_derived(type);
    MPI_Aint size = object == NULL ? MPIR_Datatype_get_basic_size(type) : object->size;
    if (__builtin_mul_overflow(count, size, &size)) {
        return methane_adi_too_long();
    }
    data->size = (uint64_t)size;
    if (object == NULL || size == 0) {
        return MPI_SUCCESS;
    }
    if (object->is_contig) {
        data->base = MPIR_get_contig_ptr(base, object->true_lb);
        return MPI_SUCCESS;
    }
    data->layout = methane_adi_layout_of(object);
    return methane_adi_check(data->layout != NULL ? METHANE_OK : METHANE_NO_MEMORY);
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
