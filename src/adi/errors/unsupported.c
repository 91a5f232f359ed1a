/* The calls that the device refuses, each with an error that says so. */
#include "adi/errors/errors.h"

/* MPICH declares these in every build, and libmpi_abi looks for them. */
#ifdef METHANE_WITHOUT_F90
static int no_kinds(const char* call) {
    return MPIR_Err_return_comm(NULL, call,
                                methane_adi_unsupported("without Fortran, its kinds are"));
}

#pragma weak MPI_Type_create_f90_integer = PMPI_Type_create_f90_integer
#pragma weak MPI_Type_create_f90_real = PMPI_Type_create_f90_real
#pragma weak MPI_Type_create_f90_complex = PMPI_Type_create_f90_complex

int PMPI_Type_create_f90_integer(int r, MPI_Datatype* type) { return no_kinds(__func__); }
int PMPI_Type_create_f90_real(int p, int r, MPI_Datatype* type) { return no_kinds(__func__); }
int PMPI_Type_create_f90_complex(int p, int r, MPI_Datatype* type) { return no_kinds(__func__); }
#endif
