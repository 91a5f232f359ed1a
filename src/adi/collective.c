#include "mpidimpl.h"
int MPID_Barrier(MPIR_Comm* comm, MPIR_Errflag_t* failure) {
    return MPIR_Barrier_impl(comm, failure);
}
int MPID_Bcast(void* data, MPI_Aint count, MPI_Datatype type, int root, MPIR_Comm* comm,
               MPIR_Errflag_t* failure) {
    return MPIR_Bcast_impl(data, count, type, root, comm, failure);
}
int MPID_Reduce(const void* in, void* out, MPI_Aint count, MPI_Datatype type, MPI_Op op, int root,
                MPIR_Comm* comm, MPIR_Errflag_t* failure) {
    return MPIR_Reduce_impl(in, out, count, type, op, root, comm, failure);
}
int MPID_Allreduce(const void* in, void* out, MPI_Aint count, MPI_Datatype type, MPI_Op op,
                   MPIR_Comm* comm, MPIR_Errflag_t* failure) {
    return MPIR_Allreduce_impl(in, out, count, type, op, comm, failure);
}
int MPID_Allgather(const void* in, MPI_Aint in_count, MPI_Datatype in_type, void* out,
                   MPI_Aint out_count, MPI_Datatype out_type, MPIR_Comm* comm,
                   MPIR_Errflag_t* failure) {
    return MPIR_Allgather_impl(in, in_count, in_type, out, out_count, out_type, comm, failure);
}
int MPID_Alltoall(const void* in, MPI_Aint in_count, MPI_Datatype in_type, void* out,
                  MPI_Aint out_count, MPI_Datatype out_type, MPIR_Comm* comm,
                  MPIR_Errflag_t* failure) {
    return MPIR_Alltoall_impl(in, in_count, in_type, out, out_count, out_type, comm, failure);
}
