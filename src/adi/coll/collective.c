/* The 22 collectives, each blocking, nonblocking and persistent.
 *
 * A function here plans one of them. It looks only at the arguments that MPI makes significant on
 * this rank, since the others may be anything. */
#include "adi/coll/run.h"

/* The ranks that have a block in this one's buffers. */
static inline int peers(const methane_plan* plan) { return plan->comm->remote_size; }

static inline bool is_inter(const methane_plan* plan) {
    return plan->comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
}

/* Notes the root, and returns whether this rank is it. */
static inline bool take_root(methane_plan* plan, int root) {
    plan->call.root = root == MPI_ROOT        ? METHANE_THIS_RANK
                      : root == MPI_PROC_NULL ? METHANE_NO_RANK
                                              : root;
    return root == (is_inter(plan) ? MPI_ROOT : plan->comm->rank);
}

/* In an intercommunicator, the root's group has no data of its own. */
static inline bool has_own_block(const methane_plan* plan) { return plan->call.root >= 0; }

/* The rank's one block, unless it is in place. */
static inline void own_block(methane_plan* plan, methane_blocks* side, const void* data,
                             MPI_Aint count, MPI_Datatype type) {
    plan->call.in_place = data == MPI_IN_PLACE;
    if (!plan->call.in_place && has_own_block(plan)) {
        methane_plan_blocks(plan, side, 1, data, count, type);
    }
}

/* Returns whether the input is the output buffer, which is planned already. */
static inline bool in_place(methane_plan* plan, const void* in) {
    if (in == MPI_IN_PLACE) {
        plan->call.in_place = true;
        plan->call.in = plan->call.out;
    }
    return plan->call.in_place;
}

/* The parameters that several have in common, and their names. */
#define IN const void *in, MPI_Aint in_count, MPI_Datatype in_type
#define IN_ in, in_count, in_type
#define IN_V \
    const void *in, const MPI_Aint in_counts[], const MPI_Aint in_places[], MPI_Datatype in_type
#define IN_V_ in, in_counts, in_places, in_type
#define IN_W                                                                \
    const void *in, const MPI_Aint in_counts[], const MPI_Aint in_places[], \
        const MPI_Datatype in_types[]
#define IN_W_ in, in_counts, in_places, in_types
#define OUT void *out, MPI_Aint out_count, MPI_Datatype out_type
#define OUT_ out, out_count, out_type
#define OUT_V \
    void *out, const MPI_Aint out_counts[], const MPI_Aint out_places[], MPI_Datatype out_type
#define OUT_V_ out, out_counts, out_places, out_type
#define OUT_W                                                            \
    void *out, const MPI_Aint out_counts[], const MPI_Aint out_places[], \
        const MPI_Datatype out_types[]
#define OUT_W_ out, out_counts, out_places, out_types
#define TERMS const void *in, void *out, MPI_Aint count, MPI_Datatype type, MPI_Op op
#define TERMS_ in, out, count, type, op

