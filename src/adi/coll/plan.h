/* Turns the arguments of a collective into the call that the core takes. */
#pragma once

#include "adi/datatype/datatype.h"
#include "adi/datatype/element.h"
#include "adi/errors/errors.h"
#include "coll/api.h"

enum { METHANE_FEW_BLOCKS = 16 };

/* After a failure, the functions here do nothing more to it. */
typedef struct {
    methane_collective call;
    MPIR_Comm* comm;
    int mpi_errno;
    int allocations;
    void* allocated[2];
    /* Lists that are this short need no allocation. */
    methane_block few_blocks[2][METHANE_FEW_BLOCKS];
} methane_plan;

static inline void methane_plan_begin(methane_plan* plan, methane_collective_kind kind,
                                      MPIR_Comm* comm) {
    /* Clearing the whole call at once would take a string instruction, which is slow to start. */
    methane_collective* call = &plan->call;
    call->kind = kind;
    call->root = 0;
    call->in = call->out = (methane_blocks){0};
    call->in_place = call->on_grid = false;
    call->errflags = 0;
    call->sources = call->destinations = NULL;
    call->reduction = (methane_operator){.unit = 1, .commutes = true};
    plan->comm = comm;
    plan->mpi_errno = MPI_SUCCESS;
    plan->allocations = 0;
}

static inline void methane_plan_end(methane_plan* plan) {
    while (unlikely(plan->allocations != 0)) {
        MPL_free(plan->allocated[--plan->allocations]);
    }
}

void methane_plan_refuse_buffer(methane_plan* plan, methane_buffer* buffer);

static inline void methane_plan_buffer(methane_plan* plan, const void* data, MPI_Aint count,
                                       MPI_Datatype type, methane_buffer* buffer) {
    methane_adi_describe(data, count, type, buffer);
    if (unlikely(buffer->size > INT64_MAX)) {
        methane_plan_refuse_buffer(plan, buffer);
    }
}

/* `blocks` of `count` elements each, one after another. */
static inline void methane_plan_blocks(methane_plan* plan, methane_blocks* side, int blocks,
                                       const void* data, MPI_Aint count, MPI_Datatype type) {
    methane_plan_buffer(plan, data, (MPI_Aint)methane_adi_total_size(count, blocks), type,
                        &side->whole);
    side->each = blocks <= 1 ? side->whole.size : side->whole.size / (uint64_t)blocks;
    side->count = blocks;
}

/* Blocks of different sizes. Their places count extents of `type`, or with `types` bytes. Without
 * places, they follow each other, and the side also gets their whole. */
typedef struct {
    const void* data;
    const MPI_Aint* counts;
    const MPI_Aint* places;
    MPI_Datatype type;
    const MPI_Datatype* types;
} methane_block_arguments;

void methane_plan_list(methane_plan* plan, methane_blocks* side, int blocks,
                       methane_block_arguments arguments);

/* Sets the neighbours, and the counts of both sides. */
void methane_plan_neighbors(methane_plan* plan);

void methane_plan_host_operator(methane_operator* reduction, MPI_Datatype type, MPI_Op op);

/* Follows the buffers, since the datatype of empty ones may be null. */
static inline void methane_plan_operator(methane_plan* plan, MPI_Datatype type, MPI_Op op) {
    methane_operator* reduction = &plan->call.reduction;
    if ((plan->call.in.whole.size | plan->call.out.whole.size) == 0) {
        return;
    }
    MPI_Aint unit = 0;
    MPIR_Datatype_get_size_macro(type, unit);
    reduction->unit = (uint64_t)unit;
    reduction->op = HANDLE_IS_BUILTIN(op) ? methane_adi_op(op) : METHANE_NO_OP;
    reduction->element =
        HANDLE_IS_BUILTIN(type) ? methane_adi_builtin_element(type) : methane_adi_element(type);
    if (unlikely(!methane_can_reduce(reduction->op, reduction->element))) {
        methane_plan_host_operator(reduction, type, op);
    }
}
