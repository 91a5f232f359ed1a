/* The eight Test and Wait calls and the MPI_Request_get_status ones, behind the bindings' checks.
 * Where a function takes a `request`, the binding has already looked its handle up. */
#pragma once

#include "mpidimpl.h"

int methane_adi_get_status(MPIR_Request* request, int* done, MPI_Status* status);
int methane_adi_get_status_all(int count, const MPI_Request handles[], int* done,
                               MPI_Status statuses[]);
int methane_adi_get_status_any(int count, const MPI_Request handles[], int* index, int* done,
                               MPI_Status* status);
int methane_adi_get_status_some(int count, const MPI_Request handles[], int* completed,
                                int indices[], MPI_Status statuses[]);

/* MPIX_Request_is_complete, which makes no progress. */
bool methane_adi_is_complete(MPI_Request handle);

int methane_adi_test(MPI_Request* handle, MPIR_Request* request, int* done, MPI_Status* status);
int methane_adi_testall(int count, MPI_Request handles[], int* done, MPI_Status statuses[]);
int methane_adi_testany(int count, MPI_Request handles[], int* index, int* done,
                        MPI_Status* status);
int methane_adi_testsome(int count, MPI_Request handles[], int* completed, int indices[],
                         MPI_Status statuses[]);

int methane_adi_wait(MPI_Request* handle, MPIR_Request* request, MPI_Status* status);
int methane_adi_waitall(int count, MPI_Request handles[], MPI_Status statuses[]);
int methane_adi_waitany(int count, MPI_Request handles[], int* index, MPI_Status* status);
int methane_adi_waitsome(int count, MPI_Request handles[], int* completed, int indices[],
                         MPI_Status statuses[]);
