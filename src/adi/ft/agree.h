/* The collectives of recovery, which survive any failure and a revocation. */
#pragma once

#include "mpidimpl.h"

int methane_adi_agree(MPIR_Comm* comm, int* flag);
int methane_adi_iagree(MPIR_Comm* comm, int* flag, MPI_Request* request);

/* Gives null if a whole group of an intercommunicator has failed. */
int methane_adi_shrink(MPIR_Comm* comm, MPIR_Comm** shrunken);
int methane_adi_ishrink(MPIR_Comm* comm, MPI_Comm* shrunken, MPI_Request* request);
