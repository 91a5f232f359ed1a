/* The reductions of a search for a context id: blocking, over a group, and in a schedule. */
#include "adi/comm/context_id.h"

#include "adi/comm/comm.h"
#include "adi/errors/errors.h"

typedef methane_id_ballot ballot;
typedef methane_id_search search;

static int outcome_of(int mpi_errno, MPIR_Errflag_t failure) {
    if (mpi_errno != MPI_SUCCESS || failure == MPIR_ERR_NONE) {
        return mpi_errno;
    }
    return methane_adi_fail(failure == MPIR_ERR_PROC_FAILED ? MPIX_ERR_PROC_FAILED : MPI_ERR_OTHER,
                            "another process has failed to make the communicator");
}

/* Over an intercommunicator, a reduction gives each group the result of the other. */
static int reduce(MPIR_Comm* comm, ballot* votes, int words) {
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    if (!methane_adi_is_inter(comm)) {
        const int mpi_errno =
            MPIR_Allreduce(MPI_IN_PLACE, votes, words, MPI_UINT32_T, MPI_BAND, comm, &failure);
        return outcome_of(mpi_errno, failure);
    }
    ballot both;
    int mpi_errno = MPIR_Allreduce(votes, &both, words, MPI_UINT32_T, MPI_BAND, comm, &failure);
    MPIR_Reduce_local(votes, &both, words, MPI_UINT32_T, MPI_BAND);
    const int second = MPIR_Allreduce(&both, votes, words, MPI_UINT32_T, MPI_BAND, comm, &failure);
    return outcome_of(mpi_errno != MPI_SUCCESS ? mpi_errno : second, failure);
}

static search search_over(const MPIR_Comm* comm, bool member) {
    return (search){
        .member = member,
        .leader = comm->rank == 0 && (!methane_adi_is_inter(comm) || comm->is_low_group)};
}

int methane_adi_take_context_id(MPIR_Comm* comm, bool member, MPIR_Context_id_t* id) {
    search state = search_over(comm, member);
    int mpi_errno = MPI_SUCCESS;
    while (!state.over) {
        const int words = methane_adi_open_round(&state);
        mpi_errno = methane_adi_close_round(&state, reduce(comm, &state.votes, words));
    }
    *id = state.id;
    return mpi_errno;
}

/* This also has MPICH make the communicator's own group, which its reduction takes for granted. */
static int check_within(MPIR_Comm* comm, MPIR_Group* group) {
    MPIR_Group* whole = NULL;
    MPIR_Group* outside = NULL;
    METHANE_TRY(MPIR_Comm_group_impl(comm, &whole));
    const int mpi_errno = MPIR_Group_difference_impl(group, whole, &outside);
    MPIR_Group_release(whole);
    if (mpi_errno == MPI_SUCCESS && outside->size > 0) {
        MPIR_Group_release(outside);
        return methane_adi_fail(MPI_ERR_GROUP,
                                "the group has members outside the communicator, "
                                "or outside the job where none is given");
    }
    return mpi_errno;
}

int methane_adi_take_group_context_id(MPIR_Comm* comm, MPIR_Group* group, int tag,
                                      MPIR_Context_id_t* id) {
    METHANE_TRY(check_within(comm, group));
    int mpi_errno = MPI_SUCCESS;
    search state = {.member = true, .leader = group->rank == 0};
    while (!state.over) {
        const int words = methane_adi_open_round(&state);
        MPIR_Errflag_t failure = MPIR_ERR_NONE;
        mpi_errno = MPII_Allreduce_group(MPI_IN_PLACE, &state.votes, words, MPI_UINT32_T, MPI_BAND,
                                         comm, group, tag, &failure);
        mpi_errno = methane_adi_close_round(&state, outcome_of(mpi_errno, failure));
    }
    *id = state.id;
    return mpi_errno;
}

/* MPI_Comm_idup. Its schedule grows by a round at a time. */
typedef struct {
    search state;
    int mpi_errno;
    MPIR_Comm* local; /* The communicator, or its local group. */
    MPIR_Comm* copy;
    MPIR_Context_id_t remote_id; /* Zero if the other group has found none. */
    MPIR_Sched_t schedule;
} duplication;

static int schedule_outcome(const duplication* job) {
    return outcome_of(job->mpi_errno, ((struct MPIDU_Sched*)job->schedule)->req->u.nbc.errflag);
}

