/* The members go through rounds. In each, every member claims one id for itself, and a reduction
 * tells them whether all have claimed the same. If not, they let go, and next try an id that was
 * free on all of them. The first claim is a guess, which is right while their histories are alike.
 *
 * Any number of searches may be under way in a process, and those that collide part ways at random.
 * None waits for another, except that an MPI_Comm_idup leaves the last ids to earlier ones of the
 * same communicator. All members have started those first, so that cannot deadlock. */
#include "adi/comm/context_id.h"

#include <pthread.h>

#include "adi/comm/comm.h"
#include "adi/errors/errors.h"

enum {
    WORD_BITS = MPIR_CONTEXT_INT_BITS,
    WORDS = MPIR_MAX_CONTEXT_MASK,
    /* Nobody claims the id of MPI_COMM_WORLD. */
    NO_INDEX = 0,
    PREDEFINED = 0x3,
    /* A guess lasts until the last member comes, and must not keep others from the last ids. */
    MIN_FREE_FOR_GUESS = 256
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* By a communicator or a guess. */
static uint32_t taken[WORDS] = {PREDEFINED};
/* For one of the later rounds, which all members have entered. Searches still count these free. */
static uint32_t claimed[WORDS];
static uint32_t random_state;

/* Reduced with a bitwise AND. A process that has no say in a field leaves all its bits set. */
typedef struct {
    uint32_t free[WORDS];
    uint32_t claim;
    uint32_t inverse_claim;
    uint32_t random;
} ballot;

enum { BALLOT_WORDS = sizeof(ballot) / sizeof(uint32_t) };

typedef struct search {
    bool member;
    bool leader; /* The one process that draws the random numbers. */
    int round;
    int claim;
    ballot votes;
    bool over;
    MPIR_Context_id_t id;
    /* Only for MPI_Comm_idup. */
    const MPIR_Comm* parent;
    struct search* older;
} search;

/* The list of MPI_Comm_idup's searches that are not over. */
static search* newest;

static void enlist(search* state) {
    pthread_mutex_lock(&mutex);
    state->older = newest;
    newest = state;
    pthread_mutex_unlock(&mutex);
}

static void delist(const search* state) {
    pthread_mutex_lock(&mutex);
    search** place = &newest;
    while (*place != state) {
        place = &(*place)->older;
    }
    *place = state->older;
    pthread_mutex_unlock(&mutex);
}

static uint32_t bit_of(int index) { return 1U << index % WORD_BITS; }

static int count_of(const uint32_t* set) {
    int count = 0;
    for (int word = 0; word < WORDS; ++word) {
        count += __builtin_popcount(set[word]);
    }
    return count;
}

/* Consecutive ids are on different VCIs. Each word's are used from the top. */
static int nth_of(const uint32_t* set, int skipped) {
    for (int word = 0; word < WORDS; ++word) {
        for (uint32_t bits = set[word]; bits != 0; --skipped) {
            const int top = WORD_BITS - 1 - __builtin_clz(bits);
            if (skipped == 0) {
                return word * WORD_BITS + top;
            }
            bits ^= bit_of(top);
        }
    }
    return NO_INDEX;
}

/* After a collision, one from a range that doubles with each round. A range may also end in no id:
 * of two searches that want the only one, one then stands back. */
static int pick_common(const search* state) {
    const uint32_t range = MPL_MIN(1U << MPL_MIN(state->round - 1, WORD_BITS - 1),
                                   (uint32_t)count_of(state->votes.free) + 1);
    return nth_of(state->votes.free, (int)(state->votes.random % range));
}

static int guess(const uint32_t* free) {
    uint32_t unclaimed[WORDS];
    for (int word = 0; word < WORDS; ++word) {
        unclaimed[word] = free[word] & ~claimed[word];
    }
    return count_of(unclaimed) < MIN_FREE_FOR_GUESS ? NO_INDEX : nth_of(unclaimed, 0);
}

/* Whether an id is left once the earlier searches have theirs. It goes by the last round's votes.
 */
static bool has_its_turn(const search* state) {
    if (state->older == NULL) {
        return true;
    }
    uint32_t free[WORDS];
    for (int word = 0; word < WORDS; ++word) {
        free[word] = ~taken[word] & (state->round == 0 ? UINT32_MAX : state->votes.free[word]);
    }
    int left = count_of(free);
    for (const search* older = state->older; older != NULL && left > 0; older = older->older) {
        left -= older->parent == state->parent ? 1 : 0;
    }
    return left > 0;
}

static uint32_t* claims_of(const search* state) { return state->round == 0 ? taken : claimed; }

static uint32_t draw(void) {
    random_state = random_state * 1664525 + 1013904223 + 2 * (uint32_t)MPIR_Process.rank;
    return random_state >> 16;
}

static void open_round(search* state) {
    const int wanted = state->round == 0 ? NO_INDEX : pick_common(state);
    ballot* votes = &state->votes;
    pthread_mutex_lock(&mutex);
    const bool turn = has_its_turn(state);
    memset(votes, UCHAR_MAX, sizeof *votes);
    if (state->leader) {
        votes->random = draw();
    }
    if (state->member) {
        for (int word = 0; word < WORDS; ++word) {
            votes->free[word] = ~taken[word];
        }
        const int index = !turn ? NO_INDEX : state->round == 0 ? guess(votes->free) : wanted;
        const int word = index / WORD_BITS;
        state->claim = ((taken[word] | claimed[word]) & bit_of(index)) == 0 ? index : NO_INDEX;
        if (state->claim != NO_INDEX) {
            claims_of(state)[word] |= bit_of(index);
        }
        votes->claim = state->claim;
        votes->inverse_claim = ~votes->claim;
    }
    pthread_mutex_unlock(&mutex);
}

static void settle_claim(const search* state, bool keep) {
    if (state->claim != NO_INDEX) {
        const int word = state->claim / WORD_BITS;
        pthread_mutex_lock(&mutex);
        claims_of(state)[word] &= ~bit_of(state->claim);
        taken[word] |= keep ? bit_of(state->claim) : 0;
        pthread_mutex_unlock(&mutex);
    }
}

static int exhausted(void) {
    pthread_mutex_lock(&mutex);
    const int count = count_of(taken);
    pthread_mutex_unlock(&mutex);
    return methane_adi_fail(MPI_ERR_OTHER,
                            "too many communicators and windows: no context id is free on all "
                            "members, and this process uses %d of %d",
                            count, WORDS * WORD_BITS);
}

/* Takes the outcome of the reduction. Unless that has failed, all members come to the same end. */
static int close_round(search* state, int mpi_errno) {
    const ballot* votes = &state->votes;
    const bool unanimous = (votes->claim | votes->inverse_claim) == UINT32_MAX;
    state->over = mpi_errno == MPI_SUCCESS && unanimous && votes->claim != NO_INDEX;
    settle_claim(state, state->over);
    if (state->over) {
        state->id = votes->claim == UINT32_MAX ? MPIR_INVALID_CONTEXT_ID
                                               : votes->claim << MPIR_CONTEXT_PREFIX_SHIFT;
    } else if (mpi_errno == MPI_SUCCESS && count_of(votes->free) == 0) {
        mpi_errno = exhausted();
    }
    state->over |= mpi_errno != MPI_SUCCESS;
    ++state->round;
    return mpi_errno;
}

void methane_adi_free_context_id(MPIR_Context_id_t id) {
    const int index = MPIR_CONTEXT_READ_FIELD(PREFIX, id);
    pthread_mutex_lock(&mutex);
    taken[index / WORD_BITS] &= ~bit_of(index);
    taken[0] |= PREDEFINED;
    pthread_mutex_unlock(&mutex);
}

static int outcome_of(int mpi_errno, MPIR_Errflag_t failure) {
    if (mpi_errno != MPI_SUCCESS || failure == MPIR_ERR_NONE) {
        return mpi_errno;
    }
    return methane_adi_fail(failure == MPIR_ERR_PROC_FAILED ? MPIX_ERR_PROC_FAILED : MPI_ERR_OTHER,
                            "another process has failed to make the communicator");
}

/* Over an intercommunicator, a reduction gives each group the result of the other. */
static int reduce(MPIR_Comm* comm, ballot* votes) {
    MPIR_Errflag_t failure = MPIR_ERR_NONE;
    if (!methane_adi_is_inter(comm)) {
        const int mpi_errno = MPIR_Allreduce(MPI_IN_PLACE, votes, BALLOT_WORDS, MPI_UINT32_T,
                                             MPI_BAND, comm, &failure);
        return outcome_of(mpi_errno, failure);
    }
    ballot both;
    int mpi_errno =
        MPIR_Allreduce(votes, &both, BALLOT_WORDS, MPI_UINT32_T, MPI_BAND, comm, &failure);
    MPIR_Reduce_local(votes, &both, BALLOT_WORDS, MPI_UINT32_T, MPI_BAND);
    const int second =
        MPIR_Allreduce(&both, votes, BALLOT_WORDS, MPI_UINT32_T, MPI_BAND, comm, &failure);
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
        open_round(&state);
        mpi_errno = close_round(&state, reduce(comm, &state.votes));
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
        open_round(&state);
        MPIR_Errflag_t failure = MPIR_ERR_NONE;
        mpi_errno = MPII_Allreduce_group(MPI_IN_PLACE, &state.votes, BALLOT_WORDS, MPI_UINT32_T,
                                         MPI_BAND, comm, group, tag, &failure);
        mpi_errno = close_round(&state, outcome_of(mpi_errno, failure));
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
        enlist(&job->state);
    }
    open_round(&job->state);
    job->mpi_errno =
        MPIR_Iallreduce_intra_sched_auto(MPI_IN_PLACE, &job->state.votes, BALLOT_WORDS,
                                         MPI_UINT32_T, MPI_BAND, job->local, job->schedule);
    const int mpi_errno = schedule_next(job, end_scheduled_round);
    if (mpi_errno != MPI_SUCCESS) {
        delist(&job->state);
    }
    return mpi_errno;
}

static int end_scheduled_round(MPIR_Comm* comm, int tag, void* argument) {
    duplication* job = argument;
    job->mpi_errno = close_round(&job->state, schedule_outcome(job));
    if (!job->state.over) {
        return schedule_round(comm, tag, job);
    }
    delist(&job->state);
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
