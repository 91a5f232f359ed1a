/* The header by which MPICH's shared device code, such as its schedule engine, finds the device. */
#ifndef METHANE_MPIDIMPL_H
#define METHANE_MPIDIMPL_H

#include "mpiimpl.h"

#endif
