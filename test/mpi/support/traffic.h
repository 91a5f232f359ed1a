// Seeded random traffic between all ranks of a communicator.
#ifndef METHANE_TEST_MPI_SUPPORT_TRAFFIC_H_
#define METHANE_TEST_MPI_SUPPORT_TRAFFIC_H_

#include "check.h"

// Mixes sizes, layouts, send modes and wildcards, and checks the data and the order of matching.
// Collective, with the same seed on all ranks. An intercommunicator will do.
void random_traffic(MPI_Comm comm, long seed, int rounds);

#endif  // METHANE_TEST_MPI_SUPPORT_TRAFFIC_H_
