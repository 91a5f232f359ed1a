! As sum.c. MPI_IN_PLACE is an address in a common block, which program and library must share.
program sum_ranks
    use mpi
    implicit none
    integer :: rank, total, length, error
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    total = rank
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Get_library_version(version, length, error)
    if (rank == 0 .and. index(version, 'methane:') > 0) print '(a, i0, a)', 'sum ', total, ' on Methane'
    call MPI_Finalize(error)
end program
