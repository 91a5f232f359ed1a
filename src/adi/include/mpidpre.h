/* What MPICH must know of the device before it declares its own objects.
 *
 * Nearly every MPICH file includes this, so it names nothing of the core. */
#pragma once

#include "mpid_sched.h"
#include "mpid_thread.h"

/* Sessions go by their ids, and 0 stands for the world model: see adi/session. */
typedef struct {
    uint64_t id;
    struct MPIR_Session* next;
    struct methane_adi_buffer* buffer;
    char* kinds; /* Of memory: see adi/info/memory_kinds.h. */
} methane_adi_session_part;

typedef struct {
    uint64_t session;
    struct methane_adi_buffer* buffer;
    char* asserted_kinds;
    struct methane_adi_neighbors* neighbors; /* From its first neighbourhood collective on. */
} methane_adi_comm_part;

/* Room in each request for the device's part: see adi/request/request.h. */
#define MPID_DEV_REQUEST_DECL uint64_t dev[30];
/* The gap keeps `dev` off the cache line that counts references to the next communicator. */
#define MPID_DEV_COMM_DECL      \
    struct methane_comm* dev;   \
    methane_adi_comm_part part; \
    char dev_gap[64];
#define MPID_DEV_DATATYPE_DECL struct methane_layout* dev;
#define MPID_DEV_WIN_DECL struct methane_win* dev;
#define MPID_DEV_GROUP_DECL uint64_t session;

typedef struct {
    uint64_t completions; /* The completion count when the caller last looked. */
} MPID_Progress_state;

/* MPICH's inline request functions call these. The first gives null if no pool has room. */
MPIR_Request* methane_adi_create_request(int kind);
void methane_adi_request_created(MPIR_Request* request);
void methane_adi_request_released(MPIR_Request* request);
void methane_adi_request_destroyed(MPIR_Request* request);

/* Plain sends and receives are the hot path, and the device completes them itself. */
#define METHANE_IS_MESSAGE(request) \
    ((request)->kind == MPIR_REQUEST_KIND__SEND || (request)->kind == MPIR_REQUEST_KIND__RECV)

#define MPID_Request_create_hook(request) methane_adi_request_created(request)
#define MPID_Request_free_hook(request) \
    (METHANE_IS_MESSAGE(request) ? (void)0 : methane_adi_request_released(request))
#define MPID_Request_destroy_hook(request) methane_adi_request_destroyed(request)

int MPID_Abort(MPIR_Comm* comm, int mpi_errno, int exit_code, const char* message);
