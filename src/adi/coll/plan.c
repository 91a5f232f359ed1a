#include "adi/coll/plan.h"

#include "adi/coll/combine.h"

static void fail(methane_plan* plan, int mpi_errno) {
    plan->mpi_errno = plan->mpi_errno == MPI_SUCCESS ? mpi_errno : plan->mpi_errno;
}

/* Null without memory. */
static void* allocate(methane_plan* plan, size_t size) {
    void* room = MPL_malloc(size, MPL_MEM_COLL);
    if (room == NULL) {
        fail(plan, methane_adi_check(METHANE_NO_MEMORY));
    }
    return room;
}

static methane_block* room_for_list(methane_plan* plan, const methane_blocks* side, int blocks) {
    if (blocks <= METHANE_FEW_BLOCKS) {
        return plan->few_blocks[side == &plan->call.out];
    }
    return plan->allocated[plan->allocations++] = allocate(plan, blocks * sizeof(methane_block));
}

void methane_plan_refuse_buffer(methane_plan* plan, methane_buffer* buffer) {
    if (plan->mpi_errno == MPI_SUCCESS) {
        plan->mpi_errno = methane_adi_refuse_buffer(buffer);
    }
    *buffer = (methane_buffer){0};
}

/* What most calls give, at a few instructions a block. Returns false for anything else. */
static bool list_of_basic_type(methane_block* list, int blocks, methane_block_arguments arguments) {
    if (arguments.types != NULL || arguments.places == NULL || !HANDLE_IS_BUILTIN(arguments.type)) {
        return false;
    }
    const MPI_Aint unit = MPIR_Datatype_get_basic_size(arguments.type);
    uint64_t all_sizes = 0;
    for (int index = 0; index < blocks; ++index) {
        const uint64_t size = methane_adi_total_size(arguments.counts[index], unit);
        void* base =
            size == 0 ? NULL : MPIR_get_contig_ptr(arguments.data, arguments.places[index] * unit);
        list[index] = (methane_block){base, size, NULL};
        all_sizes |= size;
    }
    return all_sizes <= INT64_MAX;
}

void methane_plan_list(methane_plan* plan, methane_blocks* side, int blocks,
                       methane_block_arguments arguments) {
    methane_block* list = room_for_list(plan, side, blocks);
    side->list = list;
    side->count = blocks;
    if (list == NULL || list_of_basic_type(list, blocks, arguments)) {
        return;
    }
    MPI_Aint extent = 1;
    MPI_Aint total = 0;
    for (int index = 0; index < blocks; ++index) {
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
    if (arguments.places == NULL) {
        methane_plan_buffer(plan, arguments.data, total, arguments.type, &side->whole);
    }
}

struct methane_adi_neighbors {
    bool on_grid;
    int sources;
    int destinations;
    int ranks[]; /* Of both, in that order. */
};

/* Null after a failure. */
static struct methane_adi_neighbors* find_neighbors(methane_plan* plan) {
    int sources = 0;
    int destinations = 0;
    int weighted = 0;
    fail(plan, MPIR_Topo_canon_nhb_count(plan->comm, &sources, &destinations, &weighted));
    struct methane_adi_neighbors* found =
        plan->mpi_errno != MPI_SUCCESS
            ? NULL
            : allocate(plan, sizeof *found + ((size_t)sources + destinations) * sizeof(int));
    if (found == NULL) {
        return NULL;
    }
    found->on_grid = MPIR_Topology_get(plan->comm)->kind == MPI_CART;
    found->sources = sources;
    found->destinations = destinations;
    fail(plan, MPIR_Topo_canon_nhb(plan->comm, sources, found->ranks, MPI_UNWEIGHTED, destinations,
                                   found->ranks + sources, MPI_UNWEIGHTED));
    if (plan->mpi_errno != MPI_SUCCESS) {
        MPL_free(found);
        return NULL;
    }
    return found;
}

void methane_plan_neighbors(methane_plan* plan) {
    _Static_assert(MPI_PROC_NULL == METHANE_NO_RANK, "neighbours pass to the core as they are");
    if (unlikely(plan->comm->part.neighbors == NULL)) {
        plan->comm->part.neighbors = find_neighbors(plan);
    }
    const struct methane_adi_neighbors* neighbors = plan->comm->part.neighbors;
    if (neighbors != NULL) {
        plan->call.on_grid = neighbors->on_grid;
        plan->call.sources = neighbors->ranks;
        plan->call.destinations = neighbors->ranks + neighbors->sources;
        plan->call.out.count = neighbors->sources;
        plan->call.in.count = neighbors->destinations;
    }
}

void methane_plan_host_operator(methane_operator* reduction, MPI_Datatype type, MPI_Op op) {
    reduction->commutes = MPIR_Op_is_commutative(op);
    reduction->by_host = methane_adi_combine;
    reduction->host_op = op;
    reduction->host_type = type;
}
