# shellcheck shell=bash
# The part of maint/edit-mpich that mends faults of MPICH 4.0.2's own, which any device would show.
# The MPID_ functions that it calls are in src/adi/mends.c and src/adi/collective.c.

coll=src/mpi/coll
schedules=src/mpid/common/sched/mpidu_sched.c

# A collective that has failed must say so. Allreduce, and whatever waits for a nonblocking
# collective, would return a wrong result as a success.
for algorithm in smp recursive_doubling reduce_scatter_allgather; do
    edit $coll/allreduce/allreduce_intra_$algorithm.c '^    return mpi_errno;' \
        'int MPID_Coll_outcome(int, int, int);\
        return MPID_Coll_outcome(mpi_errno_ret, mpi_errno, *errflag);'
done
edit $coll/helper_fns.c '^    MPIR_TAG_CLEAR_ERROR_BITS(request_ptr->status.MPI_TAG);' \
    '& if (request_ptr->kind == MPIR_REQUEST_KIND__COLL) mpi_errno = request_ptr->status.MPI_ERROR;'
edit $schedules 'MPIR_Process_status(&e->u.recv.rreq->status, .*;' \
    '& if (e->u.recv.rreq->status.MPI_ERROR \&\& !s->req->u.nbc.errflag)\
    s->req->u.nbc.errflag = MPIR_ERR_OTHER;'
edit src/mpi/comm/comm_impl.c '^        MPIR_Comm_create_group_impl(MPIR_Process.comm_world, .*;' \
    'mpi_errno = & MPIR_ERR_CHECK(mpi_errno);'
# Others would return with transfers still under way, or with the wrong class of error.
edit $coll/helper_fns.c 'mpi_errno = MPIR_Waitall(' \
    'int MPID_Coll_waitall(int, MPI_Request *, MPI_Status *); mpi_errno = MPID_Coll_waitall('
for file in exscan/exscan_intra_recursive_doubling bcast/bcast_inter_remote_send_local_bcast \
    allgatherv/allgatherv_inter_remote_gather_local_bcast; do
    edit $coll/$file.c 'MPI_ERR_OTHER, "\*\*coll_fail");' '*errflag, "**coll_fail");'
done

# Nor may it hang. MPI_Comm_idup gives up only if all ranks own a mask with no id in it.
edit src/mpi/comm/contextid.c '^    if (st->own_eager_mask) {' \
    'if (((struct MPIDU_Sched *) st->s)->req->u.nbc.errflag) {\
    memset(st->local_mask, 0, sizeof st->local_mask); st->local_mask[ALL_OWN_MASK_FLAG] = 1; } &'
# A rank in a scatter's tree that has received nothing would send nothing on.
edit $coll/scatter/scatter_intra_binomial.c 'curr_cnt - nbytes \* mask' 'MPL_MAX(&, 0)'
edit $coll/iscatter/iscatter_intra_sched_binomial.c 'ss->curr_count - ss->nbytes \* mask' \
    'MPL_MAX(&, 0)'
edit $coll/bcast/bcast_utils.c '^                    curr_size = 0;' \
    'curr_size = MPL_MIN(recv_size, scatter_size * mask);'
# Joining two stacks of errors can tie them into a loop. The first has the cause.
edit src/mpi/errhan/errutil.c '^    CombineSpecificCodes(error1_code, .*;' ''

# A persistent collective would start with the counts that its last run left, let go of its datatype
# each time, and gather what the buffer held when it was made.
edit $schedules 'void \*p = MPL_malloc(size, MPL_MEM_OTHER);' \
    'void *MPID_Sched_block(MPI_Aint, void **), *state, *p = MPID_Sched_block(size, \&state);'
edit $schedules '^    return p;' 'return state;'
edit $schedules '^    s->idx = 0;' \
    '& void MPID_Sched_rewind(UT_array *); MPID_Sched_rewind(s->buffers);' '^int MPIDU_Sched_reset'
edit $coll/iallgather/iallgather_intra_sched_recursive_doubling.c \
    'MPIR_Datatype_get_ptr(recvtype, recv_dtp);' ''
edit $coll/igather/igather_intra_sched_binomial.c '^#include "mpiimpl.h"' \
    '&\n#define MPIR_Localcopy(...) MPIR_Sched_copy(__VA_ARGS__, s)'

# MPI_Isendrecv would drop its status and its errors, send to MPI_PROC_NULL, and free its datatype.
edit $schedules '^                        if (s->req->status.MPI_ERROR) {' \
    'if (!s->req->status.MPI_ERROR \&\& e->type == MPIDU_SCHED_ENTRY_PT2PT_RECV)\
    s->req->status = e->u.recv.rreq->status;\
    else if (!s->req->status.MPI_ERROR)\
    s->req->status.MPI_ERROR = e->u.send.sreq->status.MPI_ERROR; &'