static int schedule_next(duplication* job, MPIR_Sched_cb_t* step) {
    MPIR_Sched_barrier(job->schedule);
    const int mpi_errno = MPIR_Sched_cb(step, job, job->schedule);
    MPIR_Sched_barrier(job->schedule);
    return mpi_errno;
}

void methane_adi_discard_duplicate(MPIR_Comm* copy) {
    MPIR_Attr_delete_list(copy->handle, &copy->attributes);
    if (copy->errhandler != NULL) {
        MPIR_Errhandler_free_impl(copy->errhandler);
    }
    MPII_COMML_FORGET(copy);
    MPIR_Comm_map_free(copy);
    MPIR_Handle_obj_free(&MPIR_Comm_mem, copy);
}

static int finish_duplicate(MPIR_Comm* comm, int tag, void* argument) {
    const duplication* job = argument;
    MPIR_Comm* copy = job->copy;
    copy->recvcontext_id = job->state.id;
    copy->context_id = methane_adi_is_inter(comm) ? job->remote_id : job->state.id;
    const int mpi_errno =
        outcome_of(schedule_outcome(job), copy->context_id == 0 ? MPIR_ERR_OTHER : MPIR_ERR_NONE);
    if (mpi_errno == MPI_SUCCESS) {
        return MPIR_Comm_commit(copy);
    }
    methane_adi_free_context_id(job->state.id);
    methane_adi_discard_duplicate(copy);
    return mpi_errno;
}

static int schedule_exchange(duplication* job, MPIR_Comm* inter) {
    const MPI_Datatype type = MPIR_CONTEXT_ID_T_DATATYPE;
    if (inter->rank == 0) {
        METHANE_TRY(MPIR_Sched_recv(&job->remote_id, 1, type, 0, inter, job->schedule));
        METHANE_TRY(MPIR_Sched_send(&job->state.id, 1, type, 0, inter, job->schedule));
        MPIR_Sched_barrier(job->schedule);
    }
    return MPIR_Ibcast_intra_sched_auto(&job->remote_id, 1, type, 0, job->local, job->schedule);
}

static int end_scheduled_round(MPIR_Comm* comm, int tag, void* argument);

static int schedule_round(MPIR_Comm* comm, int tag, void* argument) {
    duplication* job = argument;
    if (job->state.round == 0) {
        job->state.parent = comm;
        methane_adi_enlist_search(&job->state);
    }
    const int words = methane_adi_open_round(&job->state);
    job->mpi_errno = MPIR_Iallreduce_intra_sched_auto(
        MPI_IN_PLACE, &job->state.votes, words, MPI_UINT32_T, MPI_BAND, job->local, job->schedule);
    const int mpi_errno = schedule_next(job, end_scheduled_round);
    if (mpi_errno != MPI_SUCCESS) {
        methane_adi_delist_search(&job->state);
    }
    return mpi_errno;
}

static int end_scheduled_round(MPIR_Comm* comm, int tag, void* argument) {
    duplication* job = argument;
    job->mpi_errno = methane_adi_close_round(&job->state, schedule_outcome(job));
    if (!job->state.over) {
        return schedule_round(comm, tag, job);
    }
    methane_adi_delist_search(&job->state);
    const int mpi_errno = methane_adi_is_inter(comm) ? schedule_exchange(job, comm) : MPI_SUCCESS;
    job->mpi_errno = job->mpi_errno != MPI_SUCCESS ? job->mpi_errno : mpi_errno;
    return schedule_next(job, finish_duplicate);
}

int methane_adi_start_duplicate(MPIR_Comm* comm, MPIR_Comm* copy, MPIR_Request** request) {
    MPIR_Comm* local = NULL;
    MPIR_Sched_t schedule = NULL;
    int tag = 0;
    METHANE_TRY(methane_adi_local_comm(comm, &local));
    METHANE_TRY(MPIR_Sched_next_tag(comm, &tag));
    METHANE_TRY(MPIR_Sched_create(&schedule, MPIR_SCHED_KIND_GENERALIZED));
    MPIR_Sched_set_tag(schedule, tag);
    duplication* job = MPIR_Sched_alloc_state(schedule, sizeof *job);
    if (job == NULL) {
        MPIR_Sched_free(schedule);
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    *job = (duplication){
        .state = search_over(local, true), .local = local, .copy = copy, .schedule = schedule};
    METHANE_TRY(schedule_next(job, schedule_round));
    return MPIR_Sched_start(schedule, comm, request);
}
