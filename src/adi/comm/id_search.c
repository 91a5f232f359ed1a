#include "adi/comm/id_search.h"

#include <pthread.h>

#include "adi/errors/errors.h"

enum {
    WORD_BITS = MPIR_CONTEXT_INT_BITS,
    WORDS = MPIR_MAX_CONTEXT_MASK,
    /* The first round seldom needs the free ids, so it tells only of the first few. */
    FIRST_WORDS = 64,
    GENERATIONS = 1 << (32 - METHANE_GENERATION_SHIFT),
    /* Nobody claims the id of MPI_COMM_WORLD. */
    NO_INDEX = 0,
    /* Beside it, MPI_COMM_SELF and the private copy of the world have theirs for good. */
    PREDEFINED = 0x7,
    /* A guess lasts until the last member comes, and must not keep others from the last ids. */
    MIN_FREE_FOR_GUESS = 256
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* By a communicator or a guess. */
static uint32_t taken[WORDS] = {PREDEFINED};
/* For one of the later rounds, which all members have entered. Searches still count these free. */
static uint32_t claimed[WORDS];
static uint32_t random_state;

/* By id: the least that its next communicator may have. */
static uint16_t generations[WORDS * WORD_BITS];

typedef methane_id_ballot ballot;
typedef methane_id_search search;

/* The list of MPI_Comm_idup's searches that are not over. */
static search* newest;

void methane_adi_enlist_search(search* state) {
    pthread_mutex_lock(&mutex);
    state->older = newest;
    newest = state;
    pthread_mutex_unlock(&mutex);
}

void methane_adi_delist_search(const search* state) {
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
        count += set[word] != 0 ? __builtin_popcount(set[word]) : 0;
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
static int pick_common(search* state) {
    const uint32_t count = (uint32_t)count_of(state->votes.free);
    const uint32_t reach = (1U << MPL_MIN(state->picks, WORD_BITS - 1)) - 1;
    const uint64_t range = (uint64_t)MPL_MIN(reach, count) + 1;
    state->picks += count != 0 ? 1 : 0;
    return nth_of(state->votes.free, (int)(state->votes.random % range));
}

static int guess(void) {
    int first = NO_INDEX;
    for (int word = 0, count = 0; word < WORDS; ++word) {
        const uint32_t unclaimed = ~(taken[word] | claimed[word]);
        if (unclaimed == 0) {
            continue;
        }
        first = count != 0 ? first : word * WORD_BITS + WORD_BITS - 1 - __builtin_clz(unclaimed);
        if ((count += __builtin_popcount(unclaimed)) >= MIN_FREE_FOR_GUESS) {
            return first;
        }
    }
    return NO_INDEX;
}

static int words_in(const search* state) { return state->round == 0 ? FIRST_WORDS : WORDS; }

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

int methane_adi_open_round(search* state) {
    const size_t size = offsetof(ballot, free) + words_in(state) * sizeof(uint32_t);
    const int wanted = state->round == 0 ? NO_INDEX : pick_common(state);
    ballot* votes = &state->votes;
    pthread_mutex_lock(&mutex);
    const bool turn = has_its_turn(state);
    memset(votes, UCHAR_MAX, size);
    if (state->leader) {
        votes->random = draw();
    }
    if (state->member) {
        for (int word = 0; word < words_in(state); ++word) {
            votes->free[word] = ~taken[word];
        }
        const int index = !turn ? NO_INDEX : state->round == 0 ? guess() : wanted;
        const int word = index / WORD_BITS;
        state->claim = ((taken[word] | claimed[word]) & bit_of(index)) == 0 ? index : NO_INDEX;
        if (state->claim != NO_INDEX) {
            claims_of(state)[word] |= bit_of(index);
        }
        votes->claim = state->claim;
        votes->inverse_claim = ~votes->claim;
        votes->inverse_generation = ~(uint32_t)generations[state->claim];
        const uint32_t last = generations[state->claim] - 1U;
        votes->unlike_last = last < WORD_BITS ? ~(1U << last) : UINT32_MAX;
    }
    pthread_mutex_unlock(&mutex);
    return (int)(size / sizeof(uint32_t));
}

/* The OR of what the members propose is none of their last ones, whatever each has been part of and
 * wherever a search has failed. Nothing could follow all ones, so there the count starts again. */
static uint32_t generation_of(const ballot* votes) {
    const uint32_t proposed = ~votes->inverse_generation % GENERATIONS;
    return proposed != GENERATIONS - 1 ? proposed
                                       : (uint32_t)__builtin_ctz(votes->unlike_last | 1U << 31);
}

static void settle_claim(const search* state, bool keep) {
    if (state->claim != NO_INDEX) {
        const int word = state->claim / WORD_BITS;
        pthread_mutex_lock(&mutex);
        claims_of(state)[word] &= ~bit_of(state->claim);
        if (keep) {
            taken[word] |= bit_of(state->claim);
            generations[state->claim] = (uint16_t)(generation_of(&state->votes) + 1);
        }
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

int methane_adi_close_round(search* state, int mpi_errno) {
    const ballot* votes = &state->votes;
    const bool unanimous = (votes->claim | votes->inverse_claim) == UINT32_MAX;
    state->over = mpi_errno == MPI_SUCCESS && unanimous && votes->claim != NO_INDEX;
    settle_claim(state, state->over);
    if (state->over) {
        state->id = votes->claim == UINT32_MAX
                        ? MPIR_INVALID_CONTEXT_ID
                        : votes->claim << MPIR_CONTEXT_PREFIX_SHIFT |
                              generation_of(votes) << METHANE_GENERATION_SHIFT;
    } else if (mpi_errno == MPI_SUCCESS && state->round != 0 && count_of(votes->free) == 0) {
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