edit $schedules 'ret_errno = MPID_Isend(' 'r->status.MPI_ERROR = &'
edit $schedules 'ret_errno = MPID_Irecv(' \
    'int MPID_Sched_irecv(MPIR_Request *, void *, MPI_Aint, MPI_Datatype, int, int, MPIR_Comm *,\
    int, MPIR_Request **); ret_errno = MPID_Sched_irecv(r,'
edit src/mpi/pt2pt/sendrecv.c 'if (unlikely(source == MPI_PROC_NULL)) {' \
    'if (source == MPI_PROC_NULL \&\& dest == source) {\
    *p_req = MPIR_Request_create_null_recv(); goto fn_exit; } else if (0) {' '^int MPIR_Isendrecv'
edit $schedules '^ \{24\}MPIR_Datatype_release_if_not_builtin(e->u.send.datatype);' ''
# MPI_Isendrecv_replace would read its packed copy as if it had the gaps of the datatype.
edit src/mpi/pt2pt/sendrecv.c 'mpi_errno = MPIR_Sched_pt2pt_send(tmpbuf, count, datatype,' \
    'MPI_Aint packed; MPIR_Pack_size(count, datatype, \&packed);\
    mpi_errno = MPIR_Sched_pt2pt_send(tmpbuf, packed, MPI_PACKED,'

# MPI_Testall would fail on the requests that are new in MPI 4.0, and MPI_Request_get_status would
# give nothing for them.
parts='case MPIR_REQUEST_KIND__PART_SEND: case MPIR_REQUEST_KIND__PART_RECV:'
edit src/mpi/request/mpir_request.c 'case MPIR_REQUEST_KIND__SEND:' \
    "case MPIR_REQUEST_KIND__PREQUEST_COLL: if (request_ptr->u.persist_coll.real_request)\\
    request_ptr = request_ptr->u.persist_coll.real_request; $parts &" '^int MPIR_Request_get_error'
edit src/mpi/request/request_impl.c 'case MPIR_REQUEST_KIND__RECV:' \
    "case MPIR_REQUEST_KIND__COLL: $parts &" '^int MPIR_Request_get_status_impl'

# A buffered send would cut its count down to an int.
for file in bsend ibsend; do
    edit src/binding/c/pt2pt/$file.c 'mpi_errno = MPIR_Bsend_isend(' \
        'int MPID_Bsend_check(MPI_Aint); if (!(mpi_errno = MPID_Bsend_check(count))) &'
done

# The algorithms for long collectives count bytes and elements in ints.
with_arrays=(allreduce/allreduce_intra_reduce_scatter_allgather
    iallreduce/iallreduce_intra_sched_reduce_scatter_allgather
    reduce/reduce_intra_reduce_scatter_gather ireduce/ireduce_intra_sched_reduce_scatter_gather
    reduce_scatter/reduce_scatter_intra_pairwise
    reduce_scatter_block/reduce_scatter_block_intra_pairwise)
with_state=(ireduce_scatter/ireduce_scatter_intra_sched_pairwise
    ireduce_scatter_block/ireduce_scatter_block_intra_sched_pairwise)
for file in "${with_arrays[@]}" "${with_state[@]}" scatter/scatter_intra_binomial \
    iscatter/iscatter_intra_sched_binomial bcast/bcast_utils ibcast/ibcast_utils \
    ibcast/ibcast_intra_sched_scatter_{ring,recursive_doubling}_allgather \
    allgatherv/allgatherv_intra_ring iallgatherv/iallgatherv_intra_sched_ring \
    alltoallv/alltoallv_inter_pairwise_exchange alltoallw/alltoallw_inter_pairwise_exchange \
    ialltoallv/ialltoallv_inter_sched_pairwise_exchange \
    ialltoallw/ialltoallw_inter_sched_pairwise_exchange ialltoall/ialltoall_intra_sched_inplace; do
    edit "$coll/$file.c" '^\( \{4,16\}\)int ' '\1MPI_Aint'
done
for file in "${with_arrays[@]}"; do
    edit "$coll/$file.c" 'int \*, \(.*\)sizeof(int)' 'MPI_Aint *, \1sizeof(MPI_Aint)'
done
for file in "${with_state[@]}"; do
    edit "$coll/$file.c" 'sizeof(int)' 'sizeof(MPI_Aint)'
done
for file in ibcast_utils.c ibcast.h; do
    edit $coll/ibcast/$file 'comm_ptr, int nbytes,' 'comm_ptr, MPI_Aint nbytes,'
done
edit $coll/igather/igather_intra_sched_binomial.c 'int tmp_buf_size,' 'MPI_Aint tmp_buf_size,'

# A collective that has failed would keep its request, and with it the communicator, or its counts.
edit $coll/helper_fns.c '^  fn_exit:' \
    'if (mpi_errno \&\& request_ptr->kind == MPIR_REQUEST_KIND__COLL) MPIR_Request_free(request_ptr); &' \
    '^int MPIC_Wait('
for file in {,neighbor_}{allgatherv,alltoallv,alltoallw} gatherv scatterv reduce_scatter; do
    edit "src/binding/c/coll/$file.c" '^    if (mpi_errno) {' '& MPL_free(tmp_array);'
done
