/* The agreement of src/ft/agreement.cpp, over a binary tree, while members die at any moment.
 *
 * Each member learns of each death in its own time, and a message may arrive at any time, also after
 * its sender's death, or then never. A decision is the number of the root that has made it. No two
 * live members may differ, none may decide before all live ones have begun, and when nothing more can
 * happen all must have decided.
 *
 * Each of NO_QUESTION, NO_REPETITION and NO_DEAFNESS removes a step, and must fail. */

#ifndef MEMBERS
#define MEMBERS 4
#endif
#ifndef DEATHS
#define DEATHS 3
#endif
#define NONE 255
#define HAS(set, member) ((set) & (1 << (member)))
#define ALL ((1 << MEMBERS) - 1)

/* Sets of members. The last three are the senders of what is on its way to each. */
byte dead, started;
byte gone[MEMBERS], contributors[MEMBERS], asked[MEMBERS], unanswered[MEMBERS];
byte contributions[MEMBERS], questions[MEMBERS], decisions[MEMBERS];
byte contributed_to[MEMBERS] = NONE, decision[MEMBERS] = NONE;
byte deaths;
hidden byte parent, other, missing;

/* As `self` sees the tree. The root is its own parent. */
inline find_parent(member) {
    parent = member;
    do
    :: parent != 0 && (parent == member || HAS(gone[self], parent)) -> parent = (parent - 1) / 2
    :: else -> break
    od;
    do
    :: HAS(gone[self], parent) -> parent++
    :: else -> break
    od
}

inline contribute() {
    missing = 0;
    for (other : 0 .. MEMBERS - 1) {
        find_parent(other);
        if
        :: other != self && parent == self && !HAS(gone[self] | contributors[self], other) ->
            missing = 1;
#ifndef NO_QUESTION
            if
            :: gone[self] != 0 && !HAS(asked[self], other) ->
                asked[self] = asked[self] | 1 << other;
                questions[other] = questions[other] | 1 << self
            :: else
            fi
#endif
        :: else
        fi
    }
    find_parent(self);
    if
    :: !missing && parent == self -> decision[self] = self
#ifdef NO_REPETITION
    :: !missing && parent != self && contributed_to[self] == NONE ->
#else
    :: !missing && parent != self && contributed_to[self] != parent ->
#endif
        contributed_to[self] = parent;
        contributions[parent] = contributions[parent] | 1 << self
    :: else
    fi
}

inline advance() {
    if
    :: HAS(started, self) && decision[self] == NONE -> contribute()
    :: else
    fi;
    for (other : 0 .. MEMBERS - 1) {
        if
        :: decision[self] != NONE ->
            assert((started | dead) == ALL);
            assert(HAS(dead, other) || decision[other] == NONE || decision[other] == decision[self]);
            decisions[other] = decisions[other] | (HAS(unanswered[self], other) -> 1 << self : 0)
        :: else
        fi
    }
    if
    :: decision[self] != NONE ->
        /* Nothing reads these again, and forgetting them makes the search smaller. */
        unanswered[self] = 0; contributors[self] = 0; asked[self] = 0; contributed_to[self] = NONE
    :: else
    fi
}

#ifdef NO_DEAFNESS
#define HEARS(self, from) true
#else
#define HEARS(self, from) !HAS(gone[self], from)
#endif

/* One process for each pair: what `from` does to `self`. */
proctype pair(byte self; byte from) {
end:
    do
    :: d_step { self == from && !HAS(dead | started, self) ->
        started = started | 1 << self;
        advance() }
    :: d_step { HAS(dead, from) && !HAS(dead, self) && !HAS(gone[self], from) ->
        gone[self] = gone[self] | 1 << from;
        advance() }
    :: d_step { !HAS(dead, self) && HAS(contributions[self], from) && HEARS(self, from) ->
        contributions[self] = contributions[self] & ~(1 << from);
        contributors[self] = contributors[self] | 1 << from;
        unanswered[self] = unanswered[self] | 1 << from;
        advance() }
    :: d_step { !HAS(dead, self) && HAS(questions[self], from) && HEARS(self, from) ->
        questions[self] = questions[self] & ~(1 << from);
        unanswered[self] = unanswered[self] | 1 << from;
        advance() }
    :: d_step { !HAS(dead, self) && HAS(decisions[self], from) && HEARS(self, from) ->
        decisions[self] = decisions[self] & ~(1 << from);
        decision[self] = (decision[self] == NONE -> decision[from] : decision[self]);
        advance() }
    :: d_step { self == from && !HAS(dead, self) && deaths < DEATHS ->
        dead = dead | 1 << self;
        deaths++;
        gone[self] = 0; contributors[self] = 0; asked[self] = 0; unanswered[self] = 0;
        contributed_to[self] = NONE }
    od
}

init {
    byte index;
    atomic {
        for (index : 0 .. MEMBERS * MEMBERS - 1) {
            run pair(index / MEMBERS, index % MEMBERS)
        }
    }
    /* No more members die, and all else that can happen has. */
    deaths = DEATHS;
    timeout;
    for (index : 0 .. MEMBERS - 1) {
        assert(HAS(dead, index) || decision[index] != NONE)
    }
}
