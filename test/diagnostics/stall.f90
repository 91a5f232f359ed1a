! A receive that nothing matches, through the bindings with the most layers.
program stall
    use mpi_f08
    integer :: word
    call MPI_Init()
    call MPI_Recv(word, 1, MPI_INTEGER, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
end program
