/* Describes a datatype to the core's windows, which follow it without MPICH. */
#ifndef METHANE_ADI_LAYOUT_H
#define METHANE_ADI_LAYOUT_H

#include "mpidimpl.h"
#include "win/api.h"

/* A datatype's layout is worked out at its first use, and goes with the datatype. */
int methane_adi_lay_out(const void* base, MPI_Aint count, MPI_Datatype type, methane_data* data);

#endif
