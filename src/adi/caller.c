#define _GNU_SOURCE 1
#include "adi/caller.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <strings.h>

enum { MOST_FRAMES = 64 };

/* The function's name without the P of the profiling interface, if it is one of MPI's. Any case
 * will do, for the Fortran bindings. */
static const char* mpi_name(const char* symbol) {
    if (symbol == NULL) {
        return NULL;
    }
    symbol += symbol[0] == 'P' || symbol[0] == 'p' ? 1 : 0;
    const bool of_mpi = strncasecmp(symbol, "mpi_", 4) == 0 || strncasecmp(symbol, "mpix_", 5) == 0;
    return of_mpi ? symbol : NULL;
}

void methane_adi_describe_call(char* text, int capacity) {
    void* frames[MOST_FRAMES];
    const int depth = backtrace(frames, MOST_FRAMES);
    Dl_info own = {0};
    dladdr((void*)methane_adi_describe_call, &own);
    const char* call = "an MPI call";
    /* MPI-IO makes MPI calls of its own, so the program's is the last before the library ends. */
    for (int frame = 0; frame < depth; ++frame) {
        /* A return address may already belong to the next line, or the next function. */
        const char* address = (const char*)frames[frame] - 1;
        Dl_info place = {0};
        struct link_map* object = NULL;
        if (dladdr1(address, &place, (void**)&object, RTLD_DL_LINKMAP) == 0) {
            break;
        }
        const char* name = mpi_name(place.dli_sname);
        if (place.dli_fbase == own.dli_fbase) {
            call = name != NULL ? name : call;
        } else if (name == NULL) {
            (void)snprintf(text, capacity, "%s, called from %s+%#" PRIxPTR, call, place.dli_fname,
                           (uintptr_t)address - object->l_addr);
            return;
        }
    }
    (void)snprintf(text, capacity, "%s", call);
}
