/* The communicator operations that the device overrides. */
#ifndef METHANE_ADI_COMM_H
#define METHANE_ADI_COMM_H

#include "mpidimpl.h"

extern MPIR_Commops methane_adi_comm_functions;

#endif
