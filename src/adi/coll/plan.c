#include "adi/coll/plan.h"

#include "adi/coll/combine.h"

static void fail(methane_plan* plan, int mpi_errno) {
    plan->mpi_errno = plan->mpi_errno == MPI_SUCCESS ? mpi_errno : plan->mpi_errno;
}

/* Null without memory. */
static void* room_for(methane_plan* plan, size_t size, void* few, size_t few_size) {
    if (size <= few_size) {
        return few;
    }
    void* room = MPL_malloc(size, MPL_MEM_COLL);
    if (room == NULL) {
        fail(plan, methane_adi_check(METHANE_NO_MEMORY));
    } else {
        plan->allocated[plan->allocations++] = room;
    }
    return room;
}

void methane_plan_refuse_buffer(methane_plan* plan, methane_buffer* buffer) {
    if (plan->mpi_errno == MPI_SUCCESS) {
        plan->mpi_errno = methane_adi_refuse_buffer(buffer);
    }
    *buffer = (methane_buffer){0};
}

void methane_plan_list(methane_plan* plan, methane_blocks* side, int blocks,
                       methane_block_arguments arguments) {
    methane_block* list =
        room_for(plan, blocks * sizeof *list, plan->few_blocks[side == &plan->call.out],
                 sizeof *plan->few_blocks);
    MPI_Aint extent = 1;
    MPI_Aint total = 0;
    for (int index = 0; index < blocks && list != NULL; ++index) {
        const MPI_Aint count = arguments.counts[index];
        methane_buffer block = {0};
        /* The datatype may be null while no block needs it. */
        if (count != 0) {
            const MPI_Datatype type =
                arguments.types != NULL ? arguments.types[index] : arguments.type;
            if (arguments.types == NULL) {
                MPIR_Datatype_get_extent_macro(type, extent);
            }
            const MPI_Aint place = arguments.places != NULL ? arguments.places[index] : total;
            methane_plan_buffer(plan, MPIR_get_contig_ptr(arguments.data, place * extent), count,
                                type, &block);
        }
        list[index] = (methane_block){block.base, block.size, block.packer};
        if (arguments.places == NULL && __builtin_add_overflow(total, count, &total)) {
            fail(plan, methane_adi_too_long());
        }
    }
    side->list = list;
    side->count = blocks;
    if (arguments.places == NULL) {
        methane_plan_buffer(plan, arguments.data, total, arguments.type, &side->whole);
    }
}

void methane_plan_neighbors(methane_plan* plan) {
    _Static_assert(MPI_PROC_NULL == METHANE_NO_RANK, "neighbours pass to the core as they are");
    int sources = 0;
    int destinations = 0;
    int weighted = 0;
    fail(plan, MPIR_Topo_canon_nhb_count(plan->comm, &sources, &destinations, &weighted));
    int* ranks = plan->mpi_errno != MPI_SUCCESS
                     ? NULL
                     : room_for(plan, ((size_t)sources + destinations) * sizeof *ranks,
                                plan->few_neighbors, sizeof plan->few_neighbors);
    if (ranks != NULL) {
        fail(plan, MPIR_Topo_canon_nhb(plan->comm, sources, ranks, MPI_UNWEIGHTED, destinations,
                                       ranks + sources, MPI_UNWEIGHTED));
        plan->call.on_grid = MPIR_Topology_get(plan->comm)->kind == MPI_CART;
        plan->call.sources = ranks;
        plan->call.destinations = ranks + sources;
        plan->call.out.count = sources;
        plan->call.in.count = destinations;
    }
}

void methane_plan_host_operator(methane_operator* reduction, MPI_Datatype type, MPI_Op op) {
    reduction->commutes = MPIR_Op_is_commutative(op);
    reduction->by_host = methane_adi_combine;
    reduction->host_op = op;
    reduction->host_type = type;
}
