#include "adi/mpit/counters.h"

#include "adi/errors/errors.h"
#include "ch4/counters.h"
#include "win/api.h"

typedef struct {
    const char* name;
    uint64_t (*read)(size_t which);
    size_t which;
    const char* meaning;
} counter;

static uint64_t count(size_t offset) {
    const methane_counts counts = methane_count();
    return *(const uint64_t*)((const char*)&counts + offset);
}
static uint64_t one_sided(size_t which) { return methane_rma_count(which); }
static uint64_t on_path(size_t path) { return methane_rma_operations((int)path); }

#define AT(field) count, offsetof(methane_counts, field)

/* A test holds docs/settings.md to these two tables. */
static counter counters[] = {
    {"methane_shm_eager_messages", AT(shm.eager.messages),
     "Messages sent within the node without waiting for their receive"},
    {"methane_shm_eager_bytes", AT(shm.eager.bytes), "Bytes sent eagerly within the node"},
    {"methane_shm_rendezvous_messages", AT(shm.rendezvous.messages),
     "Messages sent within the node whose payload waited for their receive"},
    {"methane_shm_rendezvous_bytes", AT(shm.rendezvous.bytes),
     "Bytes sent by rendezvous within the node"},
    {"methane_shm_streamed_messages", AT(shm.streamed.messages),
     "Rendezvous messages that went in packets instead of by a bulk transfer"},
    {"methane_shm_streamed_bytes", AT(shm.streamed.bytes), "Bytes streamed within the node"},
    {"methane_shm_throttled_messages", AT(shm.throttled),
     "Messages within the node that a lack of credit turned into a rendezvous"},
    {"methane_shm_retries", AT(shm.retries), "Attempts to send a packet that found the ring full"},
    {"methane_shm_packets_received", AT(shm_packets_received),
     "Packets received through shared memory"},
    {"methane_net_eager_messages", AT(net.eager.messages),
     "Messages sent through the netmod without waiting for their receive"},
    {"methane_net_eager_bytes", AT(net.eager.bytes), "Bytes sent eagerly through the netmod"},
    {"methane_net_rendezvous_messages", AT(net.rendezvous.messages),
     "Messages sent through the netmod whose payload waited for their receive"},
    {"methane_net_rendezvous_bytes", AT(net.rendezvous.bytes),
     "Bytes sent by rendezvous through the netmod"},
    {"methane_net_streamed_messages", AT(net.streamed.messages),
     "Rendezvous messages that went in frames instead of straight between buffers"},
    {"methane_net_streamed_bytes", AT(net.streamed.bytes), "Bytes streamed through the netmod"},
    {"methane_net_throttled_messages", AT(net.throttled),
     "Messages through the netmod that a lack of credit turned into a rendezvous"},
    {"methane_net_retries", AT(net.retries),
     "Attempts to send a packet that found METHANE_NET_FRAMES frames on their way"},
    {"methane_net_packets_received", AT(net_packets_received),
     "Packets received through the netmod"},
    {"methane_net_frames_dropped", AT(net_frames_dropped),
     "Frames that were malformed, or lacked the job's key"},
    {"methane_packets_dropped", AT(packets_dropped),
     "Packets for messages that were malformed, or came from a lost peer"},
    {"methane_sleeps", AT(sleeps), "Times that a waiting thread went to sleep"},
    {"methane_rma_direct_operations", on_path, 0, "Operations on targets with the path direct"},
    {"methane_rma_shm_operations", on_path, 1, "Operations on targets with the path shm"},
    {"methane_rma_network_operations", on_path, 2, "Operations on targets with the path network"},
    {"methane_rma_native_operations", on_path, 3, "Operations on targets with the path native"},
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

static counter levels[] = {
    {"methane_posted_depth", AT(posted.now), "Receives that wait for their message"},
    {"methane_posted_peak", AT(posted.peak), "The most receives that have waited in one VCI"},
    {"methane_unexpected_depth", AT(unexpected.now), "Messages that wait for their receive"},
    {"methane_unexpected_peak", AT(unexpected.peak),
     "The most messages that have waited in one VCI"},
};

enum { COUNTERS = sizeof counters / sizeof *counters };
enum { VARIABLES = COUNTERS + sizeof levels / sizeof *levels };

static counter* variable_at(int index) {
    return index < COUNTERS ? &counters[index] : &levels[index - COUNTERS];
}

static void read_counter(void* which, void* object, int length, void* value) {
    const counter* asked = which;
    *(unsigned long long*)value = asked->read(asked->which);
}

void methane_adi_register_counters(void) {
    /* MPI_T keeps them when the device stops. */
    static bool registered;
    if (registered) {
        return;
    }
    registered = true;
    for (int index = 0; index < VARIABLES; ++index) {
        counter* variable = variable_at(index);
        MPIR_T_PVAR_REGISTER_impl(
            index < COUNTERS ? MPI_T_PVAR_CLASS_COUNTER : MPI_T_PVAR_CLASS_LEVEL,
            MPI_UNSIGNED_LONG_LONG, variable->name, variable, 1, MPI_T_ENUM_NULL,
            MPI_T_VERBOSITY_USER_BASIC, MPI_T_BIND_NO_OBJECT,
            MPIR_T_PVAR_FLAG_READONLY | MPIR_T_PVAR_FLAG_CONTINUOUS, read_counter, NULL, "METHANE",
            variable->meaning);
    }
}

static void read_statistics(methane_statistic* statistics) {
    for (int index = 0; index < VARIABLES; ++index) {
        const counter* variable = variable_at(index);
        statistics[index] =
            (methane_statistic){variable->name, variable->read(variable->which), index < COUNTERS};
    }
}

int methane_adi_open_statistics(void) {
    return methane_adi_check(
        methane_open_statistics(MPIR_Process.has_parent, read_statistics, VARIABLES));
}
