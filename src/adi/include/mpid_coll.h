/* Collectives. Each takes the parameters of MPICH's own, which it calls if the user asks for that.
 */
#pragma once

#define METHANE_DECLARE_COLLECTIVE(Name, Iname)   \
    __typeof__(MPIR_##Name##_impl) MPID_##Name;   \
    __typeof__(MPIR_##Iname##_impl) MPID_##Iname; \
    __typeof__(MPIR_##Name##_init_impl) MPID_##Name##_init

METHANE_DECLARE_COLLECTIVE(Allgather, Iallgather);
METHANE_DECLARE_COLLECTIVE(Allgatherv, Iallgatherv);
METHANE_DECLARE_COLLECTIVE(Allreduce, Iallreduce);
METHANE_DECLARE_COLLECTIVE(Alltoall, Ialltoall);
METHANE_DECLARE_COLLECTIVE(Alltoallv, Ialltoallv);
METHANE_DECLARE_COLLECTIVE(Alltoallw, Ialltoallw);
METHANE_DECLARE_COLLECTIVE(Barrier, Ibarrier);
METHANE_DECLARE_COLLECTIVE(Bcast, Ibcast);
METHANE_DECLARE_COLLECTIVE(Exscan, Iexscan);
METHANE_DECLARE_COLLECTIVE(Gather, Igather);
METHANE_DECLARE_COLLECTIVE(Gatherv, Igatherv);
METHANE_DECLARE_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather);
METHANE_DECLARE_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv);
METHANE_DECLARE_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall);
METHANE_DECLARE_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv);
METHANE_DECLARE_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw);
METHANE_DECLARE_COLLECTIVE(Reduce, Ireduce);
METHANE_DECLARE_COLLECTIVE(Reduce_scatter, Ireduce_scatter);
METHANE_DECLARE_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block);
METHANE_DECLARE_COLLECTIVE(Scan, Iscan);
METHANE_DECLARE_COLLECTIVE(Scatter, Iscatter);
METHANE_DECLARE_COLLECTIVE(Scatterv, Iscatterv);
