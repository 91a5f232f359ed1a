/* The calls of recovery that wait for nobody: revocation, and the failed members. */
#pragma once

#include "mpidimpl.h"

int methane_adi_is_revoked(MPIR_Comm* comm, int* revoked);
int methane_adi_get_failed(MPIR_Comm* comm, MPI_Group* failed);
int methane_adi_ack_failed(MPIR_Comm* comm, int wanted, int* acknowledged);
