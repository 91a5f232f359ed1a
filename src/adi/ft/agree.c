#include "adi/ft/agree.h"

#include "adi/comm/comm.h"
#include "adi/comm/context_id.h"
#include "adi/request/request.h"
#include "ft/api.h"

/* A shrink has no flag, and an agreement none of the rest. */
typedef struct {
    MPIR_Request* request;
    int* flag;
    MPIR_Comm* shrunken;
    MPIR_Comm** result; /* Of a blocking shrink. */
    methane_id_search search;
    int words;
} recovery_call;

static int complete(recovery_call* call, int mpi_errno) {
    MPIR_Request* request = call->request;
    MPL_free(call);
    request->status.MPI_ERROR = mpi_errno;
    MPL_atomic_release_store_int(&request->cc, 0);
    methane_note_host_completion();
    return 0;
}

static int new_call(MPIR_Comm* comm, recovery_call** call) {
    MPIR_Request* request = NULL;
    METHANE_TRY(methane_adi_new_collective_request(MPIR_REQUEST_KIND__COLL, comm, &request));
    if ((*call = MPL_calloc(1, sizeof **call, MPL_MEM_COMM)) == NULL) {
        MPIR_Request_free(request);
        return methane_adi_fail(MPI_ERR_NO_MEM, "no memory to take part in an agreement");
    }
    MPIR_cc_set(&request->cc, 1);
    (*call)->request = request;
    return MPI_SUCCESS;
}

/* The call may have ended by the time that this returns its request. */
static MPIR_Request* start(recovery_call* call, const uint32_t* words, int count,
                           methane_decided* decided) {
    MPIR_Request* request = call->request;
    const methane_error error = methane_agree(request->comm->dev, words, count, decided, call);
    if (error != METHANE_OK) {
        /* The other members would wait for this one for ever. */
        MPID_Abort(NULL, methane_adi_translate(error), EXIT_FAILURE, "cannot begin an agreement");
    }
    return request;
}

/* The call still points to the caller's arguments, so no failure of a poll ends the wait. */
static int await(MPIR_Request* request) {
    while (methane_await_agreement((const int*)&request->cc) != METHANE_OK) {
    }
    const int mpi_errno = request->status.MPI_ERROR;
    MPIR_Request_free(request);
    return mpi_errno;
}

static int check_decision(const MPIR_Comm* comm, const methane_decision* decision, int words) {
    if (decision->count != words) {
        return methane_adi_fail(MPI_ERR_OTHER,
                                "some members are in an agreement, and others in a shrink");
    }
    for (int index = 0; index < decision->failures; ++index) {
        if (decision->failed[index] == comm->rank) {
            return methane_adi_fail(MPIX_ERR_PROC_FAILED,
                                    "the other members have given up on this process");
        }
    }
    return MPI_SUCCESS;
}

/* Each group has a word, and takes the other's. */
enum { FLAG_WORDS = 2 };

static int word_of(const MPIR_Comm* comm, bool remote) {
    return methane_adi_is_inter(comm) && (comm->is_low_group != 0) == remote ? 1 : 0;
}

static int take_flag(void* owner, const methane_decision* decision, const uint32_t** next) {
    recovery_call* call = owner;
    const MPIR_Comm* comm = call->request->comm;
    int mpi_errno = check_decision(comm, decision, FLAG_WORDS);
    if (decision->count == FLAG_WORDS) {
        *call->flag = (int)decision->words[word_of(comm, true)];
    }
    if (mpi_errno == MPI_SUCCESS && decision->unacknowledged != UINT32_MAX) {
        const methane_outcome loss = {.error = METHANE_PEER_LOST,
                                      .lost_peer = decision->unacknowledged};
        mpi_errno = methane_adi_outcome_error(&loss, 0);
    }
    return complete(call, mpi_errno);
}

static int start_agreement(MPIR_Comm* comm, int* flag, MPIR_Request** request) {
    recovery_call* call = NULL;
    METHANE_TRY(new_call(comm, &call));
    call->flag = flag;
    uint32_t words[FLAG_WORDS] = {UINT32_MAX, UINT32_MAX};
    words[word_of(comm, false)] = (uint32_t)*flag;
    *request = start(call, words, FLAG_WORDS, take_flag);
    return MPI_SUCCESS;
}

int methane_adi_agree(MPIR_Comm* comm, int* flag) {
    MPIR_Request* request = NULL;
    METHANE_TRY(start_agreement(comm, flag, &request));
    return await(request);
}

int methane_adi_iagree(MPIR_Comm* comm, int* flag, MPI_Request* request) {
    MPIR_Request* started = NULL;
    METHANE_TRY(start_agreement(comm, flag, &started));
    *request = started->handle;
    return MPI_SUCCESS;
}

static int failures_below(const methane_decision* decision, int rank) {
    int count = 0;
    while (count < decision->failures && decision->failed[count] < rank) {
        ++count;
    }
    return count;
}

