! The checks of fortran_recovery.inc through the module mpi.
#define USE_BINDING use mpi
#define HANDLE(kind) integer
#include "fortran_recovery.inc"
