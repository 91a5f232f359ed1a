// Sums the ranks, and prints the result with the name of the device that worked it out.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = 0;
    int sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    if (rank == 0) {
        printf("sum %d on %s\n", sum, strstr(version, "methane:") ? "Methane" : "another device");
    }
    MPI_Finalize();
    return 0;
}