/* Gives the new communicator the survivors among the `size` ranks from `first` on. */
static int map_survivors(MPIR_Comm* shrunken, MPIR_Comm* comm, const methane_decision* decision,
                         int first, int size) {
    int passed = failures_below(decision, first);
    const int survivors = size - (failures_below(decision, first + size) - passed);
    MPIR_Comm_map_t* map = NULL;
    METHANE_TRY(MPIR_Comm_map_irregular(
        shrunken, comm, NULL, survivors,
        first == 0 ? MPIR_COMM_MAP_DIR__L2L : MPIR_COMM_MAP_DIR__R2R, &map));
    for (int rank = 0, place = 0; rank < size; ++rank) {
        if (passed < decision->failures && decision->failed[passed] == first + rank) {
            ++passed;
        } else {
            map->src_mapping[place++] = rank;
        }
    }
    return MPI_SUCCESS;
}

static int commit_survivors(const recovery_call* call, const methane_decision* decision) {
    MPIR_Comm* comm = call->request->comm;
    MPIR_Comm* shrunken = call->shrunken;
    shrunken->context_id = shrunken->recvcontext_id = call->search.id;
    shrunken->comm_kind = comm->comm_kind;
    shrunken->is_low_group = comm->is_low_group;
    shrunken->rank = comm->rank - failures_below(decision, comm->rank);
    const int local_failures = failures_below(decision, comm->local_size);
    shrunken->local_size = shrunken->remote_size = comm->local_size - local_failures;
    METHANE_TRY(map_survivors(shrunken, comm, decision, 0, comm->local_size));
    if (methane_adi_is_inter(comm)) {
        shrunken->remote_size = comm->remote_size - (decision->failures - local_failures);
        METHANE_TRY(map_survivors(shrunken, comm, decision, comm->local_size, comm->remote_size));
    }
    return MPIR_Comm_commit(shrunken);
}

static int end_shrink(recovery_call* call, const methane_decision* decision, int mpi_errno) {
    const MPIR_Comm* comm = call->request->comm;
    const int remote_failures = decision->failures - failures_below(decision, comm->local_size);
    if (mpi_errno == MPI_SUCCESS && remote_failures < comm->remote_size) {
        if (call->result != NULL) {
            *call->result = call->shrunken;
        }
        return complete(call, commit_survivors(call, decision));
    }
    if (mpi_errno == MPI_SUCCESS && call->result == NULL) {
        mpi_errno = methane_adi_fail(MPIX_ERR_PROC_FAILED, "the whole remote group has failed");
    }
    methane_adi_free_context_id(call->search.id);
    methane_adi_discard_duplicate(call->shrunken);
    return complete(call, mpi_errno);
}

/* Each round of the search for a context id is an agreement. The last also gives the members. */
static int take_votes(void* owner, const methane_decision* decision, const uint32_t** next) {
    recovery_call* call = owner;
    const MPIR_Comm* comm = call->request->comm;
    int mpi_errno = check_decision(comm, decision, call->words);
    if (mpi_errno == MPI_SUCCESS) {
        memcpy(&call->search.votes, decision->words, call->words * sizeof(uint32_t));
    }
    mpi_errno = methane_adi_close_round(&call->search, mpi_errno);
    if (call->search.over) {
        return end_shrink(call, decision, mpi_errno);
    }
    call->search.leader = failures_below(decision, comm->rank) == comm->rank;
    *next = (const uint32_t*)&call->search.votes;
    return call->words = methane_adi_open_round(&call->search);
}

/* The program gets the handle at once, as from MPI_Comm_idup. */
static int start_shrink(MPIR_Comm* comm, MPIR_Comm** result, MPI_Comm* handle,
                        MPIR_Request** request) {
    MPIR_Comm* shrunken = NULL;
    recovery_call* call = NULL;
    METHANE_TRY(MPIR_Comm_create(&shrunken));
    const int mpi_errno = new_call(comm, &call);
    if (mpi_errno != MPI_SUCCESS) {
        methane_adi_discard_duplicate(shrunken);
        return mpi_errno;
    }
    methane_adi_inherit(comm, shrunken);
    *handle = shrunken->handle;
    call->shrunken = shrunken;
    call->result = result;
    call->search.member = true;
    call->search.leader = comm->rank == 0;
    call->words = methane_adi_open_round(&call->search);
    *request = start(call, (const uint32_t*)&call->search.votes, call->words, take_votes);
    return MPI_SUCCESS;
}

int methane_adi_shrink(MPIR_Comm* comm, MPIR_Comm** shrunken) {
    MPI_Comm handle = MPI_COMM_NULL;
    MPIR_Request* request = NULL;
    *shrunken = NULL;
    METHANE_TRY(start_shrink(comm, shrunken, &handle, &request));
    return await(request);
}

int methane_adi_ishrink(MPIR_Comm* comm, MPI_Comm* shrunken, MPI_Request* request) {
    MPIR_Request* started = NULL;
    METHANE_TRY(start_shrink(comm, NULL, shrunken, &started));
    *request = started->handle;
    return MPI_SUCCESS;
}
