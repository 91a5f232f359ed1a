// Makes the dynamic linker load Methane wherever a process asks for an MPICH. See rtld-audit(7).
//
// LD_LIBRARY_PATH would lose to a DT_RPATH. LD_PRELOAD would load the other MPICH as well if that
// has another name, and would get ahead of the program's PMPI wrappers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// What a shell returns for a command that it has found but cannot run.
enum { CANNOT_RUN = 126 };

// MPICH's names for its libraries, and Debian's.
static const char* const libraries[][2] = {
    {"libmpi", "libmpich"},
    {"libmpifort", "libmpichfort"},
    {"libmpicxx", "libmpichcxx"},
};

static const char* const open_mpi[] = {"libmpi.so.20",  "libmpi.so.40",  "libmpi.so.80",
                                       "libmpi_mpifh.", "libmpi_usempi", "libmpi_cxx."};

// Returns the rest of the text, or NULL if it does not start so.
static const char* after(const char* start, const char* text) {
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static _Noreturn void refuse(const struct link_map* asker, const char* file, const char* reason) {
    (void)dprintf(STDERR_FILENO,
                  "methane-run: %s needs %s, so it was built for %s. Methane has the MPICH ABI "
                  "(libmpi.so.12): build it again with Methane's mpicc.\n",
                  asker->l_name[0] ? asker->l_name : program_invocation_name, file, reason);
    _exit(CANNOT_RUN);
}

// Takes what follows ".so" in a name.
static bool has_our_abi(const char* version) {
    return !*version || strcmp(version, ".12") == 0 || after(".12.", version);
}

// This module is in LIBDIR/methane. The dynamic linker holds a lock, and copies the result.
static char* our_library(const char* stem) {
    static char path[PATH_MAX];
    Dl_info self;
    dladdr(path, &self);
    const int folder = (int)(strlen(self.dli_fname) - strlen("methane/redirect.so"));
    (void)snprintf(path, sizeof path, "%.*s%s.so.12", folder, self.dli_fname, stem);
    return path;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
    if (flag != LA_SER_ORIG) {
        return (char*)name;
    }
    const struct link_map* asker = (const struct link_map*)*cookie;
    const char* file = basename(name);
    for (size_t i = 0; i < sizeof open_mpi / sizeof *open_mpi; i++) {
        if (after(open_mpi[i], file)) {
            refuse(asker, file, "Open MPI, whose handles and constants differ from MPICH's");
        }
    }
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        const char* version = after(".so", after(libraries[i][0], file));
        version = version ? version : after(".so", after(libraries[i][1], file));
        if (version && has_our_abi(version)) {
            return our_library(libraries[i][0]);
        }
        if (version || after("libmpi_abi.", file)) {
            refuse(asker, file, "another ABI");
        }
    }
    return (char*)name;
}
