! The last of three ranks dies, and the others make every call of recovery.
program recovery
    USE_BINDING
    implicit none
    HANDLE(MPI_Comm) :: comm, shrunken
    HANDLE(MPI_Group) :: group
    HANDLE(MPI_Request) :: request
    integer, asynchronous :: flag
    integer :: rank, count, error
    logical :: revoked

    call MPI_Init(error)
    comm = MPI_COMM_WORLD
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, error)
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Irecv(count, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, comm, request, error)
    flag = not(2**rank)
    call MPIX_Comm_agree(comm, flag, error)
    call check_equal([flag], [not(7)], 'the flags of all')
    if (rank == 2) call kill(getpid(), 9)

    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check_class(error, MPIX_ERR_PROC_FAILED_PENDING, 'a wildcard receive')
    flag = not(2**rank)
    call MPIX_Comm_agree(comm, flag, error)
    call check_class(error, MPIX_ERR_PROC_FAILED, 'an agreement')
    call check_equal([flag], [not(3)], 'the flags of the survivors')
    call MPIX_Comm_get_failed(comm, group, error)
    call check_one_member('the failed ranks')
    call MPIX_Comm_ack_failed(comm, 5, count, error)
    call check_equal([count], [1], 'the acknowledged count')
    call MPIX_Comm_failure_ack(comm, error)
    call MPIX_Comm_failure_get_acked(comm, group, error)
    call check_one_member('the acknowledged ranks')

    call MPIX_Comm_revoke(comm, error)
    call MPIX_Comm_is_revoked(comm, revoked, error)
    call check(revoked, 'is_revoked')
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check_class(error, MPIX_ERR_REVOKED, 'a revoked receive')
    flag = 12 + rank
    call MPIX_Comm_iagree(comm, flag, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check_equal([error, flag], [MPI_SUCCESS, 12], 'iagree')
    call MPIX_Comm_shrink(comm, shrunken, error)
    call MPIX_Comm_ishrink(shrunken, comm, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Allreduce(1, count, 1, MPI_INTEGER, MPI_SUM, comm, error)
    call check_equal([error, count], [MPI_SUCCESS, 2], 'the shrunken communicator')
    call MPI_Finalize(error)
    print '(a)', 'survived'

contains

#include "../support/check.inc"

subroutine check_one_member(what)
    character(*), intent(in) :: what
    call MPI_Group_size(group, count, error)
    call check_equal([count], [1], what)
    call MPI_Group_free(group, error)
end subroutine

end program
