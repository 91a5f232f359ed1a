/* MPI_Alloc_mem, and arithmetic on addresses. */
#include "mpidimpl.h"

void* MPID_Alloc_mem(MPI_Aint size, MPIR_Info* info) {
    enum { CACHE_LINE = 64 };
    size_t alignment = CACHE_LINE;
    char text[32];
    int given = 0;
    if (info != NULL) {
        MPIR_Info_get_impl(info, "mpi_minimum_memory_alignment", sizeof text - 1, text, &given);
    }
    const unsigned long wanted = given ? strtoul(text, NULL, 10) : 0;
    if (wanted > alignment && (wanted & (wanted - 1)) == 0) {
        alignment = wanted;
    }
    void* memory = NULL;
    return posix_memalign(&memory, alignment, size > 0 ? size : 1) == 0 ? memory : NULL;
}

int MPID_Free_mem(void* memory) {
    MPL_external_free(memory);
    return MPI_SUCCESS;
}

MPI_Aint MPID_Aint_add(MPI_Aint base, MPI_Aint displacement) {
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)displacement);
}

MPI_Aint MPID_Aint_diff(MPI_Aint left, MPI_Aint right) {
    return (MPI_Aint)((uintptr_t)left - (uintptr_t)right);
}
