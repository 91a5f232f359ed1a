/* The device's MPI_T performance variables. */
#ifndef METHANE_ADI_COUNTERS_H
#define METHANE_ADI_COUNTERS_H

void methane_adi_register_counters(void);

#endif
