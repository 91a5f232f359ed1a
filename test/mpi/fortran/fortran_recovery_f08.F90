! The checks of fortran_recovery.inc through the module mpi_f08.
#define USE_BINDING use mpi_f08
#define HANDLE(kind) type(kind)
#include "fortran_recovery.inc"
