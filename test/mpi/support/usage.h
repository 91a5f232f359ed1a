// What this process holds of the system's resources.
#ifndef METHANE_TEST_MPI_SUPPORT_USAGE_H_
#define METHANE_TEST_MPI_SUPPORT_USAGE_H_

typedef struct {
    int descriptors;
    int mappings;
    double mapped_mib;
    double resident_mib;
} Usage;

Usage usage(void);

#endif  // METHANE_TEST_MPI_SUPPORT_USAGE_H_
