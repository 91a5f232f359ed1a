// Runs a rank's work in several threads.
#ifndef METHANE_TEST_MPI_SUPPORT_THREADS_H_
#define METHANE_TEST_MPI_SUPPORT_THREADS_H_

#include "check.h"

// Collective. Each thread gets a duplicate of the world to itself.
void in_threads(int count, void (*work)(int index, MPI_Comm comm));

#endif  // METHANE_TEST_MPI_SUPPORT_THREADS_H_