#define LIST_V(side) \
    (methane_block_arguments) { side, side##_counts, side##_places, side##_type, NULL }
#define LIST_W(side)                                                        \
    (methane_block_arguments) {                                             \
        side, side##_counts, side##_places, MPI_DATATYPE_NULL, side##_types \
    }

static inline void plan_barrier(methane_plan* plan) {}

static inline void plan_bcast(OUT, int root, methane_plan* plan) {
    if (take_root(plan, root) || has_own_block(plan)) {
        methane_plan_blocks(plan, &plan->call.out, 1, OUT_);
    }
}

static inline void plan_reduce(TERMS, int root, methane_plan* plan) {
    if (take_root(plan, root)) {
        methane_plan_blocks(plan, &plan->call.out, 1, out, count, type);
    }
    if (has_own_block(plan)) {
        plan->call.in_place = in == MPI_IN_PLACE;
        methane_plan_blocks(plan, &plan->call.in, 1, in == MPI_IN_PLACE ? out : in, count, type);
    }
    methane_plan_operator(plan, type, op);
}

static inline void plan_allreduce(TERMS, methane_plan* plan) {
    methane_plan_blocks(plan, &plan->call.out, 1, out, count, type);
    if (!in_place(plan, in)) {
        methane_plan_blocks(plan, &plan->call.in, 1, in, count, type);
    }
    methane_plan_operator(plan, type, op);
}

static inline void plan_reduce_scatter_block(TERMS, methane_plan* plan) {
    plan->call.in_place = in == MPI_IN_PLACE;
    methane_plan_blocks(plan, &plan->call.in, plan->comm->local_size, in == MPI_IN_PLACE ? out : in,
                        count, type);
    methane_plan_blocks(plan, &plan->call.out, 1, out, count, type);
    methane_plan_operator(plan, type, op);
}

static inline void plan_reduce_scatter(const void* in, void* out, const MPI_Aint counts[],
                                       MPI_Datatype type, MPI_Op op, methane_plan* plan) {
    int equal = 1;
    while (equal < plan->comm->local_size && counts[equal] == counts[0]) {
        ++equal;
    }
    if (equal == plan->comm->local_size) {
        plan_reduce_scatter_block(in, out, counts[0], type, op, plan);
        return;
    }
    plan->call.in_place = in == MPI_IN_PLACE;
    methane_plan_list(
        plan, &plan->call.in, plan->comm->local_size,
        (methane_block_arguments){in == MPI_IN_PLACE ? out : in, counts, NULL, type, NULL});
    methane_plan_blocks(plan, &plan->call.out, 1, out, counts[plan->comm->rank], type);
    methane_plan_operator(plan, type, op);
}

static inline void plan_allgather(IN, OUT, methane_plan* plan) {
    own_block(plan, &plan->call.in, IN_);
    methane_plan_blocks(plan, &plan->call.out, peers(plan), OUT_);
}

static inline void plan_allgatherv(IN, OUT_V, methane_plan* plan) {
    own_block(plan, &plan->call.in, IN_);
    methane_plan_list(plan, &plan->call.out, peers(plan), LIST_V(out));
}

static inline void plan_alltoall(IN, OUT, methane_plan* plan) {
    methane_plan_blocks(plan, &plan->call.out, peers(plan), OUT_);
    if (!in_place(plan, in)) {
        methane_plan_blocks(plan, &plan->call.in, peers(plan), IN_);
    }
}

static inline void plan_alltoallv(IN_V, OUT_V, methane_plan* plan) {
    methane_plan_list(plan, &plan->call.out, peers(plan), LIST_V(out));
    if (!in_place(plan, in)) {
        methane_plan_list(plan, &plan->call.in, peers(plan), LIST_V(in));
    }
}

static inline void plan_alltoallw(IN_W, OUT_W, methane_plan* plan) {
    methane_plan_list(plan, &plan->call.out, peers(plan), LIST_W(out));
    if (!in_place(plan, in)) {
        methane_plan_list(plan, &plan->call.in, peers(plan), LIST_W(in));
    }
}

static inline void plan_gather(IN, OUT, int root, methane_plan* plan) {
    if (take_root(plan, root)) {
        methane_plan_blocks(plan, &plan->call.out, peers(plan), OUT_);
    }
    own_block(plan, &plan->call.in, IN_);
}

static inline void plan_gatherv(IN, OUT_V, int root, methane_plan* plan) {
    if (take_root(plan, root)) {
        methane_plan_list(plan, &plan->call.out, peers(plan), LIST_V(out));
    }
    own_block(plan, &plan->call.in, IN_);
}

static inline void plan_scatter(IN, OUT, int root, methane_plan* plan) {
    if (take_root(plan, root)) {
        methane_plan_blocks(plan, &plan->call.in, peers(plan), IN_);
    }
    own_block(plan, &plan->call.out, OUT_);
}

static inline void plan_scatterv(IN_V, OUT, int root, methane_plan* plan) {
    if (take_root(plan, root)) {
        methane_plan_list(plan, &plan->call.in, peers(plan), LIST_V(in));
    }
    own_block(plan, &plan->call.out, OUT_);
}

/* Finds the neighbours, and plans the one block that goes to all of them. */
static inline void same_to_neighbors(methane_plan* plan, IN) {
    methane_plan_neighbors(plan);
    if (plan->call.in.count != 0) {
        methane_plan_buffer(plan, IN_, &plan->call.in.whole);
    }
}

static inline void plan_neighbor_allgather(IN, OUT, methane_plan* plan) {
    same_to_neighbors(plan, IN_);
    methane_plan_blocks(plan, &plan->call.out, plan->call.out.count, OUT_);
}

static inline void plan_neighbor_allgatherv(IN, OUT_V, methane_plan* plan) {
    same_to_neighbors(plan, IN_);
    methane_plan_list(plan, &plan->call.out, plan->call.out.count, LIST_V(out));
}

static inline void plan_neighbor_alltoall(IN, OUT, methane_plan* plan) {
    methane_plan_neighbors(plan);
    methane_plan_blocks(plan, &plan->call.in, plan->call.in.count, IN_);
    methane_plan_blocks(plan, &plan->call.out, plan->call.out.count, OUT_);
}

static inline void plan_neighbor_alltoallv(IN_V, OUT_V, methane_plan* plan) {
    methane_plan_neighbors(plan);
    methane_plan_list(plan, &plan->call.in, plan->call.in.count, LIST_V(in));
    methane_plan_list(plan, &plan->call.out, plan->call.out.count, LIST_V(out));
}

static inline void plan_neighbor_alltoallw(IN_W, OUT_W, methane_plan* plan) {
    methane_plan_neighbors(plan);
    methane_plan_list(plan, &plan->call.in, plan->call.in.count, LIST_W(in));
    methane_plan_list(plan, &plan->call.out, plan->call.out.count, LIST_W(out));
}

/* Whether the user has named one of MPICH's algorithms, or a file that chooses among them. A scan
 * has no variable for intercommunicators. */
#define NAMED(NAME, SIDE) \
    (MPIR_CVAR_##NAME##_##SIDE##_ALGORITHM != MPIR_CVAR_##NAME##_##SIDE##_ALGORITHM_auto)
#define LEFT_TO_MPICH(NAME, INTER)                                                   \
    unlikely(*MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE != '\0' ||                   \
             (NAMED(NAME, INTRA) && comm->comm_kind == MPIR_COMM_KIND__INTRACOMM) || \
             (NAMED(NAME, INTER) && comm->comm_kind == MPIR_COMM_KIND__INTERCOMM))

#define LIST(...) __VA_ARGS__
#define PLAN(NAME, planner, arguments)               \
    methane_plan plan;                               \
    methane_plan_begin(&plan, METHANE_##NAME, comm); \
    planner(LIST arguments& plan)

/* The two lists are in brackets, and end with a comma unless they are empty. */
#define BLOCKING(NAME, Name, INTER, planner, parameters, arguments)                 \
    int MPID_##Name(LIST parameters MPIR_Comm* comm, MPIR_Errflag_t* failure) {     \
        if (LEFT_TO_MPICH(NAME, INTER)) {                                           \
            const int mpi_errno = MPIR_##Name##_impl(LIST arguments comm, failure); \
            return MPID_Coll_outcome(mpi_errno, *failure);                          \
        }                                                                           \
        PLAN(NAME, planner, arguments);                                             \
        return methane_adi_run_plan(&plan, failure);                                \
    }

#define WITH_REQUESTS(NAME, Name, Iname, INTER, planner, parameters, arguments) \
    int MPID_##Iname(LIST parameters MPIR_Comm* comm, MPIR_Request** request) { \
        if (LEFT_TO_MPICH(I##NAME, INTER)) {                                    \
            return MPIR_##Iname##_impl(LIST arguments comm, request);           \
        }                                                                       \
        PLAN(NAME, planner, arguments);                                         \
        return methane_adi_request_for_plan(&plan, false, request);             \
    }                                                                           \
    int MPID_##Name##_init(LIST parameters MPIR_Comm* comm, MPIR_Info* info,    \
                           MPIR_Request** request) {                            \
        if (LEFT_TO_MPICH(I##NAME, INTER)) {                                    \
            return MPIR_##Name##_init_impl(LIST arguments comm, info, request); \
        }                                                                       \
        PLAN(NAME, planner, arguments);                                         \
        return methane_adi_request_for_plan(&plan, true, request);              \
    }

#define COLLECTIVE(NAME, Name, Iname, INTER, planner, parameters, arguments) \
    BLOCKING(NAME, Name, INTER, planner, parameters, arguments)              \
    WITH_REQUESTS(NAME, Name, Iname, INTER, planner, parameters, arguments)

/* These are never a stage of another collective. */
#define NEIGHBORHOOD(NAME, Name, Iname, planner, parameters, arguments)       \
    int MPID_##Name(LIST parameters MPIR_Comm* comm) {                        \
        if (LEFT_TO_MPICH(NAME, INTER)) {                                     \
            return MPIR_##Name##_impl(LIST arguments comm);                   \
        }                                                                     \
        PLAN(NAME, planner, arguments);                                       \
        return methane_adi_run_plan(&plan, &(MPIR_Errflag_t){MPIR_ERR_NONE}); \
    }                                                                         \
    WITH_REQUESTS(NAME, Name, Iname, INTER, planner, parameters, arguments)

COLLECTIVE(BARRIER, Barrier, Ibarrier, INTER, plan_barrier, (), ())
COLLECTIVE(BCAST, Bcast, Ibcast, INTER, plan_bcast, (OUT, int root, ), (OUT_, root, ))
COLLECTIVE(REDUCE, Reduce, Ireduce, INTER, plan_reduce, (TERMS, int root, ), (TERMS_, root, ))
COLLECTIVE(ALLREDUCE, Allreduce, Iallreduce, INTER, plan_allreduce, (TERMS, ), (TERMS_, ))
COLLECTIVE(SCAN, Scan, Iscan, INTRA, plan_allreduce, (TERMS, ), (TERMS_, ))
COLLECTIVE(EXSCAN, Exscan, Iexscan, INTRA, plan_allreduce, (TERMS, ), (TERMS_, ))
COLLECTIVE(REDUCE_SCATTER_BLOCK, Reduce_scatter_block, Ireduce_scatter_block, INTER,
           plan_reduce_scatter_block, (TERMS, ), (TERMS_, ))
COLLECTIVE(REDUCE_SCATTER, Reduce_scatter, Ireduce_scatter, INTER, plan_reduce_scatter,
           (const void* in, void* out, const MPI_Aint counts[], MPI_Datatype type, MPI_Op op, ),
           (in, out, counts, type, op, ))
COLLECTIVE(ALLGATHER, Allgather, Iallgather, INTER, plan_allgather, (IN, OUT, ), (IN_, OUT_, ))
COLLECTIVE(ALLGATHERV, Allgatherv, Iallgatherv, INTER, plan_allgatherv, (IN, OUT_V, ),
           (IN_, OUT_V_, ))
COLLECTIVE(ALLTOALL, Alltoall, Ialltoall, INTER, plan_alltoall, (IN, OUT, ), (IN_, OUT_, ))
COLLECTIVE(ALLTOALLV, Alltoallv, Ialltoallv, INTER, plan_alltoallv, (IN_V, OUT_V, ),
           (IN_V_, OUT_V_, ))
COLLECTIVE(ALLTOALLW, Alltoallw, Ialltoallw, INTER, plan_alltoallw, (IN_W, OUT_W, ),
           (IN_W_, OUT_W_, ))
COLLECTIVE(GATHER, Gather, Igather, INTER, plan_gather, (IN, OUT, int root, ), (IN_, OUT_, root, ))
COLLECTIVE(GATHERV, Gatherv, Igatherv, INTER, plan_gatherv, (IN, OUT_V, int root, ),
           (IN_, OUT_V_, root, ))
COLLECTIVE(SCATTER, Scatter, Iscatter, INTER, plan_scatter, (IN, OUT, int root, ),
           (IN_, OUT_, root, ))
COLLECTIVE(SCATTERV, Scatterv, Iscatterv, INTER, plan_scatterv, (IN_V, OUT, int root, ),
           (IN_V_, OUT_, root, ))
NEIGHBORHOOD(NEIGHBOR_ALLGATHER, Neighbor_allgather, Ineighbor_allgather, plan_neighbor_allgather,
             (IN, OUT, ), (IN_, OUT_, ))
NEIGHBORHOOD(NEIGHBOR_ALLGATHERV, Neighbor_allgatherv, Ineighbor_allgatherv,
             plan_neighbor_allgatherv, (IN, OUT_V, ), (IN_, OUT_V_, ))
NEIGHBORHOOD(NEIGHBOR_ALLTOALL, Neighbor_alltoall, Ineighbor_alltoall, plan_neighbor_alltoall,
             (IN, OUT, ), (IN_, OUT_, ))
NEIGHBORHOOD(NEIGHBOR_ALLTOALLV, Neighbor_alltoallv, Ineighbor_alltoallv, plan_neighbor_alltoallv,
             (IN_V, OUT_V, ), (IN_V_, OUT_V_, ))
NEIGHBORHOOD(NEIGHBOR_ALLTOALLW, Neighbor_alltoallw, Ineighbor_alltoallw, plan_neighbor_alltoallw,
             (IN_W, OUT_W, ), (IN_W_, OUT_W_, ))
