/* The protocol of sleeping and waking: SyncObject, Sleepers, the doorbell and Progress::doze.
 *
 * Two threads each wait for one thing that a peer provides at any time: a message, or for the second
 * perhaps a word in shared memory, which no poll notices. The long time-outs are left out, so a lost
 * wake-up is a thread that blocks for ever. Memory is sequentially consistent here; in the code the
 * fences and the VCIs' locks make it so for these accesses.
 *
 * Each of NO_RECHECK, NO_HAND_OVER, NO_RECLAIM and NO_ANNOUNCEMENT removes a step, and must fail. */

#define THREADS 2
#define WORD 1
#define NOBODY THREADS

mtype = { awake, on_futex, on_doorbell, fired };

bool in_ring[THREADS];
bool done[THREADS];
bool staying[THREADS];
mtype sync[THREADS] = awake;
byte watchman = NOBODY;
bool at_doorbell;
bool armed;    /* The flag in shared memory. */
bool readable; /* The doorbell's socket. */
bool for_word;
bool polled;   /* A thread has polled since the watchman last looked. */

inline ring() {
    if
    :: armed -> armed = false; readable = true
    :: else
    fi
}

inline fire(thread) {
    if
    :: sync[thread] == on_doorbell -> ring()
    :: else
    fi;
    sync[thread] = fired
}

/* Under a VCI's lock. A completion counts its own sync object down, and is news for the doorbell. */
inline deliver(thread) {
    if
    :: in_ring[thread] ->
        in_ring[thread] = false;
        done[thread] = true;
        if
        :: staying[thread] -> fire(thread)
        :: else
        fi;
        if
        :: at_doorbell -> fire(watchman)
        :: else
        fi
    :: else
    fi
}

inline poll() {
    d_step { deliver(0); deliver(1) }
}

inline claim_watch(firmly, has_it) {
    d_step {
        if
        :: watchman == NOBODY || (firmly && !at_doorbell) -> watchman = me
        :: else
        fi;
        has_it = watchman == me
    }
}

inline hand_over() {
    if
    :: watchman == me && staying[1 - me] ->
        watchman = 1 - me;
#ifndef NO_HAND_OVER
        fire(watchman)
#endif
    :: watchman == me && !staying[1 - me] -> watchman = NOBODY
    :: else
    fi
}

proctype peer(byte thread) {
    if
    :: thread == WORD && for_word -> done[thread] = true
    :: else -> in_ring[thread] = true
    fi;
    d_step { ring() }
}

proctype waiter(byte me) {
    bool firmly, watching, still_watching, arms, has_spun;

    /* The spin ends in vain or by another's taking the role, at any time. */
    poll();
    polled = true;
    if
    :: done[me] -> goto out
    :: else
    fi;
    atomic {
        if
        :: firmly = true
        :: skip
        fi;
        staying[me] = true
    }

    do
    :: done[me] -> break
    :: else ->
        sync[me] = awake;
        claim_watch(firmly, watching);
        d_step {
            firmly = false;
            arms = watching && !polled && watchman == me;
            polled = polled && !watching;
            at_doorbell = at_doorbell || arms
        }
        armed = armed || arms;
#ifndef NO_ANNOUNCEMENT
        d_step {
            if
            :: watching && staying[WORD] && for_word -> fire(WORD)
            :: else
            fi
        }
#endif
        sync[me] = awake;
#ifndef NO_RECHECK
        poll();
        if
        :: done[me] -> goto get_up
        :: else
        fi;
#endif
#ifndef NO_RECLAIM
        claim_watch(false, still_watching);
        if
        :: still_watching != watching -> goto get_up
        :: else
        fi;
#endif
        atomic {
            if
            :: sync[me] != awake || (watching && !arms) -> goto get_up /* A nap ends by itself. */
            :: else -> sync[me] = (arms -> on_doorbell : on_futex)
            fi
        }
        if
        :: arms -> readable; readable = false
        :: !arms -> sync[me] == fired
        fi;
get_up:
        if
        :: arms -> armed = false; at_doorbell = false; poll()
        :: arms && !has_spun -> /* It finds work, and spins again. */
            armed = false; at_doorbell = false;
            d_step { has_spun = true; hand_over() }
            poll();
            polled = true
        :: else
        fi;
        d_step { watching = false; still_watching = false; arms = false }
    od;

    atomic { staying[me] = false; hand_over() }
out:
    skip
}

/* Peers may also stay silent. Then their threads may sleep for ever, and the others may not. */
init {
    byte thread;
    bool comes[THREADS];
    atomic {
        if
        :: for_word = true
        :: skip
        fi;
        for (thread : 0 .. THREADS - 1) {
            run waiter(thread);
            if
            :: run peer(thread); comes[thread] = true
            :: skip
            fi
        }
    }
    timeout;
    for (thread : 0 .. THREADS - 1) {
        assert(!comes[thread] || (done[thread] && !staying[thread]))
    }
}
