// Preloaded into methane-check, it gives one rank the fault that FAULT names. FAULTY_RANK is that
// rank, and 1 by default.
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Of the sizes that the step "short" sends, this one is neither the first nor the last.
enum { SHORT_SIZE = 4097 };

static bool has(const char* fault) {
    const char* given = getenv("FAULT");
    const char* faulty = getenv("FAULTY_RANK");
    const char* rank = getenv("PMI_RANK");
    return given != NULL && rank != NULL && strcmp(given, fault) == 0 &&
           strcmp(rank, faulty != NULL ? faulty : "1") == 0;
}

// With one bit of the last byte changed. The copies are kept, since their sends may be pending.
static const void* outgoing(const void* data, MPI_Count size, const char* fault) {
    static unsigned char* copy;
    if (size == 0 || !has(fault) || (copy = malloc(size)) == NULL) {
        return data;
    }
    memcpy(copy, data, size);
    copy[size - 1] ^= 0x10;
    return copy;
}

int MPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
    while (has("no-start")) {
        pause();
    }
    return PMPI_Init_thread(count, arguments, required, provided);
}

int MPI_Send_c(const void* data, MPI_Count size, MPI_Datatype type, int to, int tag,
               MPI_Comm comm) {
    if (size == SHORT_SIZE) {
        while (has("hang")) {
            pause();
        }
        if (has("crash")) {
            raise(SIGKILL);
        }
        size -= has("truncate");
    }
    return PMPI_Send_c(outgoing(data, size, "flip"), size, type, to, tag, comm);
}

static struct {
    const void* data;
    MPI_Count size;
    int to;
    int tag;
} deferred;

int MPI_Isend_c(const void* data, MPI_Count size, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                MPI_Request* request) {
    if (size > SHORT_SIZE && has("no-progress")) {
        deferred = (typeof(deferred)){data, size, to, tag};
        *request = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }
    if (size > SHORT_SIZE && has("gaps")) {
        // The same bytes, with the second half first in memory.
        static char* swapped;
        const int half = (int)size / 2;
        swapped = malloc(size);
        memcpy(swapped + half, data, half);
        memcpy(swapped, (const char*)data + half, half);
        MPI_Type_indexed(2, (int[]){half, half}, (int[]){half, 0}, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        return PMPI_Isend_c(swapped, 1, type, to, tag, comm, request);
    }
    return PMPI_Isend_c(outgoing(data, size, "flip"), size, type, to, tag, comm, request);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
    if (deferred.size != 0) {
        PMPI_Send_c(deferred.data, deferred.size, MPI_BYTE, deferred.to, deferred.tag,
                    MPI_COMM_WORLD);
        deferred.size = 0;
    }
    return PMPI_Wait(request, status);
}

int MPI_Put(const void* data, int size, MPI_Datatype type, int target, MPI_Aint at, int target_size,
            MPI_Datatype target_type, MPI_Win window) {
    return PMPI_Put(outgoing(data, size, "flip"), size, type, target,
                    has("error") ? at + (1 << 30) : at, target_size, target_type, window);
}

int MPI_Get(void* data, int size, MPI_Datatype type, int target, MPI_Aint at, int target_size,
            MPI_Datatype target_type, MPI_Win window) {
    const int lost = has("short-get");
    return PMPI_Get(data, size - lost, type, target, at, target_size - lost, target_type, window);
}

int MPI_Accumulate(const void* data, int count, MPI_Datatype type, int target, MPI_Aint at,
                   int target_count, MPI_Datatype target_type, MPI_Op operation, MPI_Win window) {
    return PMPI_Accumulate(data, count, type, has("lost-update") ? MPI_PROC_NULL : target, at,
                           target_count, target_type, operation, window);
}

// All that this rank times seems a million times as slow.
double MPI_Wtime(void) { return PMPI_Wtime() * (has("slow") ? 1e6 : 1); }
