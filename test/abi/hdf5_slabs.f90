! Each rank writes some columns of a matrix, and reads back some rows, with collective I/O.
program slabs
    use hdf5
    use mpi
    implicit none
    integer, parameter :: side = 1024
    integer(hsize_t), parameter :: whole(2) = side
    integer(hsize_t) :: first, share
    integer(hid_t) :: access, transfer, file, in_file, in_memory, matrix
    integer, allocatable :: expected(:, :), rows(:, :)
    integer :: rank, ranks, i, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    share = side / ranks
    first = rank * share
    allocate(expected(side, side), rows(share, side))
    do i = 0, side * side - 1
        expected(mod(i, side) + 1, i / side + 1) = i
    end do

    call h5open_f(error)
    call h5pcreate_f(H5P_FILE_ACCESS_F, access, error)
    call h5pset_fapl_mpio_f(access, MPI_COMM_WORLD, MPI_INFO_NULL, error)
    call h5pcreate_f(H5P_DATASET_XFER_F, transfer, error)
    call h5pset_dxpl_mpio_f(transfer, H5FD_MPIO_COLLECTIVE_F, error)
    call h5screate_simple_f(2, whole, in_file, error)

    call h5fcreate_f('slabs.h5', H5F_ACC_TRUNC_F, file, error, access_prp=access)
    call h5dcreate_f(file, 'matrix', H5T_NATIVE_INTEGER, in_file, matrix, error)
    call choose([0_hsize_t, first], [whole(1), share])
    call h5dwrite_f(matrix, H5T_NATIVE_INTEGER, expected(:, first + 1:first + share), whole, &
                    error, in_memory, in_file, transfer)
    call close_file()

    call h5fopen_f('slabs.h5', H5F_ACC_RDONLY_F, file, error, access_prp=access)
    call h5dopen_f(file, 'matrix', matrix, error)
    call choose([first, 0_hsize_t], [share, whole(2)])
    rows = -1
    call h5dread_f(matrix, H5T_NATIVE_INTEGER, rows, whole, error, in_memory, in_file, transfer)
    call close_file()
    if (any(rows /= expected(first + 1:first + share, :))) error stop 'wrong rows'

    call h5close_f(error)
    call MPI_Finalize(error)
    if (rank == 0) print '(a)', 'the columns written came back as rows'

contains

    subroutine choose(start, extent)
        integer(hsize_t), intent(in) :: start(2), extent(2)
        call h5sselect_hyperslab_f(in_file, H5S_SELECT_SET_F, start, extent, error)
        call h5screate_simple_f(2, extent, in_memory, error)
    end subroutine

    subroutine close_file()
        if (error /= 0) error stop 'the transfer failed'
        call h5sclose_f(in_memory, error)
        call h5dclose_f(matrix, error)
        call h5fclose_f(file, error)
    end subroutine
end program
