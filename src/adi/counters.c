#include "adi/counters.h"

#include "ch4/api.h"
#include "mpidimpl.h"

typedef struct {
    const char* name;
    bool network;
    const char* meaning;
} counter;

static counter counters[] = {
    {"methane_shm_packets_received", false, "Packets received through shared memory"},
    {"methane_net_packets_received", true, "Packets received through the netmod"},
};

static void read_counter(void* which, void* object ATTRIBUTE((unused)),
                         int count ATTRIBUTE((unused)), void* value) {
    *(unsigned long long*)value = methane_packets_received(((const counter*)which)->network);
}

void methane_adi_register_counters(void) {
    for (size_t index = 0; index < sizeof counters / sizeof *counters; ++index) {
        MPIR_T_PVAR_REGISTER_impl(MPI_T_PVAR_CLASS_COUNTER, MPI_UNSIGNED_LONG_LONG,
                                  counters[index].name, &counters[index], 1, MPI_T_ENUM_NULL,
                                  MPI_T_VERBOSITY_USER_BASIC, MPI_T_BIND_NO_OBJECT,
                                  MPIR_T_PVAR_FLAG_READONLY | MPIR_T_PVAR_FLAG_CONTINUOUS,
                                  read_counter, NULL, "METHANE", counters[index].meaning);
    }
}
