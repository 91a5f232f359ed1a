/* Describes a datatype to the core, which then follows it without MPICH.
 *
 * A datatype's layout is worked out when it is first needed, and goes with the datatype. */
#pragma once

#include "mpidimpl.h"
#include "win/api.h"

/* Null for a built-in or a null datatype. */
static inline MPIR_Datatype* methane_adi_derived(MPI_Datatype type) {
    MPIR_Datatype* object = NULL;
    if (type != MPI_DATATYPE_NULL && !HANDLE_IS_BUILTIN(type)) {
        MPIR_Datatype_get_ptr(type, object);
    }
    return object;
}

/* Goes through the blocks of a committed datatype in order. False if `visit` or memory fails. */
typedef bool (*methane_adi_block_visitor)(void* state, int64_t offset, uint64_t length);
bool methane_adi_visit_blocks(const MPIR_Datatype* type, methane_adi_block_visitor visit,
                              void* state);

/* Of a committed datatype that has data. Null without memory. */
const methane_layout* methane_adi_layout_of(MPIR_Datatype* type);

/* For windows. */
int methane_adi_lay_out(const void* base, MPI_Aint count, MPI_Datatype type, methane_data* data);
