#include "adi/counters.h"

#include "mpidimpl.h"
#include "win/api.h"

typedef struct {
    const char* name;
    uint64_t (*read)(int which);
    int which;
    const char* meaning;
} counter;

static uint64_t packets(int network) { return methane_packets_received(network); }
static uint64_t one_sided(int which) { return methane_rma_count(which); }

static counter counters[] = {
    {"methane_shm_packets_received", packets, false, "Packets received through shared memory"},
    {"methane_net_packets_received", packets, true, "Packets received through the netmod"},
    {"methane_rma_packets_received", one_sided, METHANE_RMA_PACKETS,
     "Packets received for windows"},
    {"methane_rma_packets_dropped", one_sided, METHANE_RMA_PACKETS_DROPPED,
     "Packets for windows that were malformed, or came after the window was freed"},
    {"methane_rma_single_copies", one_sided, METHANE_RMA_SINGLE_COPIES,
     "Blocks put or got by a copy straight between processes"},
    {"methane_rma_native_puts", one_sided, METHANE_RMA_NATIVE_PUTS, "Puts posted to the netmod"},
    {"methane_rma_native_gets", one_sided, METHANE_RMA_NATIVE_GETS, "Gets posted to the netmod"},
    {"methane_rma_native_atomics", one_sided, METHANE_RMA_NATIVE_ATOMICS,
     "Atomics posted to the netmod"},
};

static void read_counter(void* which, void* object ATTRIBUTE((unused)),
                         int count ATTRIBUTE((unused)), void* value) {
    const counter* asked = which;
    *(unsigned long long*)value = asked->read(asked->which);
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
