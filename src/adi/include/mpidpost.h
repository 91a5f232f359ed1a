/* The functions that MPICH calls in its device.
 *
 * Nearly every MPICH file includes this, so it names nothing of the core. */
#pragma once

#include "mpid_coll.h"
#include "mpid_rma.h"

/* The life of a process. */
int MPID_Init(int required, int* provided);
int MPID_InitCompleted(void);
int MPID_Finalize(void);
int MPID_Init_async_thread(void);
int MPID_Finalize_async_thread(void);
int MPID_Get_processor_name(char* name, int capacity, int* length);
int MPID_Get_universe_size(int* size);

/* Sends. A ready send is a standard one. */
typedef int methane_adi_send(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                             MPIR_Comm* comm, int offset, MPIR_Request** request);
methane_adi_send MPID_Send, MPID_Ssend, MPID_Isend, MPID_Issend;
methane_adi_send MPID_Send_init, MPID_Ssend_init, MPID_Bsend_init;
#define MPID_Rsend MPID_Send
#define MPID_Irsend MPID_Isend
#define MPID_Rsend_init MPID_Send_init

typedef int methane_adi_collective_send(const void* data, MPI_Aint count, MPI_Datatype type,
                                        int rank, int tag, MPIR_Comm* comm, int offset,
                                        MPIR_Request** request, const MPIR_Errflag_t* failure);
methane_adi_collective_send MPID_Send_coll, MPID_Isend_coll;

/* Receives and probes. */
int MPID_Recv(void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag, MPIR_Comm* comm,
              int offset, MPI_Status* status, MPIR_Request** request);
int MPID_Irecv(void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag, MPIR_Comm* comm,
               int offset, MPIR_Request** request);
int MPID_Recv_init(void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm* comm, int offset, MPIR_Request** request);
int MPID_Probe(int rank, int tag, MPIR_Comm* comm, int offset, MPI_Status* status);
int MPID_Iprobe(int rank, int tag, MPIR_Comm* comm, int offset, int* found, MPI_Status* status);
int MPID_Mprobe(int rank, int tag, MPIR_Comm* comm, int offset, MPIR_Request** message,
                MPI_Status* status);
int MPID_Improbe(int rank, int tag, MPIR_Comm* comm, int offset, int* found, MPIR_Request** message,
                 MPI_Status* status);
int MPID_Mrecv(void* data, MPI_Aint count, MPI_Datatype type, MPIR_Request* message,
               MPI_Status* status, MPIR_Request** request);
int MPID_Imrecv(void* data, MPI_Aint count, MPI_Datatype type, MPIR_Request* message,
                MPIR_Request** request);
int MPID_Cancel_send(MPIR_Request* request);
int MPID_Cancel_recv(MPIR_Request* request);

/* Persistent and partitioned requests. The destroy hook releases what they hold. */
int MPID_Startall(int count, MPIR_Request* requests[]);
int MPID_Psend_init(const void* data, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                    int tag, MPIR_Comm* comm, MPIR_Info* info, MPIR_Request** request);
int MPID_Precv_init(void* data, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                    int tag, MPIR_Comm* comm, MPIR_Info* info, MPIR_Request** request);
int MPID_Pready_range(int low, int high, MPIR_Request* request);
int MPID_Pready_list(int count, const int partitions[], MPIR_Request* request);
int MPID_Parrived(MPIR_Request* request, int partition, int* arrived);
#define MPID_Prequest_free_hook(request) ((void)0)
#define MPID_Part_request_free_hook(request) ((void)0)

/* Progress, tests and waits. */
void MPID_Progress_start(MPID_Progress_state* state);
int MPID_Progress_wait(MPID_Progress_state* state);
int MPID_Progress_test(MPID_Progress_state* state);
int MPID_Progress_poke(void);
#define MPID_Progress_end(state) ((void)0)
int MPID_Request_complete(MPIR_Request* request);
int MPID_Test(MPIR_Request* request, int* done, MPI_Status* status);
int MPID_Testall(int count, MPIR_Request* requests[], int* done, MPI_Status statuses[], int traits);
int MPID_Testany(int count, MPIR_Request* requests[], int* index, int* done, MPI_Status* status);
int MPID_Testsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]);
int MPID_Wait(MPIR_Request* request, MPI_Status* status);
int MPID_Waitall(int count, MPIR_Request* requests[], MPI_Status statuses[], int traits);
int MPID_Waitany(int count, MPIR_Request* requests[], int* index, MPI_Status* status);
int MPID_Waitsome(int count, MPIR_Request* requests[], int* completed, int indices[],
                  MPI_Status statuses[]);

/* Communicators. */
int MPID_Comm_commit_pre_hook(MPIR_Comm* comm);
int MPID_Comm_commit_post_hook(MPIR_Comm* comm);
int MPID_Comm_free_hook(MPIR_Comm* comm);
int MPID_Comm_set_hints(MPIR_Comm* comm, MPIR_Info* info);
int MPID_Comm_get_lpid(MPIR_Comm* comm, int rank, uint64_t* lpid, bool remote);
int MPID_Get_node_id(MPIR_Comm* comm, int rank, int* node);
int MPID_Create_intercomm_from_lpids(MPIR_Comm* comm, int size, const uint64_t lpids[]);

/* Dynamic processes. */
int MPID_Open_port(MPIR_Info* info, char* port);
int MPID_Close_port(const char* port);
int MPID_Comm_accept(const char* port, MPIR_Info* info, int root, MPIR_Comm* comm,
                     MPIR_Comm** joined);
int MPID_Comm_connect(const char* port, MPIR_Info* info, int root, MPIR_Comm* comm,
                      MPIR_Comm** joined);
int MPID_Comm_disconnect(MPIR_Comm* comm);
int MPID_Comm_spawn_multiple(int count, char* commands[], char** arguments[], const int sizes[],
                             MPIR_Info* infos[], int root, MPIR_Comm* comm, MPIR_Comm** joined,
                             int errors[]);

/* MPICH's fault-tolerance extensions. */
int MPID_Comm_failure_ack(MPIR_Comm* comm);
int MPID_Comm_failure_get_acked(MPIR_Comm* comm, MPIR_Group** failed);
int MPID_Comm_revoke(MPIR_Comm* comm, int is_remote);
/* Only MPICH's own agreement and shrinking ask for this, and no binding comes to those. */
#define MPID_Comm_get_all_failed_procs(comm, failed, tag) MPI_ERR_INTERN

/* The device itself sees to a wildcard receive that a lost peer could have matched, so MPICH never
 * has to single one out. */
static inline int MPID_Comm_AS_enabled(MPIR_Comm* comm ATTRIBUTE((unused))) { return 1; }
static inline int MPID_Request_is_anysource(MPIR_Request* request ATTRIBUTE((unused))) { return 0; }

/* Datatypes and operations. */
int MPID_Type_commit_hook(MPIR_Datatype* type);
int MPID_Type_free_hook(MPIR_Datatype* type);
int MPID_Op_commit_hook(MPIR_Op* op);
int MPID_Op_free_hook(MPIR_Op* op);
