/* Describes a program's buffer, count and datatype to the core. */
#pragma once

#include "base/types.h"
#include "mpidimpl.h"

/* The bytes in `count` elements, or more than INT64_MAX if they cannot be counted. */
static inline uint64_t methane_adi_total_size(MPI_Aint count, MPI_Aint each) {
    uint64_t size = 0;
    return __builtin_mul_overflow((uint64_t)count, (uint64_t)each, &size) ? UINT64_MAX : size;
}

void methane_adi_describe_derived(const void* data, MPI_Aint count, MPI_Datatype type,
                                  methane_buffer* buffer);

/* The error of a buffer that could not be described, which has a size over INT64_MAX. */
int methane_adi_refuse_buffer(const methane_buffer* buffer);

/* The buffer's packer lasts as long as the datatype. With a count of zero, that may be null. */
static inline void methane_adi_describe(const void* data, MPI_Aint count, MPI_Datatype type,
                                        methane_buffer* buffer) {
    if (likely(HANDLE_IS_BUILTIN(type)) || count == 0) {
        *buffer = (methane_buffer){
            .base = (void*)data,
            .size = methane_adi_total_size(count, MPIR_Datatype_get_basic_size(type))};
    } else {
        methane_adi_describe_derived(data, count, type, buffer);
    }
}

/* Keep a datatype alive while the program may free it. Both ignore built-in and null ones. */
void methane_adi_hold_type(MPI_Datatype type);
void methane_adi_release_type(MPI_Datatype type);
